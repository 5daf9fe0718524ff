"""The pomegranate backend: every search runs in its DenseHMM, on emissions from the shared scorer.

A dense search costs the square of its nodes for every frame, so each kind of graph is first made small.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle, groupby
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from pomegranate.hmm import DenseHMM

from phonetk.errors import PhonetkError
from phonetk.hmm.backends import BestPath, Task, node_scores
from phonetk.hmm.backends.backtrace import trace_back
from phonetk.hmm.backends.reshaping import Dense, fold_into_ring, is_windowed_chain, ring_size
from phonetk.hmm.backends.sliding import SlidingSearch
from phonetk.hmm.graphs import Graph

MAX_DENSE_NODES = 2000
_BATCH_CELLS = 200_000  # of (tasks, nodes, nodes): larger batches fall out of the cache
_BATCH_SCORES = 2**23
_SLIDING_TASKS = 64
_LOG_SMALLEST_DOUBLE = 700
_NEAR_TIE = 12.0  # after sharpening: more than a sum over paths can gain on their maximum
_BEAM_MARGIN = 1.5  # forward() prunes before it has added a frame's scores

# Answers under each task's place in the sequence.
_Method = Callable[[Sequence[Task]], dict[int, BestPath | None]]


def _whole(graph: Graph) -> Dense:
    if len(graph) > MAX_DENSE_NODES:
        raise PhonetkError(
            f"a graph of {len(graph)} states is past pomegranate's limit of {MAX_DENSE_NODES}: use --backend native"
        )
    return Dense.of(graph, np.arange(len(graph)))


def _hmm(graphs: Sequence[Dense], dtype: torch.dtype) -> Any:
    """With one more state, entered by the final weights, which absorbs a batch's padding.

    Several graphs, one for each sequence of a batch, work in viterbi() alone, which broadcasts them.
    """
    size = max(len(graph.initial) for graph in graphs) + 1
    edges = np.full((len(graphs), size, size), -np.inf)
    starts, ends = np.full((2, len(graphs), size), -np.inf)
    for number, graph in enumerate(graphs):
        own = slice(len(graph.initial))
        edges[number, own, own], edges[number, own, -1], starts[number, own] = graph.edges, graph.final, graph.initial
    edges[:, -1, -1] = ends[:, -1] = 0
    # Emissions are passed in, so the distributions only give the size. The constructor takes
    # probabilities and refuses weights above one, so the logs are set afterwards.
    hmm = DenseHMM([SimpleNamespace(d=1)] * size).to(dtype)
    hmm.edges, hmm.starts, hmm.ends = (torch.from_numpy(part).to(dtype).squeeze(0) for part in (edges, starts, ends))
    return hmm


def _padded(scores: Sequence[np.ndarray]) -> torch.Tensor:
    frames, nodes = np.max([own.shape for own in scores], axis=0)
    batch = np.full((len(scores), frames + 1, nodes + 1), -np.inf, scores[0].dtype)
    for row, own in zip(batch, scores, strict=True):
        # Taking out each frame's best keeps the running scores small, and so precise.
        row[: len(own), : own.shape[1]] = own - own.max(axis=1, keepdims=True, initial=-1e30)
        row[len(own) :, -1] = 0
    return torch.from_numpy(batch)


def _checked(padded: np.ndarray, scores: np.ndarray, graph: Dense) -> BestPath | None:
    """viterbi() returns no score, and a path even where there is none."""
    nodes = padded[: len(scores)].astype(np.int32)
    if not len(nodes) or nodes.max() >= len(graph.initial) or np.isnan(scores).any():
        return None
    score = graph.score(nodes, scores) + graph.final[nodes[-1]]
    return BestPath(nodes, float(score)) if np.isfinite(score) else None


def _viterbi(graphs: Sequence[Dense], scores: Sequence[np.ndarray]) -> list[BestPath | None]:
    """With one graph for all or one for each, and in the precision of the scores."""
    emissions = _padded(scores)
    with torch.inference_mode():
        found = _hmm(graphs, emissions.dtype).viterbi(emissions=emissions).numpy()
    return [_checked(row, own, graph) for row, own, graph in zip(found, scores, cycle(graphs))]


def _sharpened_forward(graph: Dense, scores: Sequence[np.ndarray], beam: float) -> list[BestPath | None]:
    """Traces back through forward(), which is a matrix product and far quicker than viterbi().

    With all weights raised to a high power, a sum over paths is all but their maximum, and what underflows is pruned.
    """
    power = _LOG_SMALLEST_DOUBLE / (_BEAM_MARGIN * beam)
    hmm = _hmm([Dense(*(power * part for part in graph))], torch.float64)
    emissions, into = _padded(scores).double().mul_(power), np.ascontiguousarray(hmm.edges.numpy().T)
    with torch.inference_mode():
        forward = hmm.forward(emissions=emissions).numpy()
    return [
        _checked(trace_back(sums, padded, into, _NEAR_TIE), own, graph) if np.isfinite(sums[-1, -1]) else None
        for sums, padded, own in zip(forward, emissions.numpy(), scores, strict=True)
    ]


def _batches(shapes: Mapping[int, tuple[int, ...]], most_cells: float = _BATCH_CELLS) -> Iterator[list[int]]:
    """Groups of keys, from each one's (frames, nodes), that are small and waste little on padding."""
    batch: list[int] = []
    longest = widest = 0
    for key in sorted(shapes, key=shapes.__getitem__, reverse=True):
        frames, nodes = shapes[key]
        widest = max(widest, nodes)
        full = len(batch) * widest**2 > most_cells or len(batch) * widest * longest > _BATCH_SCORES
        if batch and (full or 2 * frames < longest):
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
        found = _viterbi([rings[0].graph], [ring.scores for ring in rings])
        paths |= {place: path and ring.unfold(path) for place, ring, path in zip(batch, rings, found, strict=True)}
    return paths


def _on_one_graph(tasks: Sequence[Task], beam: float | None) -> dict[int, BestPath | None]:
    paths: dict[int, BestPath | None] = {}
    graph = _whole(tasks[0].graph)
    shapes = {place: (task.scorer.frames, len(task.graph)) for place, task in enumerate(tasks)}
    if beam is not None:
        for batch in _batches(shapes, np.inf):
            found = _sharpened_forward(graph, [_all_scores(tasks[place]) for place in batch], beam)
            paths.update(zip(batch, found, strict=True))
    for batch in _batches({place: shape for place, shape in shapes.items() if not paths.get(place)}):
        paths |= zip(batch, _viterbi([graph], [_all_scores(tasks[place]) for place in batch]), strict=True)
    return paths


def _by_sliding(tasks: Sequence[Task]) -> dict[int, BestPath | None]:
    searches = [SlidingSearch(task, MAX_DENSE_NODES) for task in tasks]
    while going := [search for search in searches if search.searching][:_SLIDING_TASKS]:
        graphs, scores = zip(*(search.window() for search in going), strict=True)
        for batch in _batches({place: own.shape for place, own in enumerate(scores)}):
            found = _viterbi([graphs[place] for place in batch], [scores[place] for place in batch])
            for place, path in zip(batch, found, strict=True):
                going[place].settle(path)
    return {place: search.result for place, search in enumerate(searches)}


def _method_for(graph: Graph, beam: float | None) -> tuple[Hashable, _Method]:
    """Tasks with the same key can be searched together."""
    if is_windowed_chain(graph) and (size := ring_size(graph)) <= MAX_DENSE_NODES:
        return ("ring", size), partial(_on_rings, size=size)
    if beam is not None and graph.is_left_to_right and graph.windows is None:
        return "sliding", _by_sliding
    return id(graph), partial(_on_one_graph, beam=beam)


class PomegranateBackend:
    def best_paths(self, tasks: Sequence[Task], beam: float | None = None) -> list[BestPath | None]:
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
        for _, group in groupby(tasks, key=lambda task: id(task.graph)):
            alike = list(group)
            graph = alike[0].graph
            hmm = _hmm([_whole(graph)], torch.float64)
            for first in range(0, len(alike), 8):
                yield from _posteriors(hmm, alike[first : first + 8])


def _posteriors(hmm: Any, tasks: Sequence[Task]) -> Iterator[np.ndarray | None]:
    emissions = _padded([_all_scores(task) for task in tasks]).double()
    with torch.inference_mode():
        # forward_backward() also counts transitions, which costs four times as much.
        joint = hmm.forward(emissions=emissions) + hmm.backward(emissions=emissions)
        totals = torch.logsumexp(joint, dim=2, keepdim=True)
        posteriors = (joint - totals).exp().float().numpy()
    for task, total, posterior in zip(tasks, totals.numpy(), posteriors, strict=True):
        # Every frame must give the same total. If not, there is no path or the passes underflowed.
        if np.isfinite(total).all() and np.ptp(total) < 1e-5:
            yield posterior[: task.scorer.frames, :-1]
        elif PomegranateBackend().best_paths([task])[0] is None:
            yield None
        else:
            raise PhonetkError("pomegranate's forward-backward pass underflowed: use --backend native")
