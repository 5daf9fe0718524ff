"""The paper's detectors: FIR filters on the 1 ms stream, and the peaks of their output."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from phonetk.segments import FINE_RATE

PEAK_SPACING_MS = 20
_RIDGE = 1e-3


@dataclass(frozen=True)
class Filter:
    """`taps` (2 * half width + 1, columns) weighs the stream's first columns, from the past to the future."""

    taps: np.ndarray

    def __call__(self, stream: np.ndarray) -> np.ndarray:
        output = np.zeros(len(stream))
        for column, taps in enumerate(self.taps.T if len(stream) else ()):
            output += np.correlate(np.pad(stream[:, column], len(taps) // 2, "edge"), taps)
        return output


DIFFERENCE = Filter(np.array([[-1.0, -1.0], [1.0, 1.0], [0.0, 0.0]]))


def regression(
    stream: np.ndarray, events: np.ndarray, half_width: int, ignore_within: int
) -> tuple[np.ndarray, np.ndarray]:
    """The windows and 0/1 targets of all frames that carry weight."""
    frames = np.round(events * FINE_RATE).astype(int)
    frames = frames[frames < len(stream)]
    counted, target = np.ones(len(stream), bool), np.zeros(len(stream))
    counted[np.clip(frames[:, None] + np.arange(1 - ignore_within, ignore_within), 0, len(stream) - 1)] = False
    counted[frames], target[frames] = True, 1
    padded, columns = np.pad(stream.astype(np.float64), ((half_width, half_width), (0, 0)), "edge"), stream.shape[1]
    windows = sliding_window_view(padded.ravel(), (2 * half_width + 1) * columns)[::columns]
    return windows[counted], target[counted]


def normal_equations(windows: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Additive over utterances: X'X with X'y as a last column."""
    return np.column_stack([windows.T @ windows, windows.T @ target])


def solve_filter(equations: np.ndarray, columns: int) -> Filter:
    """The least-squares filter on so many columns, from summed `normal_equations`."""
    taps = np.linalg.solve(equations[:, :-1] + _RIDGE * np.eye(len(equations)), equations[:, -1])
    return Filter(taps.reshape(-1, columns))


@njit(cache=True, fastmath=True)
def _recursive_updates(windows: np.ndarray, target: np.ndarray, taps: np.ndarray, inverse: np.ndarray) -> None:
    size = len(taps)
    direction = np.empty(size)
    for n, x in enumerate(windows):
        error, spread = target[n], 1.0
        for i in range(size):
            total = 0.0
            for j in range(size):
                total += inverse[i, j] * x[j]
            direction[i] = total
            error -= taps[i] * x[i]
            spread += total * x[i]
        for i in range(size):
            taps[i] += direction[i] * error / spread
            for j in range(size):
                inverse[i, j] -= direction[i] * direction[j] / spread


class RecursiveLeastSquares:
    """The paper's adaptive solution, a frame at a time. It ends where solve_filter does."""

    def __init__(self, half_width: int, columns: int) -> None:
        self._columns = columns
        self._taps = np.zeros((2 * half_width + 1) * columns)
        self._inverse = np.eye(len(self._taps)) / _RIDGE

    def update(self, windows: np.ndarray, target: np.ndarray) -> None:
        """Learns from one utterance's `regression`."""
        _recursive_updates(windows, target, self._taps, self._inverse)

    @property
    def filter(self) -> Filter:
        """The solution so far."""
        return Filter(self._taps.reshape(-1, self._columns).copy())


@njit(cache=True)
def _keep_apart(places: np.ndarray, by_height: np.ndarray, spacing: int) -> np.ndarray:
    kept = np.ones(len(places), np.bool_)
    for index in by_height:
        if kept[index]:
            for step in (-1, 1):
                other = index + step
                while 0 <= other < len(places) and abs(places[other] - places[index]) < spacing:
                    kept[other] = False
                    other += step
    return kept


def keep_apart(places: np.ndarray, heights: np.ndarray, spacing: int) -> np.ndarray:
    """A mask over sorted places: the highest, then the highest at least `spacing` from those kept, and so on."""
    return _keep_apart(places, np.argsort(-heights, kind="stable"), spacing)


def pick_peaks(output: np.ndarray) -> np.ndarray:
    """The frames of local maxima, at least PEAK_SPACING_MS apart."""
    places = 1 + np.flatnonzero((output[1:-1] > output[:-2]) & (output[1:-1] >= output[2:]))
    return places[keep_apart(places, output[places], PEAK_SPACING_MS)]
