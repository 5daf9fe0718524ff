"""The 1 ms band energies around a moment, described independently of the recording's level."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from phonetk.features.multitaper import ENERGY, ENTROPY, HIGH_ENERGY

_FLOOR = 13.0  # natural-log units of energy under the local level: 56 dB
_LEVEL_STEP_MS = 20
_LEVEL_REACH_STEPS = 10
_ENERGY_COLUMNS = 12
LOW_BAND = 2


@dataclass(frozen=True)
class Contours:
    """`values` (ms, 16): 12 floored log energies, entropy and three rates of change. `level` (ms,) is the
    log energy of the loudest sound within 200 ms.
    """

    values: np.ndarray
    level: np.ndarray

    @staticmethod
    def of(stream: np.ndarray) -> "Contours":
        """From `multitaper(..., bands=True)`."""
        values = np.zeros((len(stream), _ENERGY_COLUMNS + 4), np.float32)
        if not len(stream):
            return Contours(values, np.zeros(0, np.float32))
        # Every millisecond, not every step, so that cutting a recording shifts nothing.
        box = np.full(_LEVEL_STEP_MS, 1 / _LEVEL_STEP_MS, np.float32)
        smooth = np.convolve(
            np.pad(stream[:, ENERGY], (_LEVEL_STEP_MS // 2, _LEVEL_STEP_MS // 2 - 1), "edge"), box, "valid"
        )
        level = _running_maximum(smooth, _LEVEL_STEP_MS * _LEVEL_REACH_STEPS)
        values[:, :2], values[:, 2:_ENERGY_COLUMNS] = stream[:, :ENTROPY], stream[:, ENTROPY + 1 :]
        np.maximum(values[:, :_ENERGY_COLUMNS], level[:, None] - np.float32(_FLOOR), out=values[:, :_ENERGY_COLUMNS])
        values[:, _ENERGY_COLUMNS] = np.maximum(stream[:, ENTROPY], -7)
        for place, column in enumerate((ENERGY, HIGH_ENERGY, LOW_BAND), _ENERGY_COLUMNS + 1):
            values[1:-1, place] = np.abs(values[2:, column] - values[:-2, column])
        return Contours(values, level)

    def describe(self, places: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Means between `edges` (ms) around each of `places` (groups, nearby places): (groups, places, features)."""
        return _describe(self.values, self.level, np.ascontiguousarray(places, np.int64), edges)


def _running_maximum(values: np.ndarray, reach: int) -> np.ndarray:
    result, covered = np.pad(values, reach, "edge"), 1
    while covered < 2 * reach + 1:
        step = min(covered, 2 * reach + 1 - covered)
        result, covered = np.maximum(result[:-step], result[step:]), covered + step
    return result


def symmetric_edges(*offsets: int) -> np.ndarray:
    """Edges in ms at 0 and at these offsets on either side."""
    return np.array([*(-offset for offset in reversed(offsets)), 0, *offsets])


@njit(cache=True, fastmath=True)
def _describe(values: np.ndarray, level: np.ndarray, places: np.ndarray, edges: np.ndarray) -> np.ndarray:
    width, last = _ENERGY_COLUMNS + 4, len(values) - 1
    out = np.empty((places.shape[0], places.shape[1], (len(edges) - 1) * width), np.float32)
    for group in range(len(places)):
        first = places[group].min() + edges[0]
        sums = np.zeros((places[group].max() + edges[-1] - first + 1, width), np.float32)
        for row in range(len(sums) - 1):
            source = min(max(first + row, 0), last)
            for column in range(width):
                sums[row + 1, column] = sums[row, column] + values[source, column]
        for member, place in enumerate(places[group]):
            local_level = level[min(max(place, 0), last)]
            for b in range(len(edges) - 1):
                low, high = np.uint64(place + edges[b] - first), np.uint64(place + edges[b + 1] - first)
                share = np.float32(1 / (edges[b + 1] - edges[b]))
                for column in range(width):
                    mean = (sums[high, column] - sums[low, column]) * share
                    out[group, member, b * width + column] = mean - local_level if column < _ENERGY_COLUMNS else mean
    return out
