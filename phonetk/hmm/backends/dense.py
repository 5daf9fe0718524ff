"""The pomegranate backend: every search runs in its DenseHMM, on emissions from the shared scorer.

A dense search costs the square of its nodes for every frame, so each kind of graph is first made small.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from pomegranate.hmm import DenseHMM

from phonetk.errors import PhonetkError
from phonetk.hmm.backends import BestPath, Task, node_scores
from phonetk.hmm.backends.reshaping import (
    Dense,
    dense_graph,
    fold_into_ring,
    frames_to_end,
    is_windowed_chain,
    ring_size,
)
from phonetk.hmm.graphs import Graph

MAX_DENSE_NODES = 2000
_BATCH_CELLS = 200_000  # of (tasks, nodes, nodes): larger batches fall out of the cache
_BATCH_SCORES = 2**24
_SLIDE_ABOVE_NODES = 200
_SLIDE_NODES = 128
_SLIDE_FRAMES = 192


def _whole(graph: Graph) -> Dense:
    if len(graph) > MAX_DENSE_NODES:
        raise PhonetkError(
            f"a graph of {len(graph)} states is past pomegranate's limit of {MAX_DENSE_NODES}: use --backend native"
        )
    return dense_graph(graph, np.arange(len(graph)))


def _hmm(graph: Dense, dtype: torch.dtype) -> Any:
    """With one more state, entered by the final weights, which absorbs a batch's padding."""
    size = len(graph.initial)
    edges = np.full((size + 1, size + 1), -np.inf)
    edges[:size, :size], edges[:size, size], edges[size, size] = graph.edges, graph.final, 0
    starts, ends = np.append(graph.initial, -np.inf), np.append(np.full(size, -np.inf), 0)
    # Emissions are passed in, so the distributions only give the size. The constructor takes
    # probabilities and refuses weights above one, so the logs are set afterwards.
    hmm = DenseHMM([SimpleNamespace(d=1)] * (size + 1)).to(dtype)
    hmm.edges, hmm.starts, hmm.ends = (torch.from_numpy(part).to(dtype) for part in (edges, starts, ends))
    return hmm


def _padded(scores: Sequence[np.ndarray], dtype: torch.dtype) -> torch.Tensor:
    batch = np.full((len(scores), max(map(len, scores)) + 1, scores[0].shape[1] + 1), -np.inf, np.float32)
    for row, own in zip(batch, scores, strict=True):
        # Taking out each frame's best keeps the running scores small, and so precise.
        row[: len(own), :-1] = own - np.nan_to_num(own.max(axis=1, keepdims=True), neginf=0)
        row[len(own) :, -1] = 0
    return torch.from_numpy(batch).to(dtype)


def _viterbi(graph: Dense, scores: Sequence[np.ndarray]) -> list[BestPath | None]:
    with torch.inference_mode():
        found = _hmm(graph, torch.float32).viterbi(emissions=_padded(scores, torch.float32)).numpy()
    paths: list[BestPath | None] = []
    for row, own in zip(found, scores, strict=True):
        # viterbi() returns no score, and a path even where there is none.
        nodes = row[: len(own)].astype(np.int32)
        score = -np.inf
        if len(nodes) and nodes.max() < len(graph.initial) and not np.isnan(own).any():
            emitted = own[np.arange(len(own)), nodes].sum(dtype=np.float64)
            score = (
                graph.initial[nodes[0]] + graph.edges[nodes[:-1], nodes[1:]].sum() + graph.final[nodes[-1]] + emitted
            )
        paths.append(BestPath(nodes, float(score)) if np.isfinite(score) else None)
    return paths


def _batches(indices: Sequence[int], tasks: Sequence[Task], nodes: int) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(indices, key=lambda i: -tasks[i].scorer.frames):
        if batch and (
            len(batch) * nodes**2 > _BATCH_CELLS or len(batch) * nodes * tasks[batch[0]].scorer.frames > _BATCH_SCORES
        ):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _all_scores(task: Task) -> np.ndarray:
    return node_scores(task, 0, task.scorer.frames, np.arange(len(task.graph)))


def _sliding_viterbi(task: Task) -> BestPath | None:
    """Pruned search of a long left-to-right graph: a window at a time, keeping the start of each result."""
    graph, frames = task.graph, task.scorer.frames
    needed = frames_to_end(graph)
    pieces: list[np.ndarray] = []
    start, score = 0, 0.0
    while start < frames:
        stop = min(start + _SLIDE_FRAMES, frames)
        low = int(pieces[-1][-1]) if pieces else 0
        nodes = np.arange(low, min(low + _SLIDE_NODES, len(graph)))
        window = dense_graph(graph, nodes)
        initial = window.edges[0] if pieces else window.initial
        # Fast speech can use up the window's nodes before its frames; then fewer frames must do.
        while stop > start + 1 and needed[nodes].min() > frames - stop:
            stop = (start + stop) // 2
        final = window.final if stop == frames else np.where(needed[nodes] <= frames - stop, 0, -np.inf)
        scores = node_scores(task, start, stop, nodes)
        (path,) = _viterbi(Dense(window.edges, initial, final), [scores])
        if path is None:
            return None
        kept = path.nodes
        if stop < frames or nodes[-1] < len(graph) - 1:
            trusted = np.searchsorted(kept, 3 * _SLIDE_NODES // 4)
            kept = kept[: max(1, min(trusted, 3 * len(kept) // 4))]
        score += initial[kept[0]] + window.edges[kept[:-1], kept[1:]].sum() + scores[np.arange(len(kept)), kept].sum()
        pieces.append(kept + low)
        start += len(kept)
    score += graph.final[pieces[-1][-1]] if pieces else -np.inf
    return BestPath(np.concatenate(pieces), float(score)) if np.isfinite(score) else None


class PomegranateBackend:
    def best_paths(self, tasks: Sequence[Task], beam: float | None = None) -> list[BestPath | None]:
        paths: list[BestPath | None] = [None] * len(tasks)
        rings: dict[int, list[int]] = {}
        shared: dict[int, list[int]] = {}
        for index, task in enumerate(tasks):
            if is_windowed_chain(task.graph) and (size := ring_size(task.graph)) <= MAX_DENSE_NODES:
                rings.setdefault(size, []).append(index)
            elif beam is not None and task.graph.is_left_to_right and len(task.graph) > _SLIDE_ABOVE_NODES:
                paths[index] = _sliding_viterbi(task)
            else:
                shared.setdefault(id(task.graph), []).append(index)
        for size, indices in rings.items():
            for batch in _batches(indices, tasks, size):
                folded = [fold_into_ring(tasks[index], size) for index in batch]
                found = _viterbi(folded[0].graph, [ring.scores for ring in folded])
                for index, ring, path in zip(batch, folded, found, strict=True):
                    paths[index] = path and ring.unfold(path)
        for indices in shared.values():
            graph = tasks[indices[0]].graph
            dense = _whole(graph)
            for batch in _batches(indices, tasks, len(graph)):
                for index, path in zip(batch, _viterbi(dense, [_all_scores(tasks[i]) for i in batch]), strict=True):
                    paths[index] = path
        return paths

    def posteriors(self, tasks: Sequence[Task]) -> Iterator[np.ndarray | None]:
        for _, group in groupby(tasks, key=lambda task: id(task.graph)):
            alike = list(group)
            graph = alike[0].graph
            hmm = _hmm(_whole(graph), torch.float64)
            for first in range(0, len(alike), 8):
                yield from _posteriors(hmm, alike[first : first + 8])


def _posteriors(hmm: Any, tasks: Sequence[Task]) -> Iterator[np.ndarray | None]:
    emissions = _padded([_all_scores(task) for task in tasks], torch.float64)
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
