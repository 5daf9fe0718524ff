"""Log likelihoods of frames under Gaussian mixtures: exact, or exact only where it can matter."""

import numpy as np
from numba import njit

from phonetk.hmm.backends import columns_of
from phonetk.hmm.mixtures import Mixtures
from phonetk.hmm.tiles import GROUP, TILE, empty_tiles, fill_tile, mix_tile, workspace

_TILES_IN_CACHE = 8
_SELECTION_MARGIN = 16.0  # in unscaled log likelihood
_LEAST_SAVING = 4  # mixtures that are not this many times their sketch are quicker to score whole


@njit(cache=True)
def _score(
    features: np.ndarray, weights: np.ndarray, first_group: np.ndarray, states: np.ndarray, scale: np.float32
) -> np.ndarray:
    """Shape (frames, states)."""
    scores = np.empty((len(features), len(states)), np.float32)
    shares, summary = workspace(first_group)
    tiles = empty_tiles(min(_TILES_IN_CACHE, len(features) // TILE + 1), features.shape[1])
    rows = np.arange(len(features)).astype(np.uint32)
    for start in range(0, len(features), TILE * _TILES_IN_CACHE):
        firsts = rows[start : start + TILE * _TILES_IN_CACHE : TILE]
        for number, first in enumerate(firsts):
            fill_tile(tiles[number], features, rows[first : first + TILE])
        for column, state in enumerate(states):
            groups = weights[first_group[state] : first_group[state + 1]]
            for number, first in enumerate(firsts):
                mix_tile(tiles[number], groups, shares, summary)
                out = scores[first : first + TILE, column]
                for lane in range(len(out)):
                    out[lane] = summary[0, lane] * scale
    return scores


@njit(cache=True)
def _score_chosen(
    features: np.ndarray, weights: np.ndarray, first_group: np.ndarray, states: np.ndarray, scale: np.float32,
    chosen: np.ndarray, counts: np.ndarray, scores: np.ndarray,
) -> None:  # fmt: skip
    """Writes into each column of `scores` (frames, states) at the frames chosen[column, :counts[column]]."""
    shares, summary = workspace(first_group)
    tile = empty_tiles(1, features.shape[1])[0]
    for column, state in enumerate(states):
        groups = weights[first_group[state] : first_group[state + 1]]
        for start in range(0, counts[column], TILE):
            rows = chosen[column, start : min(start + TILE, counts[column])]
            fill_tile(tile, features, rows)
            mix_tile(tile, groups, shares, summary)
            for lane in range(len(rows)):
                scores[rows[lane], column] = summary[0, lane] * scale


@njit(cache=True)
def _frames_marked(marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For _score_chosen, from booleans of shape (frames, states)."""
    frames, states = marks.shape
    chosen, counts = np.empty((states, frames + 1), np.uint32), np.empty(states, np.int64)
    for state in range(states):
        count, found = np.uint64(0), chosen[state]
        for frame in range(frames):
            found[count] = frame  # written whether or not it is kept, because that branch cannot be predicted
            count += np.uint64(marks[frame, state])
        counts[state] = count
    return chosen, counts


@njit(cache=True)
def _frames_inside(
    frames: int, columns: int, node_columns: np.ndarray, windows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For _score_chosen: each column's frames in its nodes' windows, which only move forward. -1 is no column."""
    chosen, counts = np.empty((columns, frames), np.uint32), np.zeros(columns, np.int64)
    reached = np.zeros(columns, np.int64)
    for node, column in enumerate(node_columns):
        if column >= 0:
            for frame in range(max(windows[node, 0], reached[column]), min(windows[node, 1], frames)):
                chosen[column, counts[column]] = frame
                counts[column] += 1
            reached[column] = max(reached[column], windows[node, 1])
    return chosen, counts


class MixtureScorer:
    """A Scorer over one utterance's float32 features, shape (frames, dimensions)."""

    def __init__(self, mixtures: Mixtures, features: np.ndarray, scale: float) -> None:
        self.frames = len(features)
        self._features, self._mixtures, self._scale = (
            np.ascontiguousarray(features, np.float32),
            mixtures,
            np.float32(scale),
        )

    def scores(self, start: int, stop: int, states: np.ndarray) -> np.ndarray:
        """As Scorer.scores."""
        return _score(self._features[start:stop], *self._mixtures.packed, states, self._scale)


class SelectiveScorer(MixtureScorer):
    """For decoding, which asks for every state.

    All are scored by their sketch. Only those that come near the best, in a frame or its neighbours, are scored
    exactly.
    """

    def scores(self, start: int, stop: int, states: np.ndarray) -> np.ndarray:
        """As Scorer.scores."""
        mixtures = self._mixtures
        if len(mixtures.weights) < _LEAST_SAVING * GROUP * mixtures.state_count:
            return super().scores(start, stop, states)
        before = min(start, 1)
        features = self._features[start - before : stop + 1]
        every_state = np.arange(mixtures.state_count)
        scores = _score(features, *mixtures.sketch.packed, every_state, self._scale)
        near = scores > scores.max(axis=1, keepdims=True) - _SELECTION_MARGIN * self._scale
        wanted = near.copy()
        wanted[1:] |= near[:-1]
        wanted[:-1] |= near[1:]
        _score_chosen(features, *mixtures.packed, every_state, self._scale, *_frames_marked(wanted), scores)
        return columns_of(scores[before : before + stop - start], states)


class WindowedScorer(MixtureScorer):
    """For a chain of nodes with these states and windows. Outside the windows, it gives zeros."""

    def __init__(
        self, mixtures: Mixtures, features: np.ndarray, scale: float, node_states: np.ndarray, windows: np.ndarray
    ) -> None:
        super().__init__(mixtures, features, scale)
        self._node_states, self._windows = node_states, windows

    def scores(self, start: int, stop: int, states: np.ndarray) -> np.ndarray:
        """As Scorer.scores."""
        scores = np.zeros((stop - start, len(states)), np.float32)
        columns = np.full(self._mixtures.state_count, -1)
        columns[states] = np.arange(len(states))
        chosen = _frames_inside(*scores.shape, columns[self._node_states], self._windows - start)
        _score_chosen(self._features[start:stop], *self._mixtures.packed, states, self._scale, *chosen, scores)
        return scores
