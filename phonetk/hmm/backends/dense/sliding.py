"""Pruned search of a long left-to-right graph as a series of small dense ones."""

import numpy as np

from phonetk.hmm.backends import BestPath, Task, node_scores
from phonetk.hmm.backends.dense.reshaping import Dense
from phonetk.hmm.graphs import Graph

_DEPTH = 72  # arcs from the last settled node
_NEW_FRAMES = 96
_UNSETTLED_NODES = 21
_MOST_UNSETTLED_FRAMES = 300


def _frames_to_end(graph: Graph) -> np.ndarray:
    """The fewest further frames from each node to a final one."""
    needed = np.where(graph.final > -np.inf, 0, np.inf).tolist()
    for source, target in zip(graph.sources[::-1].tolist(), graph.targets[::-1].tolist(), strict=True):
        needed[source] = min(needed[source], needed[target] + 1)
    return np.array(needed)


class SlidingSearch:
    """While `searching`, find the best path through `window()` and give it to `settle`. Then read `result`.

    A window holds the nodes just ahead of the settled path. The last few phones of its best path stay
    unsettled, because later frames may change them.
    """

    def __init__(self, task: Task, most_nodes: int) -> None:
        self._task, self._most_nodes = task, most_nodes
        self._needed = _frames_to_end(task.graph)
        self._first_arc, self._targets = task.graph.first_arc.tolist(), task.graph.targets.tolist()
        self._pieces: list[np.ndarray] = []
        self._start, self._stop, self._score = 0, 3 * _NEW_FRAMES // 2, 0.0
        self.searching = bool((self._needed[task.graph.initial > -np.inf] < task.scorer.frames).any())
        self.result: BestPath | None = None

    def _nodes_ahead(self) -> tuple[np.ndarray, np.ndarray, bool]:
        """Sorted nodes, how many arcs ahead each is, and whether they are all that is left."""
        graph, first_arc = self._task.graph, self._first_arc
        queue = self._pieces[-1][-1:].tolist() if self._pieces else np.flatnonzero(graph.initial > -np.inf).tolist()
        depths, complete = dict.fromkeys(queue, 0), True
        for node in queue:
            if depths[node] == _DEPTH or len(queue) >= self._most_nodes:
                complete = False
                break
            for target in self._targets[first_arc[node] : first_arc[node + 1]]:
                if target not in depths:
                    depths[target] = depths[node] + 1
                    queue.append(target)
        queue.sort()
        return np.array(queue), np.array([depths[node] for node in queue]), complete

    def window(self) -> tuple[Dense, np.ndarray]:
        """A graph, and its scores in shape (frames, nodes)."""
        graph, frames = self._task.graph, self._task.scorer.frames
        self._nodes, self._depths, self._complete = self._nodes_ahead()
        nodes, needed = self._nodes, self._needed[self._nodes]
        # The phones beyond the window must be left their frames.
        self._stop = frames if self._complete else min(self._stop, frames - int(needed.min()))
        part = Dense.of(graph, nodes)
        self._window = Dense(
            part.edges,
            part.edges[0] if self._pieces else part.initial,
            part.final if self._stop == frames else np.where(needed <= frames - self._stop, 0, -np.inf),
        )
        self._scores = node_scores(self._task, self._start, self._stop, nodes)
        return self._window, self._scores

    def settle(self, path: BestPath | None) -> None:
        """Takes the best path through the last window, and moves the window on."""
        if path is None:
            self.searching = False
            return
        kept = path.nodes
        if not self._complete:
            entered = np.flatnonzero(np.diff(kept, prepend=-1))
            kept = kept[: max(entered[-_UNSETTLED_NODES:][0], len(kept) - _MOST_UNSETTLED_FRAMES, 1)]
            # Speech fast enough to use up the window's nodes needs more of them before it gets more frames.
            starved = self._depths[path.nodes[-1]] > self._depths.max() - _UNSETTLED_NODES // 2
            self._stop += 1 if starved else _NEW_FRAMES
        self._score += self._window.score(kept, self._scores)
        self._pieces.append(self._nodes[kept].astype(np.int32))
        self._start += len(kept)
        if self._start == self._task.scorer.frames:
            nodes = np.concatenate(self._pieces)
            self.searching, self.result = False, BestPath(nodes, self._score + self._task.graph.final[nodes[-1]])
