"""Phone boundaries from the 10 ms grid to the 1 ms stream."""

import numpy as np

from phonetk.events.contours import Contours
from phonetk.events.locator import Locator, boundary_heads
from phonetk.hmm.paths import spaced
from phonetk.segments import FINE_RATE

_SPREAD_MS = 13
_STEP_MS = 3
_BURST_REACH = 0.025
_SHORTEST = 0.005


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
