"""Pruned search through forward(), which is a matrix product and far quicker than viterbi().

With all weights raised to a high power, a sum over paths is all but their maximum, and what underflows is pruned.
A batch goes a block of frames at a time, and must share one matrix of edges.
"""

from collections.abc import Sequence

import numpy as np

from phonetk.hmm.backends import BestPath, Task, node_scores
from phonetk.hmm.backends.dense.backtrace import trace_back
from phonetk.hmm.backends.dense.passes import forward_pass
from phonetk.hmm.backends.dense.reshaping import Dense

_LOG_SMALLEST_DOUBLE = 700
_BEAM_MARGIN = 1.5  # forward() prunes before it has added a frame's scores
_NEAR_TIE = 12.0  # after sharpening: more than a sum over paths gains on their maximum
_BLOCK_FRAMES = 32
_NODES_BEHIND = 24
CHAIN_WIDTH = _NODES_BEHIND + _BLOCK_FRAMES + 1


class _Trellis:
    """One task's emissions and forward scores, for all its nodes. A frame's forward scores lack a constant."""

    def __init__(self, task: Task, emissions: np.ndarray) -> None:
        self.task, self.emissions = task, emissions
        self.forward = np.full(emissions.shape, -np.inf, np.float32)
        self.first_nodes = np.zeros(len(emissions), np.int64)
        initial = task.graph.initial[: emissions.shape[1]]
        self.forward[0, : len(initial)] = initial + emissions[0, : len(initial)]

    def offer(self, start: int, block: np.ndarray) -> None:
        """Fills `block` with the forward scores just before frame `start`, and then the emissions from there on."""
        block[0] = self.forward[start - 1]
        block[1:] = self.emissions[start : start + len(block) - 1]

    def take(self, start: int, forward: np.ndarray) -> None:
        """The forward scores from `start` on."""
        self.forward[start : start + len(forward)] = forward

    def best_path(self, slack: float) -> BestPath | None:
        graph = self.task.graph
        if np.isnan(self.forward[-1]).any():
            return None
        nodes, score = trace_back(self.forward, self.emissions, self.first_nodes, graph.final, *graph.incoming, slack)
        return BestPath(nodes, score + graph.initial[nodes[0]]) if np.isfinite(score) else None


class _ChainTrellis(_Trellis):
    """For the CHAIN_WIDTH nodes around the best one.

    All chains share one unweighted chain. Each self-loop's weight is charged with the emissions, which leaves a node's
    forward score wrong by an amount that is the same for all paths to it.
    """

    def __init__(self, task: Task) -> None:
        emissions = np.full((task.scorer.frames, CHAIN_WIDTH), -np.inf, np.float32)
        emissions[0, 0] = node_scores(task, 0, 1, np.arange(1))[0, 0]
        super().__init__(task, emissions)
        self._stay = np.append(task.graph.weights[0::2], np.zeros(CHAIN_WIDTH))
        self._excess = np.cumsum(self._stay)
        self._excess[1 : len(task.graph)] -= np.cumsum(task.graph.weights[1::2])

    def offer(self, start: int, block: np.ndarray) -> None:
        before, stop, size = self.forward[start - 1], start + len(block) - 1, len(self.task.graph)
        shift = max(before.argmax() - _NODES_BEHIND, (before > -np.inf).argmax())
        first = self.first_nodes[start:stop] = self.first_nodes[start - 1] + shift
        nodes = np.arange(first, min(first + CHAIN_WIDTH, size))
        scores = node_scores(self.task, start, stop, nodes)
        spare_frames = len(self.forward) - size
        if first < stop - spare_frames:  # some nodes may leave too few frames for those after them
            scores = np.where(nodes < np.arange(start, stop)[:, None] - spare_frames, -np.inf, scores)
        self.emissions[start:stop, : len(nodes)] = scores
        columns = slice(first, first + CHAIN_WIDTH)
        block[0] = -np.inf
        block[0, : CHAIN_WIDTH - shift] = before[shift:]
        block[0] += self._excess[columns]
        np.add(self.emissions[start:stop], self._stay[columns], out=block[1:])

    def take(self, start: int, forward: np.ndarray) -> None:
        super().take(start, forward - self._excess[self.first_nodes[start] :][:CHAIN_WIDTH])


def _search(trellises: Sequence[_Trellis], edges: np.ndarray, beam: float) -> list[BestPath | None]:
    power = _LOG_SMALLEST_DOUBLE / (_BEAM_MARGIN * beam)
    forward = forward_pass(power * edges)
    for start in range(1, max(len(trellis.forward) for trellis in trellises), _BLOCK_FRAMES):
        going = [trellis for trellis in trellises if len(trellis.forward) > start]
        lengths = [min(len(trellis.forward) - start, _BLOCK_FRAMES) for trellis in going]
        block = np.zeros((1 + max(lengths), len(going), len(edges)))
        for place, (trellis, length) in enumerate(zip(going, lengths, strict=True)):
            trellis.offer(start, block[: 1 + length, place])
        block[0] -= block[0].max(axis=1, keepdims=True, initial=-1e30)
        block *= power
        sums = forward(block)
        sums /= power
        for place, (trellis, length) in enumerate(zip(going, lengths, strict=True)):
            trellis.take(start, sums[1 : 1 + length, place])
    return [trellis.best_path(_NEAR_TIE / power) for trellis in trellises]


def search_one_graph(tasks: Sequence[Task], graph: Dense, beam: float) -> list[BestPath | None]:
    """Tasks that share a graph, and have frames. None may also mean that the beam lost every path."""
    nodes = np.arange(len(graph.initial))
    trellises = [_Trellis(task, node_scores(task, 0, task.scorer.frames, nodes)) for task in tasks]
    return _search(trellises, graph.edges, beam)


def search_chains(tasks: Sequence[Task], beam: float) -> list[BestPath | None]:
    """Tasks whose graphs are chains with no windows, and that have frames."""
    edges = np.where(np.eye(CHAIN_WIDTH) + np.eye(CHAIN_WIDTH, k=1), 0, -np.inf)
    return _search(list(map(_ChainTrellis, tasks)), edges, beam)
