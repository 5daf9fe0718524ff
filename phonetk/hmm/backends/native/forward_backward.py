"""Node posteriors of any graph, in the log domain."""

import numpy as np
from numba import njit

from phonetk.hmm.backends import Task, node_scores


@njit(cache=True)
def _spread(
    values: np.ndarray, first_arc: np.ndarray, others: np.ndarray, weights: np.ndarray, factors: np.ndarray,
    scaled: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """out[n] = log of the sum over n's arcs of exp(values[other end] + weight), less max(values)."""
    top = -np.inf
    for value in values:
        top = max(top, value)
    for node in range(len(values)):
        scaled[node] = np.exp(values[node] - top)
    for node in range(len(values)):
        arcs = range(np.uint64(first_arc[node]), np.uint64(first_arc[node + 1]))
        total = 0.0
        for arc in arcs:
            total += scaled[np.uint64(others[arc])] * factors[arc]
        if total > 1e-200:
            out[node] = np.log(total)
        else:  # too far below the best node for the quick sum, yet it may be the only way to the end
            total = -np.inf
            for arc in arcs:
                total = np.logaddexp(total, values[others[arc]] + weights[arc])
            out[node] = total - top


@njit(cache=True)
def _forward_backward(
    scores: np.ndarray, initial: np.ndarray, final: np.ndarray,
    incoming: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    outgoing: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray], result: np.ndarray,
) -> bool:  # fmt: skip
    frames, size = scores.shape
    values, spread, scaled = np.empty(size), initial.copy(), np.empty(size)
    for frame in range(frames):
        for node in range(size):
            result[frame, node] = values[node] = spread[node] + scores[frame, node]
        _spread(values, *incoming, scaled, spread)
    spread = final.copy()
    for frame in range(frames - 1, -1, -1):
        top, total = -np.inf, 0.0
        for node in range(size):
            top = max(top, result[frame, node] + spread[node])
        for node in range(size):
            scaled[node] = np.exp(result[frame, node] + spread[node] - top)
            total += scaled[node]
        if not total >= 1:
            return False
        for node in range(size):
            result[frame, node] = scaled[node] / total
            values[node] = spread[node] + scores[frame, node]
        _spread(values, *outgoing, scaled, spread)
    return frames > 0


def graph_posteriors(task: Task) -> np.ndarray | None:
    """Shape (frames, nodes); None if there is no path."""
    graph = task.graph
    first_in, sources, weights_in = graph.incoming
    incoming = first_in, sources, weights_in, np.exp(weights_in)
    outgoing = graph.first_arc, graph.targets, graph.weights, np.exp(graph.weights)
    scores = node_scores(task, 0, task.scorer.frames, np.arange(len(graph)))
    result = np.empty(scores.shape, np.float32)
    return result if _forward_backward(scores, graph.initial, graph.final, incoming, outgoing, result) else None
