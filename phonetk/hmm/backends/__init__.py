"""The backend interface: HMM inference, and nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from phonetk.hmm.graphs import Graph
from phonetk.plugins import BACKENDS, find_plugin


class Scorer(Protocol):
    """The one question that a search asks of an acoustic model."""

    @property
    def frames(self) -> int:
        """How many there are to score."""
        ...

    def scores(self, start: int, stop: int, states: np.ndarray) -> np.ndarray:
        """Scaled log likelihoods as float32, shape (stop - start, len(states))."""
        ...


def columns_of(table: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Those columns; the table itself if they are all of them."""
    is_whole = len(columns) == table.shape[1] and (columns == np.arange(len(columns))).all()
    return table if is_whole else table.take(columns, axis=1)


@dataclass(frozen=True)
class TableScorer:
    """Scores already computed, shape (frames, states)."""

    table: np.ndarray
    scale: float = 1.0

    @property
    def frames(self) -> int:
        """As Scorer.frames."""
        return len(self.table)

    def scores(self, start: int, stop: int, states: np.ndarray) -> np.ndarray:
        """As Scorer.scores."""
        return columns_of(self.table[start:stop], states) * np.float32(self.scale)


class Task(NamedTuple):
    """One search."""

    graph: Graph
    scorer: Scorer


class BestPath(NamedTuple):
    """Each frame's node, and the path's total log score."""

    nodes: np.ndarray
    score: float


class Backend(Protocol):
    """Both methods answer in the order of the tasks, with None where no path has a finite score."""

    def best_paths(self, tasks: Sequence[Task], beam: float | None = None) -> list[BestPath | None]:
        """Exact without a beam. With one, a backend may prune, but finds a path whenever there is one."""
        ...

    def posteriors(self, tasks: Sequence[Task]) -> Iterator[np.ndarray | None]:
        """Node posteriors as float32, shape (frames, nodes)."""
        ...


def node_scores(task: Task, start: int, stop: int, nodes: np.ndarray) -> np.ndarray:
    """Shape (stop - start, len(nodes)), with -inf outside the nodes' windows."""
    states = np.flatnonzero(np.bincount(task.graph.states[nodes]))
    column = np.searchsorted(states, task.graph.states[nodes])
    scores = columns_of(task.scorer.scores(start, stop, states), column)
    if task.graph.windows is not None:
        frame = np.arange(start, stop)[:, None]
        first, last = task.graph.windows[nodes].T
        scores = np.where((frame < first) | (frame >= last), np.float32(-np.inf), scores)
    return scores


@cache
def load_backend(name: str) -> Backend:
    """The one registered under this name, built once in each process."""
    return find_plugin(BACKENDS, name).load()()
