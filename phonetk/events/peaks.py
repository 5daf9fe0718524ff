"""A detector's output."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Peaks:
    """Moments in seconds, in order, and the score of each. Both have shape (peaks,)."""

    times: np.ndarray
    scores: np.ndarray

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, chosen: np.ndarray | list[int] | slice) -> "Peaks":
        return Peaks(self.times[chosen], self.scores[chosen])

    @staticmethod
    def none() -> "Peaks":
        """No peaks at all."""
        return Peaks(np.zeros(0), np.zeros(0))

    def above(self, threshold: float) -> "Peaks":
        """Those with at least this score."""
        return self[self.scores >= threshold]

    def best_between(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The highest score in each stretch of seconds, or 0."""
        firsts, lasts = np.searchsorted(self.times, [starts, ends])
        return np.array([self.scores[first:last].max(initial=0) for first, last in zip(firsts, lasts, strict=True)])
