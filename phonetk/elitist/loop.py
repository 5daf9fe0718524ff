"""The elitist loop: train, decode the training set, demote what was not recognised, and train again.

The rule for one utterance is in relabel.py. Stage 3 supplies the corpus, spread over jobs and files.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from phonetk.elitist.units import Units
from phonetk.hmm.gmm_hmm import GmmHmm

GROUPS = ("all", "targets")


class LabelledCorpus(Protocol):
    """Training speech whose tokens are each elite or demoted. At first all are elite.

    Member 0 of the models trains on all of it, and is the one that is kept. With the jackknife there are more:
    member k never trains on part k, and judges it.
    """

    def train(self, model: GmmHmm, member: int, iteration: int) -> GmmHmm:
        """The model retrained on the labels as they stand."""
        ...

    def relabel(self, members: Sequence[GmmHmm], iteration: int) -> np.ndarray:
        """Decodes and demotes. Returns `relabel`'s counts for each utterance: (utterances, GROUPS, COUNTS)."""
        ...


@dataclass(frozen=True)
class Iteration:
    """One round's model, and the counts from relabelling with it."""

    number: int
    model: GmmHmm
    counts: np.ndarray


@dataclass(frozen=True)
class Accuracies:
    """Accuracy's numerator and denominator, shape (iterations, utterances, GROUPS, 2), for paired tests."""

    terms: np.ndarray


def elitist_loop(monophones: Sequence[GmmHmm], units: Units, corpus: LabelledCorpus, last: int) -> Iterator[Iteration]:
    """Iterations 0 to `last`. As in the paper, it stops by that count: accuracy rises for as long as tokens remain."""
    elite, demoted = [False] * units.count, [True] * units.count
    members = [model.with_units(units.phones, elite) for model in monophones]
    for number in range(last + 1):
        if number == 1:  # each demoted unit starts as a copy of its elite one
            members = [model.with_units([*range(units.count)] * 2, elite + demoted) for model in members]
        if number or units.count > len(monophones[0].search.labels):  # contexts must first be told apart
            members = [corpus.train(model, member, number) for member, model in enumerate(members)]
        yield Iteration(number, members[0], corpus.relabel(members, number))
