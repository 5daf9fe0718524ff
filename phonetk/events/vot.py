"""Voice onset time: from a burst to the voicing that follows it, or back to voicing that runs through it."""

import numpy as np

from phonetk.events.bursts import BROAD_CLASSES, Proposals, frames_at
from phonetk.events.contours import LOW_BAND
from phonetk.events.locator import VOICE_ONSET, Locator
from phonetk.events.peaks import Peaks
from phonetk.events.stop import Landmark, Stop
from phonetk.segments import FINE_RATE, FRAME_ORIGIN, FRAME_SHIFT, SAMPLE_RATE

SONORANTS = ("nasal", "approximant", "vowel")
_LONGEST_FRAMES = 20
_ONSET_SPREAD_MS = 10
_SHORTEST_LEAD_MS, _LONGEST_LEAD_MS = 25, 200
_VOICE_BAR_RANGE = 3.5  # natural-log units under the following sound's low band: 15 dB
_PERIODIC = 0.7


def _periodicity(samples: np.ndarray) -> float:
    """The highest normalised autocorrelation at a lag of 2.5 to 14 ms."""
    centred = samples.astype(np.float64) - samples.mean()
    lags = np.arange(SAMPLE_RATE // 400, min(SAMPLE_RATE // 70, len(centred) // 2))
    energy = np.cumsum(centred**2)
    products = np.correlate(centred, centred, "full")[len(centred) - 1 + lags]
    return float(np.max(products / np.sqrt(energy[-1 - lags] * (energy[-1] - energy[lags - 1]) + 1e-20), initial=0))


def _voicing_lead(samples: np.ndarray, low_band: np.ndarray, sonorant: np.ndarray, burst: int, onset: int) -> int:
    """Milliseconds of unbroken voicing before the burst, from the closure's start at most; or 0."""
    first = max(burst - _LONGEST_LEAD_MS, 0)
    following = low_band[onset : onset + 30]
    if burst - first < _SHORTEST_LEAD_MS or not len(following):
        return 0
    smooth = np.convolve(low_band[first : onset + 10], np.full(9, 1 / 9), "same")[4 : onset - first]
    gaps = first + 4 + np.flatnonzero(smooth < following.mean() - _VOICE_BAR_RANGE)
    start = gaps[-1] + 1 if len(gaps) else first
    before = np.arange(start, burst - _SHORTEST_LEAD_MS)
    open_tract = before[sonorant[frames_at(before, len(sonorant))] > 0.5]
    lead = burst - (open_tract[-1] if len(open_tract) else start)
    per_ms = SAMPLE_RATE // FINE_RATE
    if (
        lead < _SHORTEST_LEAD_MS
        or _periodicity(samples[max(burst - 32, 0) * per_ms : (burst - 2) * per_ms]) < _PERIODIC
    ):
        return 0
    return int(lead)


def measure_stops(peaks: Peaks, samples: np.ndarray, proposals: Proposals, locator: Locator) -> list[Stop]:
    """Each burst with the voicing after it and, if voicing runs through it, before."""
    bursts = peaks.times
    by_class = proposals.broad.sum(axis=2)
    sonorant = by_class[:, [BROAD_CLASSES.index(name) for name in SONORANTS]].sum(axis=1)
    blocked = by_class[:, [BROAD_CLASSES.index(name) for name in ("closure", "silence", "fricative")]].sum(axis=1)
    places = bursts * FINE_RATE
    rough = np.full(len(bursts), np.nan)
    for index, frame in enumerate(frames_at(places, len(sonorant))):
        voiced = np.flatnonzero(sonorant[frame : frame + _LONGEST_FRAMES] > 0.5)
        next_burst = bursts[index + 1] if index + 1 < len(bursts) else np.inf
        if len(voiced) and (blocked[frame + 2 : frame + voiced[0]] > 0.9).sum() < 4:
            onset = FRAME_ORIGIN + FRAME_SHIFT * (frame + voiced[0])
            rough[index] = max(onset * FINE_RATE, places[index] + 8) if onset < next_burst else np.nan
    found = np.flatnonzero(~np.isnan(rough))
    onsets = locator.locate(proposals.contours, rough[found], VOICE_ONSET, _ONSET_SPREAD_MS, earliest=places[found] + 3)
    stops = [Stop(Landmark(time, score)) for time, score in zip(bursts.tolist(), peaks.scores.tolist(), strict=True)]
    low_band = proposals.contours.values[:, LOW_BAND]
    for index, onset in zip(found.tolist(), onsets.tolist(), strict=True):
        lead = _voicing_lead(samples, low_band, sonorant, round(places[index]), round(onset))
        burst = stops[index].burst
        stops[index] = Stop(
            burst, Landmark(onset / FINE_RATE), Landmark(burst.time - lead / FINE_RATE) if lead else None
        )
    return stops
