"""Sparse graphs in the forms that a dense search can afford."""

from typing import NamedTuple

import numpy as np

from phonetk.hmm.backends import BestPath, Task, node_scores
from phonetk.hmm.graphs import Graph

_RING_STEP = 16  # few ring sizes make for large batches
_BLOCK_FRAMES = 64


class Dense(NamedTuple):
    """Log weights: edges (nodes, nodes), initial (nodes,), final (nodes,)."""

    edges: np.ndarray
    initial: np.ndarray
    final: np.ndarray

    @staticmethod
    def of(graph: Graph, nodes: np.ndarray) -> "Dense":
        """The part of a graph on some of its nodes, which are sorted."""
        arcs = slice(graph.first_arc[nodes[0]], graph.first_arc[nodes[-1] + 1])
        ends = np.array([graph.sources[arcs], graph.targets[arcs]])
        places = np.searchsorted(nodes, ends)
        inside = (nodes.take(places, mode="clip") == ends).all(axis=0)
        edges = np.full((len(nodes), len(nodes)), -np.inf)
        edges[tuple(places[:, inside])] = graph.weights[arcs][inside]
        return Dense(edges, graph.initial[nodes], graph.final[nodes])

    def score(self, path: np.ndarray, scores: np.ndarray) -> float:
        """Of a path through the first frames of `scores`, without its final weight."""
        emitted = scores[np.arange(len(path)), path].sum(dtype=np.float64)
        return float(self.initial[path[0]] + self.edges[path[:-1], path[1:]].sum() + emitted)


def is_windowed_chain(graph: Graph) -> bool:
    """One node after another, each with a self-loop, and windows that only move forward."""
    arcs = np.arange(2 * len(graph) - 1)
    return (
        graph.windows is not None
        and np.array_equal(graph.sources, arcs // 2)
        and np.array_equal(graph.targets, (arcs + 1) // 2)
        and bool((np.diff(graph.windows, axis=0) >= 0).all())
        and not np.isfinite(graph.initial[1:]).any()
        and not np.isfinite(graph.final[:-1]).any()
    )


def ring_size(graph: Graph) -> int:
    """More than the number of nodes that are open at a frame or the next."""
    assert graph.windows is not None
    first, last = graph.windows.T
    widest = (np.searchsorted(first, last, "right") - np.arange(len(graph))).max()
    return int(widest // _RING_STEP + 1) * _RING_STEP


class Ring(NamedTuple):
    """A windowed chain with node n in slot n % size.

    Nodes that share a slot are never open together, so the ring has exactly the chain's paths. Each
    self-loop's weight is charged with the emissions; what then remains is the same for every path.
    All chains therefore share one unweighted ring, and can be searched in a batch.
    """

    graph: Dense
    scores: np.ndarray
    constant: float

    def unfold(self, path: BestPath) -> BestPath | None:
        """A path round the ring as a path along the chain."""
        nodes = np.cumsum(np.diff(path.nodes, prepend=0) != 0, dtype=np.int32)
        return BestPath(nodes, path.score + self.constant) if np.isfinite(self.constant) else None


def fold_into_ring(task: Task, size: int) -> Ring:
    """A windowed chain as a ring of `size` nodes, which its nodes take turns to use."""
    chain, frames = task.graph, task.scorer.frames
    assert chain.windows is not None
    windows = chain.windows.copy()
    windows[1:, 0] = np.maximum(windows[1:, 0], 1)
    windows[:-1, 1] = np.minimum(windows[:-1, 1], frames - 1)
    pinned = Task(chain.limited_to(windows), task.scorer)
    stay, leave = chain.weights[0::2], chain.weights[1::2]
    scores = np.full((frames, size), -np.inf)
    for start in range(0, frames, _BLOCK_FRAMES):
        stop = min(start + _BLOCK_FRAMES, frames)
        nodes = np.arange(np.searchsorted(windows[:, 1], start, "right"), np.searchsorted(windows[:, 0], stop))
        block = node_scores(pinned, start, stop, nodes) + stay[nodes]
        for lap in range(0, len(nodes), size):
            slots = nodes[lap : lap + size] % size
            scores[start:stop, slots] = np.maximum(scores[start:stop, slots], block[:, lap : lap + size])
    edges = np.where(np.eye(size) + np.roll(np.eye(size), 1, axis=1), 0, -np.inf)
    constant = chain.initial[0] + leave.sum() - stay.sum() + chain.final[-1]
    return Ring(Dense(edges, np.zeros(size), np.zeros(size)), scores, float(constant))
