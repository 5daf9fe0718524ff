"""Intervals and tests by resampling. All are seeded."""

from collections.abc import Callable, Sequence

import numpy as np

_MOST_BLOCKS = 1000


def bootstrap_interval(
    groups: Sequence[np.ndarray], statistic: Callable[[np.ndarray], float], samples: int
) -> tuple[float, float]:
    """The 95% percentile interval of a statistic of rows, resampling whole groups of them."""
    if len(groups) < 2:
        return np.nan, np.nan
    draws = np.random.default_rng(0).integers(len(groups), size=(samples, len(groups)))
    values = np.array([statistic(np.concatenate([groups[index] for index in draw])) for draw in draws])
    if np.isnan(values).mean() > 0.5:
        return np.nan, np.nan
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)


def paired_ratio_test(first: np.ndarray, second: np.ndarray, samples: int = 5000) -> float:
    """The two-sided p-value that two conditions share one ratio of sums, by swapping them at random.

    Rows are (numerator, denominator), one for each utterance. Many utterances are swapped in blocks.
    """
    starts = np.unique(np.linspace(0, len(first), _MOST_BLOCKS, endpoint=False).astype(int))
    change = np.add.reduceat(second - first, starts).astype(float)
    swaps = np.random.default_rng(0).integers(2, size=(samples + 1, len(change)))
    swaps[0] = 0
    moved = swaps @ change
    one, other = first.sum(axis=0) + moved, second.sum(axis=0) - moved
    gaps = np.abs(one[:, 0] / np.maximum(one[:, 1], 1) - other[:, 0] / np.maximum(other[:, 1], 1))
    return float(np.mean(gaps >= gaps[0] - 1e-12))


def standardised_difference(rows: np.ndarray) -> float:
    """Cohen's d of group 1 over group 0, from rows of (group, stratum, value), compared within strata."""
    difference = weight = squares = freedom = 0.0
    for stratum in np.unique(rows[:, 1]):
        low, high = (rows[(rows[:, 1] == stratum) & (rows[:, 0] == group), 2] for group in (0, 1))
        if len(low) and len(high):
            share = len(low) * len(high) / (len(low) + len(high))
            difference += share * (high.mean() - low.mean())
            weight += share
            squares += len(low) * low.var() + len(high) * high.var()
            freedom += len(low) + len(high) - 2
    return float(difference / weight / np.sqrt(squares / freedom)) if squares else np.nan
