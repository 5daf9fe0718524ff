"""The calls into pomegranate's DenseHMM, on batches of scores in shape (frames, nodes)."""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from phonetk.hmm.backends import BestPath
from phonetk.hmm.backends.dense.importing import DenseHMM
from phonetk.hmm.backends.dense.reshaping import Dense


def _with_weights(edges: np.ndarray, starts: np.ndarray, ends: np.ndarray, dtype: torch.dtype) -> Any:
    # Emissions are passed in, so the distributions only give the size. The constructor takes
    # probabilities and refuses weights above one, so the logs are set afterwards.
    hmm = DenseHMM([SimpleNamespace(d=1)] * edges.shape[-1]).to(dtype)
    hmm.edges, hmm.starts, hmm.ends = (torch.from_numpy(part).to(dtype) for part in (edges, starts, ends))
    return hmm


def _hmm(graphs: Sequence[Dense], dtype: torch.dtype) -> Any:
    """With one more state, entered by the final weights, which absorbs a batch's padding.

    Several graphs, one for each sequence of a batch, work in viterbi() alone, which broadcasts them.
    """
    size = max(len(graph.initial) for graph in graphs) + 1
    edges = np.full((len(graphs), size, size), -np.inf)
    starts, ends = np.full((2, len(graphs), size), -np.inf)
    for number, graph in enumerate(graphs):
        used = slice(len(graph.initial))
        edges[number, used, used], edges[number, used, -1], starts[number, used] = (
            graph.edges,
            graph.final,
            graph.initial,
        )
    edges[:, -1, -1] = ends[:, -1] = 0
    if len(graphs) == 1:
        return _with_weights(edges[0], starts[0], ends[0], dtype)
    return _with_weights(edges, starts, ends, dtype)


def _padded(scores: Sequence[np.ndarray]) -> torch.Tensor:
    frames, nodes = np.max([table.shape for table in scores], axis=0)
    batch = np.full((len(scores), frames + 1, nodes + 1), -np.inf, scores[0].dtype)
    for row, table in zip(batch, scores, strict=True):
        # Taking out each frame's best keeps the running scores small, and so precise.
        row[: len(table), : table.shape[1]] = table - table.max(axis=1, keepdims=True, initial=-1e30)
        row[len(table) :, -1] = 0
    return torch.from_numpy(batch)


def _checked(padded: np.ndarray, scores: np.ndarray, graph: Dense) -> BestPath | None:
    """viterbi() returns no score, and a path even where there is none."""
    nodes = padded[: len(scores)].astype(np.int32)
    if not len(nodes) or nodes.max() >= len(graph.initial) or np.isnan(scores).any():
        return None
    score = graph.score(nodes, scores) + graph.final[nodes[-1]]
    return BestPath(nodes, float(score)) if np.isfinite(score) else None


def viterbi(graphs: Sequence[Dense], scores: Sequence[np.ndarray]) -> list[BestPath | None]:
    """With one graph for all or one for each, and in the precision of the scores."""
    emissions = _padded(scores)
    with torch.inference_mode():
        found = _hmm(graphs, emissions.dtype).viterbi(emissions=emissions).numpy()
    return [_checked(row, table, graph) for row, table, graph in zip(found, scores, cycle(graphs))]


def forward_pass(edges: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from emissions to forward scores, both float64 (frames, sequences, nodes). Paths start anywhere."""
    hmm = _with_weights(edges, np.zeros(len(edges)), np.zeros(len(edges)), torch.float64)

    @torch.inference_mode()
    def forward(emissions: np.ndarray) -> np.ndarray:
        return hmm.forward(emissions=torch.from_numpy(emissions).transpose(0, 1)).transpose(0, 1).numpy()

    return forward


def forward_backward(graph: Dense, scores: Sequence[np.ndarray]) -> Iterator[np.ndarray | None]:
    """Node posteriors; None where there is no path or the passes underflowed."""
    hmm, emissions = _hmm([graph], torch.float64), _padded(scores).double()
    with torch.inference_mode():
        # DenseHMM.forward_backward() also counts transitions, which costs four times as much.
        joint = hmm.forward(emissions=emissions) + hmm.backward(emissions=emissions)
        totals = torch.logsumexp(joint, dim=2, keepdim=True)
        posteriors = (joint - totals).exp().float().numpy()
    for table, total, posterior in zip(scores, totals.numpy(), posteriors, strict=True):
        # Every frame must give the same total.
        yield posterior[: len(table), :-1] if np.isfinite(total).all() and np.ptp(total) < 1e-5 else None
