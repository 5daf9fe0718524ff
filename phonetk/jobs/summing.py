"""Sums whose rounding does not depend on how the work was divided."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")

_BUNDLES_PER_JOB = 4


def tree_sum(terms: Iterable[Any]) -> Any:
    """Adds neighbours, then neighbouring pairs, and so on, holding one partial sum for each level."""
    partial_sums: list[Any] = []
    for count, term in enumerate(terms, 1):
        partial_sums.append(term)
        while count % 2 == 0:
            last = partial_sums.pop()
            partial_sums[-1] = partial_sums[-1] + last
            count //= 2
    total = partial_sums.pop()
    while partial_sums:
        total = partial_sums.pop() + total
    return total


def bundles(items: Sequence[T], jobs: int) -> list[Sequence[T]]:
    """Runs of a power of two items. Each is a branch of tree_sum's tree, so a job can add it up before it replies."""
    size = 1 << max(0, (len(items) // (_BUNDLES_PER_JOB * jobs)).bit_length() - 1)
    return [items[first : first + size] for first in range(0, len(items), size)]


def sum_over(function: Callable[[T], Any], bundle: Sequence[T]) -> Any:
    """One job's branch of the sum."""
    return tree_sum(map(function, bundle))
