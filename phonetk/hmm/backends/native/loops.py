"""Exact searches of a phone loop. All its nodes are alive at once, so whole rows are quicker than any pruning."""

import numpy as np
from numba import njit

from phonetk.hmm.backends import BestPath, Task
from phonetk.hmm.graphs import STATES_PER_PHONE

_LAST = STATES_PER_PHONE - 1
_LEAST_TOTAL = 1e-200  # below it, the paths that matter may have underflowed


@njit(cache=True)
def _best_entries(before: np.ndarray, between: np.ndarray, best_arc: np.ndarray, entries: np.ndarray) -> None:
    """Fills `entries` with the best score of entering each phone after the node scores `before`."""
    ends = before[_LAST::STATES_PER_PHONE]
    leader = 0
    for phone in range(len(ends)):
        if ends[phone] + best_arc[phone] > ends[leader] + best_arc[leader]:
            leader = phone
    worst = np.inf
    for target in range(len(entries)):
        entries[target] = ends[leader] + between[leader, target]
        worst = min(worst, entries[target])
    for phone in range(len(ends)):
        end, arcs = ends[phone], between[phone]
        if end + best_arc[phone] > worst:
            for target in range(len(entries)):
                offer = end + arcs[target]
                entries[target] = offer if offer > entries[target] else entries[target]


@njit(cache=True)
def _best_scores(
    scores: np.ndarray, initial: np.ndarray, stay: np.ndarray, onward: np.ndarray, between: np.ndarray
) -> np.ndarray:
    """The score of the best path to each node at each frame."""
    frames, size = scores.shape
    best, offers, entries = np.empty((frames, size)), np.empty(size), np.empty(len(between))
    best_arc = np.array([arcs.max() for arcs in between])
    best[0] = initial + scores[0]
    for frame in range(1, frames):
        before, now, emitted = best[frame - 1], best[frame], scores[frame]
        for node in range(size - 1):
            offers[node + 1] = before[node] + onward[node]
        _best_entries(before, between, best_arc, entries)
        for phone in range(len(entries)):
            offers[STATES_PER_PHONE * phone] = entries[phone]
        for node in range(size):
            staying = before[node] + stay[node]
            now[node] = (offers[node] if offers[node] > staying else staying) + emitted[node]
    return best


@njit(cache=True)
def _trace_back(best: np.ndarray, node: int, stay: np.ndarray, onward: np.ndarray, between: np.ndarray) -> np.ndarray:
    nodes = np.full(len(best), node, np.int32)
    for frame in range(len(best) - 2, -1, -1):
        before, source, score = best[frame], node, best[frame, node] + stay[node]
        if node % STATES_PER_PHONE:
            if before[node - 1] + onward[node - 1] > score:
                source = node - 1
        else:
            for phone in range(len(between)):
                offer = before[STATES_PER_PHONE * phone + _LAST] + between[phone, node // STATES_PER_PHONE]
                if offer > score:
                    source, score = STATES_PER_PHONE * phone + _LAST, offer
        nodes[frame] = node = source
    return nodes


def loop_path(task: Task) -> BestPath | None:
    """The best path through a graph that has `as_loop`."""
    graph, scorer = task
    assert graph.as_loop
    scores = scorer.scores(0, scorer.frames, graph.states)
    best = _best_scores(scores, graph.initial, *graph.as_loop)
    totals = best[-1] + graph.final
    if not np.isfinite(totals.max()):
        return None
    return BestPath(_trace_back(best, int(totals.argmax()), *graph.as_loop), float(totals.max()))


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _normalise(values: np.ndarray) -> float:
    total = 0.0
    for node in range(len(values)):
        total += values[node]
    for node in range(len(values)):
        values[node] *= 1 / total
    return total


@njit(cache=True, fastmath={"contract"})
def _spread(
    shares: np.ndarray, stay: np.ndarray, onward: np.ndarray, between: np.ndarray, entries: np.ndarray, out: np.ndarray
) -> None:
    """Fills `out` with where `shares` of probability are a frame later."""
    out[0] = shares[0] * stay[0]
    for node in range(len(shares) - 1):
        out[node + 1] = shares[node + 1] * stay[node + 1] + shares[node] * onward[node]
    entries[:] = 0
    for phone in range(len(entries)):
        end, arcs = shares[STATES_PER_PHONE * phone + _LAST], between[phone]
        for target in range(len(entries)):
            entries[target] += end * arcs[target]
    for phone in range(len(entries)):
        out[STATES_PER_PHONE * phone] += entries[phone]


@njit(cache=True)
def _forward_backward(
    likelihoods: np.ndarray, initial: np.ndarray, final: np.ndarray,
    stay: np.ndarray, onward: np.ndarray, between: np.ndarray, result: np.ndarray,
) -> bool:  # fmt: skip
    """All are probabilities, not their logs. False if they underflowed."""
    frames, size = likelihoods.shape
    forward, arriving, entries = np.empty((frames, size)), initial.copy(), np.empty(len(between))
    for frame in range(frames):
        for node in range(size):
            forward[frame, node] = arriving[node] * likelihoods[frame, node]
        if not _normalise(forward[frame]) > _LEAST_TOTAL:
            return False
        _spread(forward[frame], stay, onward, between, entries, arriving)
    # A loop run backwards is a loop too, with its nodes in the opposite order.
    mirrored = stay[::-1].copy(), onward[::-1].copy(), between.T[::-1, ::-1].copy()
    arriving, backward = final[::-1].copy(), np.empty(size)
    for frame in range(frames - 1, -1, -1):
        joint, emitted = forward[frame], likelihoods[frame]
        for node in range(size):
            joint[node] *= arriving[size - 1 - node]
            backward[size - 1 - node] = arriving[size - 1 - node] * emitted[node]
        if not _normalise(joint) > _LEAST_TOTAL:
            return False
        for node in range(size):
            result[frame, node] = joint[node]
        _normalise(backward)
        _spread(backward, *mirrored, entries, arriving)
    return True


def loop_posteriors(task: Task) -> np.ndarray | None:
    """Of a graph that has `as_loop`, shape (frames, nodes).

    None if there is no path, or only the log domain can tell.
    """
    graph, scorer = task
    assert graph.as_loop
    scores = scorer.scores(0, scorer.frames, graph.states)
    likelihoods = np.subtract(scores, scores.max(axis=1, keepdims=True, initial=-1e30), dtype=np.float64)
    np.exp(likelihoods, out=likelihoods)
    factors = [np.exp(weights) for weights in (graph.initial, graph.final, *graph.as_loop)]
    result = np.empty(scores.shape, np.float32)
    return result if _forward_backward(likelihoods, *factors, result) else None
