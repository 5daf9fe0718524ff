"""Deltas, splicing, mean and variance normalisation, and LDA. Matrices are (frames, dimensions)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np


def _edge_padded(features: np.ndarray, reach: int) -> np.ndarray:
    return features[np.clip(np.arange(-reach, len(features) + reach), 0, len(features) - 1)]


def splice(features: np.ndarray, offsets: Sequence[int]) -> np.ndarray:
    """Frames at the given offsets side by side; the first and last frame repeat past the ends."""
    if not len(features):
        return np.zeros((0, features.shape[1] * len(offsets)), features.dtype)
    reach = max(map(abs, offsets))
    padded = _edge_padded(features, reach)
    return np.hstack([padded[reach + offset :][: len(features)] for offset in offsets])


@cache
def _delta_filters(order: int, window: int) -> np.ndarray:
    ramp = np.arange(-window, window + 1) / (2 * sum(n * n for n in range(window + 1)))
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], ramp))
    return np.array([np.pad(taps, order * window - len(taps) // 2) for taps in filters], np.float32)


def add_deltas(features: np.ndarray, order: int = 2, window: int = 2) -> np.ndarray:
    """As Kaldi's add-deltas."""
    frames, width = features.shape
    if not frames:
        return np.zeros((0, width * (order + 1)), np.float32)
    padded = _edge_padded(features, order * window).astype(np.float32, copy=False)
    shifted = np.stack([padded[shift : shift + frames].ravel() for shift in range(2 * order * window + 1)])
    filtered = _delta_filters(order, window) @ shifted
    return np.hstack(list(filtered.reshape(order + 1, frames, width)))


def cmvn_stats(features: np.ndarray) -> np.ndarray:
    """Kaldi's layout, shape (2, dimensions + 1): sums and the count, then sums of squares."""
    stats = np.zeros((2, features.shape[1] + 1))
    stats[0, :-1] = np.einsum("ij->j", features, dtype=np.float64)
    stats[1, :-1] = np.einsum("ij,ij->j", features, features, dtype=np.float64)
    stats[0, -1] = len(features)
    return stats


def apply_cmvn(features: np.ndarray, stats: np.ndarray, variances: bool = False) -> np.ndarray:
    """Features less their mean, and if asked over their deviation, by `cmvn_stats`."""
    mean, square = stats[:, :-1] / max(stats[0, -1], 1)
    centred = features - mean.astype(np.float32)
    return centred / np.sqrt(np.maximum(square - mean**2, 1e-20)).astype(np.float32) if variances else centred


@dataclass(frozen=True)
class Projection:
    """From normalised front-end features to what the Gaussians model.

    Without `lda`: the leading `cepstra` columns and their deltas. With it: spliced cepstra and all
    further columns, projected.
    """

    columns: int
    cepstra: int
    reach: int = 0
    lda: np.ndarray | None = None

    def joined(self, features: np.ndarray) -> np.ndarray:
        """What LDA sees: the spliced cepstra, then the further columns."""
        spliced = splice(features[:, : self.cepstra], range(-self.reach, self.reach + 1))
        return np.hstack([spliced, features[:, self.cepstra :]])

    def __call__(self, features: np.ndarray) -> np.ndarray:
        if self.lda is None:
            return add_deltas(features[:, : self.cepstra])
        return self.joined(features) @ self.lda


def lda_stats(features: np.ndarray, classes: np.ndarray, class_count: int) -> np.ndarray:
    """Additive statistics: [x, 1]'s scatter matrix, with its sum for each class below."""
    extended = np.column_stack([features, np.ones(len(features))])
    sums = np.zeros((class_count, extended.shape[1]))
    np.add.at(sums, classes, extended)
    return np.vstack([extended.T @ extended, sums])


def estimate_lda(stats: np.ndarray, dimensions: int, shrinkage: float = 0.05) -> np.ndarray:
    """Shape (input dimensions, dimensions), with about unit variance within classes."""
    import scipy.linalg

    width = stats.shape[1] - 1
    sums = stats[width + 1 :][stats[width + 1 :, -1] > 0]
    total = sums[:, -1].sum()
    mean = sums[:, :-1].sum(axis=0) / total
    explained = (sums[:, :-1] / sums[:, -1:]).T @ sums[:, :-1] / total
    within = stats[:width, :width] / total - explained
    within += np.diag(shrinkage * np.diag(within) + 1e-8)
    _, vectors = scipy.linalg.eigh(explained - np.outer(mean, mean), within)
    return np.ascontiguousarray(vectors[:, : -dimensions - 1 : -1], np.float32)
