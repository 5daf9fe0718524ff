"""Sparse graphs in the forms that a dense search can afford."""

from typing import NamedTuple

import numpy as np

from phonetk.hmm.backends import BestPath, Task
from phonetk.hmm.graphs import Graph

_RING_STEP = 16  # few ring sizes make for large batches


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


def is_chain(graph: Graph) -> bool:
    """One node after another, each with a self-loop. Any windows only move forward."""
    arcs = np.arange(2 * len(graph) - 1)
    return (
        np.array_equal(graph.sources, arcs // 2)
        and np.array_equal(graph.targets, (arcs + 1) // 2)
        and bool(np.isfinite(graph.weights).all())
        and (graph.windows is None or bool((np.diff(graph.windows, axis=0) >= 0).all()))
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
    first, last = np.clip(chain.windows.T, 0, frames)
    first[1:], last[:-1] = np.maximum(first[1:], 1), np.minimum(last[:-1], frames - 1)
    lengths = np.maximum(last - first, 0)
    # Every pair of a node and a frame in its window.
    node = np.repeat(np.arange(len(chain)), lengths)
    frame = np.arange(len(node)) + np.repeat(first + lengths - np.cumsum(lengths), lengths)
    states, column = np.unique(chain.states, return_inverse=True)
    stay, leave = chain.weights[0::2], chain.weights[1::2]
    scores = np.full((frames, size), -np.inf)
    scores[frame, node % size] = task.scorer.scores(0, frames, states)[frame, column[node]] + stay[node]
    edges = np.where(np.eye(size) + np.roll(np.eye(size), 1, axis=1), 0, -np.inf)
    constant = chain.initial[0] + leave.sum() - stay.sum() + chain.final[-1]
    return Ring(Dense(edges, np.zeros(size), np.zeros(size)), scores, float(constant))
