"""The pomegranate backend: every search runs in its DenseHMM, on emissions from the shared scorer.

A dense search costs the square of its nodes for every frame, so each kind of graph is first made small.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.hmm.backends import BestPath, Task, node_scores
from phonetk.hmm.backends.dense.passes import forward_backward, viterbi
from phonetk.hmm.backends.dense.reshaping import Dense, fold_into_ring, is_chain, ring_size
from phonetk.hmm.backends.dense.sharpened import CHAIN_WIDTH, search_chains, search_one_graph
from phonetk.hmm.backends.dense.sliding import SlidingSearch
from phonetk.hmm.graphs import Graph

MAX_DENSE_NODES = 2000
_BATCH_CELLS = 200_000  # of (tasks, nodes, nodes): larger batches fall out of the cache
_BATCH_SCORES = 2**23
_SLIDING_TASKS = 64
_POSTERIOR_TASKS = 8

# Answers under each task's place in the sequence.
_Method = Callable[[Sequence[Task]], dict[int, BestPath | None]]


def _whole(graph: Graph) -> Dense:
    if len(graph) > MAX_DENSE_NODES:
        raise PhonetkError(
            f"a graph of {len(graph)} states is past pomegranate's limit of {MAX_DENSE_NODES}: use --backend native"
        )
    return Dense.of(graph, np.arange(len(graph)))


def _batches(shapes: Mapping[int, tuple[int, ...]], pads: bool = True) -> Iterator[list[int]]:
    """Groups of keys, from each one's (frames, nodes), that are small and, for a search that `pads`, alike in size."""
    batch: list[int] = []
    longest = widest = 0
    for key in sorted(shapes, key=shapes.__getitem__, reverse=True):
        frames, nodes = shapes[key]
        widest = max(widest, nodes)
        wasteful = len(batch) * widest**2 > _BATCH_CELLS or 2 * frames < longest
        if batch and (len(batch) * widest * longest > _BATCH_SCORES or (pads and wasteful)):
            yield batch
            batch = []
        if not batch:
            longest, widest = frames, nodes
        batch.append(key)
    if batch:
        yield batch


def _all_scores(task: Task) -> np.ndarray:
    return node_scores(task, 0, task.scorer.frames, np.arange(len(task.graph)))


def _on_rings(tasks: Sequence[Task], size: int) -> dict[int, BestPath | None]:
    paths: dict[int, BestPath | None] = {}
    for batch in _batches({place: (task.scorer.frames, size) for place, task in enumerate(tasks)}):
        rings = [fold_into_ring(tasks[place], size) for place in batch]
        found = viterbi([rings[0].graph], [ring.scores for ring in rings])
        paths |= {place: path and ring.unfold(path) for place, ring, path in zip(batch, rings, found, strict=True)}
    return paths


def _sharpened(
    tasks: Sequence[Task], search: Callable[[Sequence[Task]], list[BestPath | None]], width: int
) -> dict[int, BestPath | None]:
    paths: dict[int, BestPath | None] = {}
    shapes = {place: (task.scorer.frames, width) for place, task in enumerate(tasks) if task.scorer.frames}
    for batch in _batches(shapes, pads=False):
        paths.update(zip(batch, search([tasks[place] for place in batch]), strict=True))
    return paths


def _on_one_graph(tasks: Sequence[Task], beam: float | None) -> dict[int, BestPath | None]:
    paths: dict[int, BestPath | None] = {}
    graph = _whole(tasks[0].graph)
    shapes = {place: (task.scorer.frames, len(task.graph)) for place, task in enumerate(tasks)}
    if beam is not None:
        paths = _sharpened(tasks, partial(search_one_graph, graph=graph, beam=beam), len(graph.initial))
    for batch in _batches({place: shape for place, shape in shapes.items() if not paths.get(place)}):
        paths.update(zip(batch, viterbi([graph], [_all_scores(tasks[place]) for place in batch]), strict=True))
    return paths


def _by_sliding(tasks: Sequence[Task]) -> dict[int, BestPath | None]:
    searches = [SlidingSearch(task, MAX_DENSE_NODES) for task in tasks]
    while going := [search for search in searches if search.searching][:_SLIDING_TASKS]:
        graphs, scores = zip(*(search.window() for search in going), strict=True)
        for batch in _batches({place: table.shape for place, table in enumerate(scores)}):
            found = viterbi([graphs[place] for place in batch], [scores[place] for place in batch])
            for place, path in zip(batch, found, strict=True):
                going[place].settle(path)
    return {place: search.result for place, search in enumerate(searches)}


def _method_for(graph: Graph, beam: float | None) -> tuple[Hashable, _Method]:
    """Tasks with the same key can be searched together."""
    if beam is not None and graph.windows is None and is_chain(graph):
        return "chain", partial(_sharpened, search=partial(search_chains, beam=beam), width=CHAIN_WIDTH)
    if graph.windows is not None and is_chain(graph) and (size := ring_size(graph)) <= MAX_DENSE_NODES:
        return ("ring", size), partial(_on_rings, size=size)
    if beam is not None and graph.is_left_to_right and graph.windows is None:
        return "sliding", _by_sliding
    return id(graph), partial(_on_one_graph, beam=beam)


class PomegranateBackend:
    """A Backend that searches alike tasks in batches."""

    def best_paths(self, tasks: Sequence[Task], beam: float | None = None) -> list[BestPath | None]:
        """As Backend.best_paths."""
        groups: dict[Hashable, tuple[_Method, list[int]]] = {}
        for index, task in enumerate(tasks):
            kind, method = _method_for(task.graph, beam)
            groups.setdefault(kind, (method, []))[1].append(index)
        paths: list[BestPath | None] = [None] * len(tasks)
        for method, indices in groups.values():
            for place, path in method([tasks[index] for index in indices]).items():
                paths[indices[place]] = path
        return paths

    def posteriors(self, tasks: Sequence[Task]) -> Iterator[np.ndarray | None]:
        """As Backend.posteriors; an underflow is an error."""
        for _, group in groupby(tasks, key=lambda task: id(task.graph)):
            alike = list(group)
            graph = _whole(alike[0].graph)
            for first in range(0, len(alike), _POSTERIOR_TASKS):
                batch = alike[first : first + _POSTERIOR_TASKS]
                for task, posterior in zip(batch, forward_backward(graph, list(map(_all_scores, batch))), strict=True):
                    if posterior is None and self.best_paths([task])[0]:
                        raise PhonetkError("pomegranate's forward-backward pass underflowed: use --backend native")
                    yield posterior
