"""The best path out of forward scores that are only nearly those of best paths."""

import numpy as np
from numba import njit


@njit(cache=True)
def trace_back(
    forward: np.ndarray, emissions: np.ndarray, first_nodes: np.ndarray, final: np.ndarray,
    first_arc: np.ndarray, sources: np.ndarray, weights: np.ndarray, slack: float,
) -> tuple[np.ndarray, float]:  # fmt: skip
    """The path, and its score without the initial weight; -inf if there is none.

    Column c of `forward` and `emissions` (frames, columns) is node first_nodes[frame] + c. Arcs are sorted by target.
    Predecessors within `slack` of the best are all followed, with their true scores, which settles near ties exactly.
    """
    frames, width = forward.shape
    successors = np.zeros((frames, width), np.int16)
    to_end, offers = np.full(width, -np.inf), np.empty(width)
    ending = final[first_nodes[-1] :][:width]
    to_end[: len(ending)] = ending
    for frame in range(frames - 1, 0, -1):
        offers[:] = -np.inf
        best = -np.inf
        for column in range(width):
            best = max(best, forward[frame, column] + to_end[column])
        for column in range(width):
            if forward[frame, column] + to_end[column] > best - slack:
                target, ahead = first_nodes[frame] + column, emissions[frame, column] + to_end[column]
                for arc in range(first_arc[target], first_arc[target + 1]):
                    source = sources[arc] - first_nodes[frame - 1]
                    if 0 <= source < width and ahead + weights[arc] > offers[source]:
                        offers[source], successors[frame, source] = ahead + weights[arc], column
        to_end, offers = offers, to_end
    totals = forward[0] + to_end
    columns = np.full(frames, totals.argmax())
    for frame in range(1, frames):
        columns[frame] = successors[frame, columns[frame - 1]]
    score = emissions[0, columns[0]] + to_end[columns[0]] if np.isfinite(totals.max()) else -np.inf
    return (first_nodes + columns).astype(np.int32), score
