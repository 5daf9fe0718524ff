"""Search graphs. A PhoneGraph joins phones; expanding it gives each three states, left to right."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phonetk.errors import PhonetkError

STATES_PER_PHONE = 3
MAX_GRAPH_NODES = 3_000_000

# A choice is the phone sequences that may fill one place in a word; an empty one skips the place.
Choice = Sequence[Sequence[int]]
Pronunciation = Sequence[Choice]


def states_of_phones(phones: np.ndarray) -> np.ndarray:
    """Each phone's states in turn, shape (STATES_PER_PHONE * phones,)."""
    return (STATES_PER_PHONE * phones[:, None] + np.arange(STATES_PER_PHONE)).ravel()


class Loop(NamedTuple):
    """A phone loop's log weights.

    `stay` (nodes,) are the self-loops, and `onward` (nodes - 1,) lead to the next node of the same phone. `between`
    (phones, phones) leads from each phone's last node to each one's first.
    """

    stay: np.ndarray
    onward: np.ndarray
    between: np.ndarray


@dataclass(frozen=True)
class Graph:
    """What a backend searches. Every node emits one frame; weights are natural logs, -inf for never.

    `states` (nodes,) names the scorer's state for each node. Arcs are sorted by source.
    `windows` (nodes, 2), if given, limits each node to the frames first <= t < last.
    """

    states: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    initial: np.ndarray
    final: np.ndarray
    windows: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.states)

    @cached_property
    def first_arc(self) -> np.ndarray:
        """Node n's arcs are first_arc[n] to first_arc[n + 1]."""
        return np.searchsorted(self.sources, np.arange(len(self) + 1))

    @cached_property
    def incoming(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`first_arc`, `sources` and `weights` with the arcs sorted by target."""
        order = np.argsort(self.targets, kind="stable")
        return np.searchsorted(self.targets[order], np.arange(len(self) + 1)), self.sources[order], self.weights[order]

    @cached_property
    def is_left_to_right(self) -> bool:
        """Whether no arc leads back to an earlier node."""
        return bool((self.targets >= self.sources).all())

    @cached_property
    def as_loop(self) -> Loop | None:
        """The graph's weights, if it is phones that may each follow any other, with no windows."""
        size, phones = len(self), len(self) // STATES_PER_PHONE
        if self.windows is not None or size % STATES_PER_PHONE or len(self.sources) != 2 * size - phones + phones**2:
            return None
        edges = np.full((size, size), -np.inf)
        edges[self.sources, self.targets] = self.weights
        onward = edges.diagonal(1).copy()
        onward[STATES_PER_PHONE - 1 :: STATES_PER_PHONE] = -np.inf
        between = edges[STATES_PER_PHONE - 1 :: STATES_PER_PHONE, ::STATES_PER_PHONE]
        loop = Loop(edges.diagonal().copy(), onward, between.copy())
        holds_every_arc = sum(np.isfinite(part).sum() for part in loop) == np.isfinite(self.weights).sum()
        return loop if holds_every_arc else None

    def limited_to(self, windows: np.ndarray) -> "Graph":
        """The same graph with these windows."""
        return replace(self, windows=windows)


@dataclass(frozen=True)
class PhoneGraph:
    """Nodes are phones; `words` holds each one's place in the transcript, or -1."""

    phones: np.ndarray
    words: np.ndarray
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    initial: np.ndarray
    final: np.ndarray

    def expand(self, stay: np.ndarray, scale: float) -> Graph:
        """Phone node n becomes nodes 3n to 3n + 2. `scale` is the acoustic scale, which transitions share."""
        states = states_of_phones(self.phones)
        if len(states) > MAX_GRAPH_NODES:
            raise PhonetkError(f"a graph of {len(states)} states is past the limit of {MAX_GRAPH_NODES}")
        nodes = np.arange(len(states))
        leave = scale * np.log1p(-stay[states])
        inner = nodes.reshape(-1, STATES_PER_PHONE)[:, :-1].ravel()
        last = nodes[STATES_PER_PHONE - 1 :: STATES_PER_PHONE]
        sources = np.concatenate([nodes, inner, last[self.sources]])
        targets = np.concatenate([nodes, inner + 1, STATES_PER_PHONE * self.targets])
        weights = np.concatenate([scale * np.log(stay[states]), leave[inner], leave[last[self.sources]] + self.weights])
        initial, final = np.full((2, len(nodes)), -np.inf)
        initial[::STATES_PER_PHONE] = self.initial
        final[last] = self.final + leave[last]
        order = np.argsort(sources, kind="stable")
        return Graph(states, sources[order], targets[order], weights[order], initial, final)


def phone_loop(bigram: np.ndarray, bonus: float = 0.0) -> PhoneGraph:
    """`bigram` holds log P(column | row), with the utterance's edge as the last row and column."""
    count = len(bigram) - 1
    sources, targets = np.divmod(np.arange(count * count), count)
    weights = bigram[:-1, :-1].ravel() + bonus
    return PhoneGraph(np.arange(count), np.full(count, -1), sources, targets, weights, bigram[-1, :-1], bigram[:-1, -1])


def free_bigram(phones: int) -> np.ndarray:
    """Equal log probabilities, shape (phones + 1, phones + 1)."""
    return np.full((phones + 1, phones + 1), -np.log(phones))


def count_bigrams(sequence: np.ndarray, phones: int) -> np.ndarray:
    """Shape (phones + 1, phones + 1), with the utterance's edge as the last row and column."""
    padded = np.concatenate([[phones], sequence, [phones]]).astype(np.int64)
    return np.bincount(padded[:-1] * (phones + 1) + padded[1:], minlength=(phones + 1) ** 2).reshape(phones + 1, -1)


def estimate_bigram(counts: np.ndarray, discount: float = 0.8) -> np.ndarray:
    """Interpolated Kneser-Ney log probabilities."""
    continuation = (counts > 0).sum(axis=0) + 0.1
    kept = np.maximum(counts - discount, 0)
    totals = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return np.log((kept + (totals - kept.sum(axis=1, keepdims=True)) * continuation / continuation.sum()) / totals)


def phone_chain(phones: np.ndarray) -> PhoneGraph:
    """Exactly these phones, in order."""
    count = len(phones)
    initial, final = np.full((2, count), -np.inf)
    initial[0] = final[-1] = 0
    order = np.arange(count)
    return PhoneGraph(phones.astype(np.int64), order, order[:-1], order[1:], np.zeros(count - 1), initial, final)


START = -1  # in place of a node: the path begins here
NO_WORD = -1


class GraphBuilder:
    """Adds nodes from left to right. `ends` are the nodes, or START, that what is added may follow."""

    def __init__(self) -> None:
        self._phones: list[int] = []
        self._words: list[int] = []
        self._arcs: list[tuple[int, int, float]] = []

    def join(self, ends: Iterable[int], node: int, weight: float = 0.0) -> None:
        """Arcs to a node that is already there."""
        self._arcs.extend((end, node, weight) for end in ends)

    def add(self, ends: list[int], sequence: Sequence[int], word: int = NO_WORD, weight: float = 0.0) -> list[int]:
        """Some phones in a row. Returns the new ends."""
        for phone in sequence:
            self.join(ends, len(self._phones), weight)
            ends, weight = [len(self._phones)], 0.0
            self._phones.append(phone)
            self._words.append(word)
        return ends

    def add_word(self, ends: list[int], pronunciations: Sequence[Pronunciation], word: int) -> list[int]:
        """By any of its pronunciations, and with at least one phone. Returns the new ends."""
        reached: set[int] = set()
        for pronunciation in pronunciations:
            current = ends
            for choice in pronunciation:
                current = sorted({end for option in choice for end in self.add(current, option, word)})
            reached.update(end for end in current if end not in ends)
        return sorted(reached)

    def finished(self, final_weights: Mapping[int, float]) -> PhoneGraph:
        """The graph, whose paths may end at these nodes."""
        sources, targets, weights = (np.array(column) for column in zip(*self._arcs, strict=True))
        initial, final = np.full((2, len(self._phones)), -np.inf)
        inside = sources != START
        initial[targets[~inside]] = weights[~inside]
        final[list(final_weights)] = list(final_weights.values())
        return PhoneGraph(
            np.array(self._phones),
            np.array(self._words),
            sources[inside],
            targets[inside],
            weights[inside],
            initial,
            final,
        )


def word_graph(words: Sequence[Sequence[Pronunciation]], pause: int, pause_probability: float = 0.2) -> PhoneGraph:
    """Each word by any of its pronunciations, with an optional pause between words and at both ends."""
    builder = GraphBuilder()
    ends = [START, *builder.add([START], [pause])]
    for word, pronunciations in enumerate(words):
        ends = builder.add_word(ends, pronunciations, word)
        ends += builder.add(ends, [pause], weight=0.0 if word == len(words) - 1 else np.log(pause_probability))
    return builder.finished(dict.fromkeys(ends, 0.0))
