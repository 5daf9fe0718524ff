"""Diagonal Gaussian mixtures, one for each HMM state: scoring and statistics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from phonetk.hmm.tiles import GROUP, TILE, aligned_zeros, make_tiles, mix_tile

_TILES_IN_CACHE = 8
_NEGLIGIBLE_SHARE = 1e-4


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


@njit(cache=True)
def _workspace(first_group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    most = 0
    for state in range(len(first_group) - 1):
        most = max(most, first_group[state + 1] - first_group[state])
    return aligned_zeros(most * GROUP * TILE).reshape((most * GROUP, TILE)), aligned_zeros(2 * TILE).reshape((2, TILE))


@njit(cache=True)
def _score(
    features: np.ndarray, weights: np.ndarray, first_group: np.ndarray, states: np.ndarray, scale: float
) -> np.ndarray:
    scores = np.empty((len(features), len(states)), np.float32)
    shares, summary = _workspace(first_group)
    top, total = summary[0], summary[1]
    for start in range(0, len(features), TILE * _TILES_IN_CACHE):
        tiles = make_tiles(features, np.arange(start, min(start + TILE * _TILES_IN_CACHE, len(features))))
        for column, state in enumerate(states):
            groups = weights[first_group[state] : first_group[state + 1]]
            for number in range(len(tiles)):
                mix_tile(tiles[number], groups, shares, summary)
                frame = start + number * TILE
                for lane in range(min(TILE, len(features) - frame)):
                    scores[frame + lane, column] = (top[lane] + np.log(total[lane])) * scale
    return scores


class MixtureScorer:
    """A Scorer over one utterance's float32 features, shape (frames, dimensions)."""

    def __init__(self, mixtures: Mixtures, features: np.ndarray, scale: float) -> None:
        self.frames = len(features)
        self._features, self._mixtures, self._scale = np.ascontiguousarray(features), mixtures, float(scale)

    def scores(self, start: int, stop: int, states: np.ndarray) -> np.ndarray:
        """As Scorer.scores."""
        return _score(self._features[start:stop], *self._mixtures.packed, states, self._scale)


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def _accumulate(
    features: np.ndarray, order: np.ndarray, bounds: np.ndarray, offsets: np.ndarray,
    weights: np.ndarray, first_group: np.ndarray, moments: np.ndarray,
) -> float:  # fmt: skip
    width = features.shape[1]
    shares, summary = _workspace(first_group)
    top, total = summary[0], summary[1]
    terms = np.ones((TILE, 2 * width + 1))
    likelihood = 0.0
    for state in range(len(offsets) - 1):
        groups = weights[first_group[state] : first_group[state + 1]]
        for start in range(bounds[state], bounds[state + 1], TILE):
            rows = order[start : min(start + TILE, bounds[state + 1])]
            mix_tile(make_tiles(features, rows)[0], groups, shares, summary)
            for lane, row in enumerate(rows):
                likelihood += top[lane] + np.log(total[lane])
                for d in range(width):
                    terms[lane, d] = features[row, d]
                for d in range(width):
                    terms[lane, width + d] = terms[lane, d] * terms[lane, d]
            for g in range(offsets[state + 1] - offsets[state]):
                gaussian = np.uint64(offsets[state] + g)
                for lane in range(len(rows)):
                    if shares[g, lane] > _NEGLIGIBLE_SHARE:
                        share = np.float64(shares[g, lane]) / total[lane]
                        for term in range(2 * width + 1):
                            moments[gaussian, term] += share * terms[lane, term]
    return likelihood


def accumulate(mixtures: Mixtures, features: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, float]:
    """Float64 sums of [x, x², 1] for each Gaussian, given every frame's state; and the log likelihood."""
    moments = np.zeros((len(mixtures.weights), 2 * features.shape[1] + 1))
    bounds = np.cumsum([0, *np.bincount(states, minlength=mixtures.state_count)])
    order = np.argsort(states, kind="stable")
    return moments, _accumulate(features, order, bounds, mixtures.offsets, *mixtures.packed, moments)
