"""The E-step within states: each Gaussian's share of the frames that are aligned to its state."""

import numpy as np
from numba import njit

from phonetk.hmm.mixtures import Mixtures
from phonetk.hmm.tiles import TILE, empty_tiles, fill_tile, mix_tile, workspace

_NEGLIGIBLE_SHARE = 1e-3
_ROW_STEP = 16  # rows of a multiple of this length are added with no scalar remainder


@njit(cache=True, fastmath={"contract"}, error_model="numpy")
def _accumulate(
    features: np.ndarray, order: np.ndarray, bounds: np.ndarray, offsets: np.ndarray,
    weights: np.ndarray, first_group: np.ndarray, moments: np.ndarray,
) -> float:  # fmt: skip
    width, length = features.shape[1], moments.shape[1]
    shares, summary = workspace(first_group)
    tile = empty_tiles(1, width)[0]
    terms, inverse, cells = np.ones((TILE, length)), np.empty(TILE), shares.ravel()
    counted = np.empty(len(cells) + 1, np.uint32)
    likelihood = 0.0
    for state in range(len(offsets) - 1):
        groups, sums = (
            weights[first_group[state] : first_group[state + 1]],
            moments[offsets[state] : offsets[state + 1]],
        )
        for start in range(bounds[state], bounds[state + 1], TILE):
            rows = order[start : min(start + TILE, bounds[state + 1])]
            fill_tile(tile, features, rows)
            mix_tile(tile, groups, shares, summary)
            shares[: len(sums), len(rows) :] = 0
            for lane in range(len(rows)):
                likelihood += summary[0, lane]
                inverse[lane] = 1 / np.float64(summary[1, lane])
                frame, values, squares = features[rows[lane]], terms[lane], terms[lane, width:]
                for d in range(width):
                    values[d] = frame[d]
                for d in range(width):
                    squares[d] = np.float64(frame[d]) ** 2
            count = np.uint64(0)
            for cell in range(len(sums) * TILE):
                counted[count] = cell  # written whether or not it is kept, because that branch cannot be predicted
                count += np.uint64(cells[cell] > _NEGLIGIBLE_SHARE)
            for cell in counted[:count]:
                gaussian, lane = cell // np.uint32(TILE), cell % np.uint32(TILE)
                share = cells[cell] * inverse[lane]
                for term in range(length):
                    sums[gaussian, term] += share * terms[lane, term]
    return likelihood


def accumulate(mixtures: Mixtures, features: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, float]:
    """Float64 sums of [x, x², 1] for each Gaussian, given every frame's state; and the log likelihood."""
    terms = 2 * features.shape[1] + 1
    moments = np.zeros((len(mixtures.weights), -(-terms // _ROW_STEP) * _ROW_STEP))
    bounds = np.cumsum([0, *np.bincount(states, minlength=mixtures.state_count)])
    # numpy sorts the shortest integers by radix.
    order = np.argsort(states.astype(np.min_scalar_type(mixtures.state_count)), kind="stable").astype(np.uint32)
    likelihood = _accumulate(
        np.ascontiguousarray(features, np.float32), order, bounds, mixtures.offsets, *mixtures.packed, moments
    )
    return moments[:, :terms], likelihood
