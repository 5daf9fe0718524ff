"""Phone boundaries from the 10 ms grid to the 1 ms stream."""

import numpy as np

from phonetk.events.contours import Contours
from phonetk.events.locator import Locator, boundary_heads
from phonetk.hmm.paths import spaced
from phonetk.nets.network import log_softmax
from phonetk.segments import FINE_RATE, FRAME_SHIFT

_SPREAD_MS = 13
_STEP_MS = 3
_BURST_REACH = 0.025
_SHORTEST = 0.005
_PLACING_STEPS = 20
_PHONE_WEIGHT, _EVIDENCE_WEIGHT = 0.15, 0.5


def refine_boundaries(
    times: np.ndarray,
    sequence: np.ndarray,
    contours: Contours,
    locator: Locator,
    releases: np.ndarray,
    bursts: np.ndarray,
) -> np.ndarray:
    """New `times` (phones + 1,) for the phones in `sequence`. Those flagged in `releases` start at a nearby burst."""
    refined = times.copy()
    refined[1:-1] = locator.locate(contours, times[1:-1] * FINE_RATE, boundary_heads(sequence), _SPREAD_MS, _STEP_MS)
    refined[1:-1] /= FINE_RATE
    for index in 1 + np.flatnonzero(releases[1:]):
        near = bursts[slice(*np.searchsorted(bursts, refined[index] + np.array([-_BURST_REACH, _BURST_REACH])))]
        if len(near):
            refined[index] = near[np.abs(near - refined[index]).argmin()]
    return spaced(refined, _SHORTEST)


def place_boundaries(
    times: np.ndarray, sequence: np.ndarray, phone_scores: np.ndarray, evidence: np.ndarray, origin: float
) -> np.ndarray:
    """New `times`, without a locator: the median of each boundary's posterior, given the phones on either side.

    `phone_scores` is (frames, phones). `evidence` (frames, steps) is for a boundary at each step of a frame, the
    first of them at `origin` seconds.
    """
    if len(times) < 3:
        return times
    steps = evidence.shape[1]
    step = FRAME_SHIFT / steps
    rows = np.round((times[1:-1, None] - origin) / step).astype(int) + np.arange(-_PLACING_STEPS, _PLACING_STEPS + 1)
    moments = origin + step * rows
    rows = np.clip(rows, 0, evidence.size - 1)
    preference = phone_scores[rows // steps, sequence[:-1, None]] - phone_scores[rows // steps, sequence[1:, None]]
    scores = (
        _PHONE_WEIGHT / steps * (preference.cumsum(axis=1) - preference / 2) + _EVIDENCE_WEIGHT * evidence.ravel()[rows]
    )
    # A boundary stays clear of its neighbours, whose evidence it would take.
    earliest, latest = (times[:-2] + 2 * times[1:-1]) / 3 - step, (times[2:] + 2 * times[1:-1]) / 3 + step
    allowed = (moments >= earliest[:, None]) & (moments <= latest[:, None])
    shares = np.exp(log_softmax(np.where(allowed, scores, -1e9)))
    medians = moments[np.arange(len(moments)), (shares.cumsum(axis=1) < 0.5).sum(axis=1)]
    return spaced(np.concatenate([times[:1], medians, times[-1:]]), _SHORTEST)
