"""Decoding and alignment for any acoustic model with three states a phone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.hmm.backends import Backend, Scorer, Task
from phonetk.hmm.graphs import STATES_PER_PHONE, Graph, PhoneGraph, phone_loop, states_of_phones

_ALIGNMENT_BEAM = 300


@dataclass(frozen=True)
class Search:
    """Scorers passed in must be scaled by `scale`.

    `labels` names each three-state unit; units may share a label. `stay` (states,) holds self-loop
    probabilities, `bigram` is as for phone_loop, and `bonus` rewards each phone entered. In decoding,
    transitions count `transition_weight` times as much as the acoustic scores.
    """

    labels: list[str]
    stay: np.ndarray
    bigram: np.ndarray
    scale: float
    bonus: float
    beam: float
    transition_weight: float

    @cached_property
    def loop(self) -> Graph:
        """Its node numbers are state numbers."""
        return phone_loop(self.bigram, self.bonus).expand(self.stay, self.scale * self.transition_weight)

    def of_phones(self, phones: np.ndarray) -> "Search":
        """A search among these units alone."""
        kept = np.append(phones, len(self.labels))  # and the utterance's edge
        bigram = self.bigram[np.ix_(kept, kept)]
        return replace(
            self,
            labels=[self.labels[phone] for phone in phones],
            stay=self.stay[states_of_phones(phones)],
            bigram=bigram - np.logaddexp.reduce(bigram, axis=1, keepdims=True),
        )

    def decode(self, scorers: Sequence[Scorer], backend: Backend) -> list[np.ndarray]:
        """Per-frame states; none for an utterance shorter than a phone."""
        paths = backend.best_paths([Task(self.loop, scorer) for scorer in scorers], self.beam)
        if any(path is None and s.frames >= STATES_PER_PHONE for path, s in zip(paths, scorers, strict=True)):
            raise PhonetkError("decoding found no path: the features hold NaN or huge values")
        return [path.nodes if path else np.zeros(0, np.int32) for path in paths]

    def posteriors(self, scorers: Sequence[Scorer], backend: Backend) -> Iterator[np.ndarray]:
        """State posteriors, shape (frames, states); zeros for an utterance shorter than a phone."""
        found = backend.posteriors([Task(self.loop, scorer) for scorer in scorers])
        for scorer, posterior in zip(scorers, found, strict=True):
            yield np.zeros((scorer.frames, len(self.stay)), np.float32) if posterior is None else posterior

    def align(
        self,
        transcripts: Sequence[PhoneGraph],
        scorers: Sequence[Scorer],
        backend: Backend,
        windows: Sequence[np.ndarray] | None = None,
        beam: float = _ALIGNMENT_BEAM,
    ) -> list[np.ndarray | None]:
        """Per-frame nodes of each expanded transcript, or None if it has too many phones for its frames.

        `beam` is in unscaled log likelihood. Windows replace it: they prune enough, and alike on every backend.
        """
        graphs = [transcript.expand(self.stay, self.scale) for transcript in transcripts]
        if windows is not None:
            graphs = [graph.limited_to(limits) for graph, limits in zip(graphs, windows, strict=True)]
        paths = backend.best_paths(list(map(Task, graphs, scorers)), beam * self.scale if windows is None else None)
        return [path.nodes if path else None for path in paths]


def states_of(transcript: PhoneGraph, nodes: np.ndarray) -> np.ndarray:
    """Each frame's state, from its node in the expanded transcript."""
    phone, position = np.divmod(nodes, STATES_PER_PHONE)
    return (STATES_PER_PHONE * transcript.phones[phone] + position).astype(np.int32)


def same_label_states(labels: Sequence[str | None]) -> np.ndarray:
    """Shape (states, units): multiplying by it sums state posteriors over the units that share a label.

    A unit may have several labels, with spaces between.
    """
    parts = [set(label.split()) if label else {""} for label in labels]
    same = np.array([[not first.isdisjoint(second) for second in parts] for first in parts], np.float32)
    return np.repeat(same, STATES_PER_PHONE, axis=0)


def frames_on_path(by_unit: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Each frame's value, out of (frames, units), for the unit that a path is in."""
    return by_unit[np.arange(len(states)), states // STATES_PER_PHONE]


def token_means(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The mean of `values` (frames,) inside each token."""
    return np.add.reduceat(values, bounds[:-1]) / np.diff(bounds)
