"""The best path out of forward scores that are only nearly those of best paths."""

import numpy as np
from numba import njit


@njit(cache=True)
def trace_back(forward: np.ndarray, emissions: np.ndarray, into: np.ndarray, slack: float) -> np.ndarray:
    """The path that ends on the last node. `into` is (target, source); the others are (frames, nodes).

    Predecessors within `slack` of the best are all followed, with their true scores, which settles near ties exactly.
    """
    frames, size = forward.shape
    successors = np.zeros((frames, size), np.int16)
    to_end, offers = np.full(size, -np.inf), np.empty(size)
    to_end[-1] = 0
    for frame in range(frames - 1, 0, -1):
        offers[:] = -np.inf
        cutoff = (forward[frame] + to_end).max() - slack
        for target in range(size):
            if forward[frame, target] + to_end[target] >= cutoff:
                ahead = emissions[frame, target] + to_end[target]
                for source in range(size):
                    if ahead + into[target, source] > offers[source]:
                        offers[source], successors[frame, source] = ahead + into[target, source], target
        to_end, offers = offers, to_end
    path = np.full(frames, (forward[0] + to_end).argmax())
    for frame in range(1, frames):
        path[frame] = successors[frame, path[frame - 1]]
    return path
