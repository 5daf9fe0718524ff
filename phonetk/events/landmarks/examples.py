"""Training examples: excerpts and spliced stops, degraded, as spectra with their targets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonetk.events.landmarks.marks import ABSENT, UNKNOWN, MarkedSpeech, MarkedStop, joined
from phonetk.events.landmarks.spectra import (
    COLUMNS,
    FLOOR,
    STEP,
    STEP_SAMPLES,
    UNIT,
    VOICE_BAR_COLUMNS,
    landmark_spectra,
)
from phonetk.events.landmarks.splicing import background, initial_stop, with_pops
from phonetk.features.conditioning import conditioned
from phonetk.features.degrading import degraded
from phonetk.segments import SAMPLE_RATE

_SCENE_SECONDS = 4.0
_SPEED_RANGE = 0.2
_SPLICED_SHARE = 0.55
_CLEAN_SHARE, _POPPED_SHARE = 0.1, 0.2
_GATED_SHARE = 0.2
_HEARD_OVER_BACKGROUND, _HEARD_UNDER_LEVEL = 1.8, 8.0  # natural-log units of energy
_NEAR_ROWS, _DOUBTFUL_ROWS = 3, 10


@dataclass(frozen=True)
class Examples:
    """Clips end to end, with zeros between. `near_burst` and `voiced` (rows,) are 1, 0 or UNKNOWN.

    `stops` (stops, 4) holds the rows of burst, voicing, lead and closure, each of which may be UNKNOWN or ABSENT.
    """

    spectra: np.ndarray
    near_burst: np.ndarray
    voiced: np.ndarray
    stops: np.ndarray

    @staticmethod
    def of(clip: MarkedSpeech, gap_rows: int) -> "Examples":
        """One clip, followed by a gap."""
        spectra = np.pad(landmark_spectra(clip.samples), [(0, gap_rows), (0, 0)])
        near = np.where(clip.complete, 0, UNKNOWN)
        for stop in clip.stops:
            distance = np.abs(np.arange(len(near)) - stop.burst / STEP)
            near[distance <= _DOUBTFUL_ROWS] = UNKNOWN if stop.plosive else 0
            near[distance <= _NEAR_ROWS] = stop.plosive
        near, voiced = (np.pad(track, (0, gap_rows), constant_values=UNKNOWN) for track in (near, clip.voiced))
        stops = (
            np.array([_if_heard(stop, spectra[: len(clip.voiced)])[:4] for stop in clip.stops]).reshape(-1, 4) / STEP
        )
        return Examples(spectra.astype(np.float16), near.astype(np.float16), voiced.astype(np.float16), stops)

    def part(self, first: int, last: int, edge_rows: int) -> "Examples":
        """Some rows, with the stops that are not within `edge_rows` of their ends."""
        stops = self.stops[slice(*np.searchsorted(self.stops[:, 0], [first + edge_rows, last - edge_rows]))] - first
        stops[np.isfinite(stops) & ((stops < 0) | (stops >= last - first))] = UNKNOWN
        return Examples(self.spectra[first:last], self.near_burst[first:last], self.voiced[first:last], stops)

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        """One after another."""
        starts = np.cumsum([0, *(len(part.spectra) for part in parts)])
        return Examples(
            np.concatenate([np.zeros((0, COLUMNS), np.float16), *(part.spectra for part in parts)]),
            np.concatenate([part.near_burst for part in parts]),
            np.concatenate([part.voiced for part in parts]),
            np.concatenate([part.stops + start for part, start in zip(parts, starts, strict=False)]),
        )


def _clip(speech: MarkedSpeech, rng: np.random.Generator) -> MarkedSpeech:
    """A spliced stop, an excerpt cut close around a stop, or any excerpt."""
    followed = [stop for stop in speech.stops if np.isfinite(stop.voicing) and stop.plosive]
    kind = rng.random()
    if followed and kind < _SPLICED_SHARE:
        return initial_stop(speech, followed[rng.integers(len(followed))], rng)
    if followed and kind < _SPLICED_SHARE + 0.2:
        stop = followed[rng.integers(len(followed))]
        first = stop.lead if np.isfinite(stop.lead) else stop.burst
        return speech.cut(first - rng.uniform(0.02, 0.4), stop.voicing + rng.uniform(0.03, 0.3))
    length = rng.uniform(0.4, 1.6)
    start = rng.uniform(-0.2, max(speech.duration - length, 0) + 0.2)
    return speech.cut(start, start + length)


def _gated(clip: MarkedSpeech, rng: np.random.Generator) -> MarkedSpeech:
    """Silent until shortly before its first stop, as when a browser's noise gate opens."""
    if not clip.stops or clip.stops[0].closure != ABSENT:
        return clip
    first = clip.stops[0].lead if np.isfinite(clip.stops[0].lead) else clip.stops[0].burst
    samples = clip.samples.copy()
    samples[: max(round((first - rng.uniform(0.004, 0.16)) * SAMPLE_RATE), 0)] *= 10 ** rng.uniform(-5, -1)
    return clip.with_samples(samples)


def _if_heard(stop: MarkedStop, spectra: np.ndarray) -> MarkedStop:
    """A lead that noise or a filter has buried cannot be learnt from: the network would hear leads in any hiss."""
    if not np.isfinite(stop.lead):
        return stop
    low = spectra[:, VOICE_BAR_COLUMNS]
    lead = low[round(stop.lead / STEP) : max(round(stop.burst / STEP) - 5, round(stop.lead / STEP) + 1)].mean(axis=0)
    over_background = lead - np.percentile(low, 10, axis=0) * (stop.lead > 0.05 and stop.closure == ABSENT)
    heard = (UNIT * over_background > _HEARD_OVER_BACKGROUND) & (UNIT * lead > FLOOR - _HEARD_UNDER_LEVEL)
    return stop if heard.any() else stop._replace(lead=UNKNOWN)


def _scene(speech: MarkedSpeech, rng: np.random.Generator) -> list[Examples]:
    """Clips of one utterance that share a speed and a condition. Degrading them together costs less."""
    start = rng.uniform(0, max(speech.duration - _SCENE_SECONDS, 0))
    speech = speech.cut(start, start + _SCENE_SECONDS).at_speed(np.exp(rng.uniform(-_SPEED_RANGE, _SPEED_RANGE)))
    parts: list[MarkedSpeech] = []
    while sum(part.duration for part in parts) < min(_SCENE_SECONDS, 2.5 * speech.duration):
        if (clip := _clip(speech, rng)).duration >= 0.06:
            parts += [clip, background(speech, rng.uniform(0.04, 0.16), rng)]
    whole = joined(parts)
    samples = (with_pops(whole, rng) if rng.random() < _POPPED_SHARE else whole).samples
    samples = conditioned(samples if rng.random() < _CLEAN_SHARE else degraded(samples, rng))
    starts = np.cumsum([0, *(len(part.voiced) * STEP_SAMPLES for part in parts)])
    clips = [part.with_samples(samples[start:end]) for part, start, end in zip(parts, starts, starts[1:], strict=False)]
    clips = [_gated(clip, rng) if rng.random() < _GATED_SHARE else clip for clip in clips[::2]]
    return [Examples.of(clip, int(rng.choice([12, 12, 30, 100]))) for clip in clips]


def make_examples(
    sources: Sequence[Sequence[MarkedSpeech]], shares: Sequence[float], minutes: float, seed: int
) -> Examples:
    """About so many minutes of clips, drawn from each source by its share."""
    rng = np.random.default_rng(seed)
    parts: list[Examples] = []
    rows = 0
    while rows * STEP < 60 * minutes:
        source = sources[rng.choice(len(sources), p=np.array(shares) / sum(shares))]
        scene = _scene(source[int(rng.integers(len(source)))], rng)
        parts += scene
        rows += sum(len(part.spectra) for part in scene)
    return Examples.joined([parts[index] for index in rng.permutation(len(parts))])
