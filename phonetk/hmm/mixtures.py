"""Diagonal Gaussian mixtures, one for each HMM state."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phonetk.hmm.tiles import GROUP

_MERGING_ROUNDS = 3


def _merged(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At most `count` Gaussians, by k-means from the heaviest. Each has the moments of those that it fits best."""
    if len(weights) <= count:
        return weights, means, variances
    squares = variances + means.astype(np.float64) ** 2
    heaviest = np.argsort(-weights, kind="stable")[:count]
    centres, spreads = means[heaviest], variances[heaviest]
    for _ in range(_MERGING_ROUNDS):
        misfit = squares @ (1 / spreads).T - 2 * means @ (centres / spreads).T
        nearest = (misfit + (centres**2 / spreads + np.log(spreads)).sum(axis=1)).argmin(axis=1)
        members = weights * (nearest == np.unique(nearest)[:, None]).astype(np.float64)
        totals = members.sum(axis=1, keepdims=True)
        centres = members @ means / totals
        spreads = members @ squares / totals - centres**2
    return totals[:, 0], centres, spreads


@dataclass(frozen=True)
class Mixtures:
    """State s owns the Gaussians offsets[s] to offsets[s + 1]. Means and variances are (Gaussians, dimensions)."""

    offsets: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @property
    def state_count(self) -> int:
        """The number of mixtures."""
        return len(self.offsets) - 1

    def of_state(self, state: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One state's weights, means and variances."""
        gaussians = slice(self.offsets[state], self.offsets[state + 1])
        return self.weights[gaussians], self.means[gaussians], self.variances[gaussians]

    @staticmethod
    def from_states(states: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> "Mixtures":
        """From what `of_state` gives for each."""
        offsets = np.cumsum([0, *(len(weights) for weights, _, _ in states)])
        return Mixtures(offsets, *(np.concatenate(part, dtype=np.float32) for part in zip(*states, strict=True)))

    @cached_property
    def sketch(self) -> "Mixtures":
        """Each state's Gaussians merged into as few as are scored for the price of one."""
        return Mixtures.from_states([_merged(*self.of_state(state), GROUP) for state in range(self.state_count)])

    @cached_property
    def packed(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights for [x, x², 1] in shape (groups, terms, GROUP), and each state's first group."""
        sizes = np.diff(self.offsets)
        first_group = np.cumsum([0, *(-(-sizes // GROUP))])
        precisions = 1 / self.variances
        scaled = self.means * precisions
        spread = np.log(2 * np.pi * self.variances) + self.means * scaled
        rows = np.zeros((first_group[-1] * GROUP, 2 * self.means.shape[1] + 1), np.float32)
        rows[:, -1] = -1e30
        places = np.arange(len(self.weights)) + np.repeat(first_group[:-1] * GROUP - self.offsets[:-1], sizes)
        rows[places] = np.column_stack([scaled, -precisions / 2, np.log(self.weights) - spread.sum(axis=1) / 2])
        return np.ascontiguousarray(rows.reshape(-1, GROUP, rows.shape[1]).transpose(0, 2, 1)), first_group
