"""Moves a rough time to the millisecond where a burst or a phone boundary really is.

One network scores any moment. A kind of landmark is the sum of two of its outputs: for a boundary,
one for the phone that ends and one for the phone that begins.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonetk.events.contours import Contours, symmetric_edges
from phonetk.nets.network import Network, log_softmax
from phonetk.segments import FINE_RATE, Segment

EDGES = symmetric_edges(2, 4, 7, 11, 17, 26, 40, 60)
BURST = (0, 1)
_FIRST_PHONE_HEAD = 4  # stored models have two outputs before it that nothing reads
_BLOCK = 128


def head_count(phones: int) -> int:
    """The network's outputs for so many phones."""
    return _FIRST_PHONE_HEAD + 2 * phones


def boundary_heads(sequence: np.ndarray) -> np.ndarray:
    """Shape (phones - 1, 2)."""
    return _FIRST_PHONE_HEAD + np.column_stack([2 * sequence[:-1], 2 * sequence[1:] + 1])


def landmarks(tokens: Sequence[Segment], labels: Sequence[str], bursts: np.ndarray) -> np.ndarray:
    """Rows of (ms, head, head) to learn from. Bursts, which are rarer, come twice."""
    heads = boundary_heads(np.array([labels.index(token.label) for token in tokens]))
    rows = [(token.start, *pair) for token, pair in zip(tokens[1:], heads, strict=True)]
    rows += [(time, *BURST) for time in bursts] * 2
    return np.round(np.array(rows).reshape(-1, 3) * [FINE_RATE, 1, 1]).astype(np.int64)


@dataclass(frozen=True)
class Locator:
    """`burst_lead` is how many ms, on average, the corpus's burst labels come before the acoustic onset."""

    network: Network
    burst_lead: float

    def locate(
        self, contours: Contours, rough: np.ndarray, heads: np.ndarray | tuple[int, int], spread: float,
        step: int = 1, earliest: np.ndarray | None = None,
    ) -> np.ndarray:  # fmt: skip
        """The median of each landmark's posterior, in ms, under a prior `spread` ms wide around `rough`."""
        reach = int(3 * spread / step)
        offsets = step * np.arange(-reach, reach + 1)
        prior = -0.5 * (offsets / spread) ** 2
        pairs = np.broadcast_to(heads, (len(rough), 2))
        located = np.empty(len(rough))
        for first in range(0, len(rough), _BLOCK):
            block = slice(first, first + _BLOCK)
            # Frame edges fall on half milliseconds, which must round the same way all through a recording.
            places = np.floor(rough[block] + 0.501).astype(int)[:, None] + offsets
            features = contours.describe(places, EDGES)
            outputs = self.network(features.reshape(places.size, -1)).reshape(*places.shape, -1)
            scores = np.take_along_axis(outputs, pairs[block, None], axis=2).sum(axis=2) + prior
            allowed = (places >= (0 if earliest is None else earliest[block, None])) & (places < len(contours.level))
            shares = np.exp(log_softmax(np.where(allowed, scores, -1e9)))
            below = np.cumsum(shares, axis=1)
            middle = (below < 0.5).sum(axis=1, keepdims=True)
            past = np.take_along_axis((below - 0.5) / np.maximum(shares, 1e-12), middle, axis=1)
            located[block] = (np.take_along_axis(places, middle, axis=1) + step * (0.5 - past))[:, 0]
        return located
