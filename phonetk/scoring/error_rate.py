"""Edit-distance errors, split into kinds exactly as Kaldi's compute-wer splits them."""

from collections.abc import Hashable, Sequence

import numpy as np
from numba import njit


@njit(cache=True)
def _edit_counts(reference: np.ndarray, hypothesis: np.ndarray) -> tuple[int, int]:
    cost = np.arange(len(reference) + 1)
    insertions = np.zeros(len(reference) + 1, np.int64)
    for token in hypothesis:
        diagonal = cost[0], insertions[0]
        cost[0] += 1
        insertions[0] += 1
        for r in range(1, len(cost)):
            substitute, delete, insert = (
                diagonal[0] + (token != reference[r - 1]),
                cost[r - 1] + 1,
                cost[r] + 1,
            )
            if substitute < insert and substitute < delete:
                best = substitute, diagonal[1]
            elif delete < insert:
                best = delete, insertions[r - 1]
            else:
                best = insert, insertions[r] + 1
            diagonal = cost[r], insertions[r]
            cost[r], insertions[r] = best
    return cost[-1], insertions[-1]


def count_errors(reference: Sequence[Hashable], hypothesis: Sequence[Hashable]) -> np.ndarray:
    """(reference tokens, insertions, deletions, substitutions)."""
    numbers: dict[Hashable, int] = {}
    coded = [
        np.array([numbers.setdefault(t, len(numbers)) for t in side], np.int64) for side in (reference, hypothesis)
    ]
    errors, insertions = _edit_counts(coded[0], coded[1])
    deletions = insertions + len(reference) - len(hypothesis)
    return np.array([len(reference), insertions, deletions, errors - insertions - deletions])


def error_rate(counts: np.ndarray) -> float:
    """In percent, from one or many rows of count_errors."""
    total = counts.reshape(-1, 4).sum(axis=0)
    return float(100 * total[1:].sum() / max(total[0], 1))
