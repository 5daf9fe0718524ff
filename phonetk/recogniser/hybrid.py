"""The recogniser that a recipe trains: small networks score the states of one corpus's phones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from phonetk.errors import PhonetkError, some
from phonetk.hmm.graphs import states_of_phones
from phonetk.hmm.search import Search
from phonetk.nets.network import Network, log_softmax
from phonetk.recogniser.filterbank import Filterbank
from phonetk.recogniser.interface import Hearing, Speech
from phonetk.recogniser.speaker import spectrum_for

_BLOCK_FRAMES = 8192


@dataclass(frozen=True)
class HybridRecogniser:
    """Network k and bigram k never saw fold k of the training data, so they can stand in for a test on it.

    `prior_shape` (bands,) is the training speakers' mean spectrum.
    """

    networks: list[Network]
    fold_bigrams: list[np.ndarray]
    log_priors: np.ndarray
    prior_shape: np.ndarray
    search: Search
    takes_any_phone: ClassVar[bool] = False
    normalises_speakers: ClassVar[bool] = True

    @property
    def labels(self) -> list[str]:
        """The training labels."""
        return self.search.labels

    def prepare(self) -> None:
        """It rests on nothing."""

    def without(self, fold: int) -> "HybridRecogniser":
        """The part that never saw this fold."""
        search = replace(self.search, bigram=self.fold_bigrams[fold])
        return replace(self, networks=[self.networks[fold]], search=search)

    def hear_inputs(self, inputs: np.ndarray) -> Hearing:
        """Scores for all its phones, from `Filterbank.inputs`."""
        scores = self.networks[0](inputs)
        for network in self.networks[1:]:
            scores += network(inputs)
        for start in range(0, len(scores), _BLOCK_FRAMES):
            block = scores[start : start + _BLOCK_FRAMES]
            block[:] = log_softmax(block / len(self.networks)) - self.log_priors
        return Hearing(self.search, scores, self.log_priors, np.eye(len(self.labels)))

    def hear(self, speech: Speech, labels: Sequence[str]) -> Hearing:
        """Scores for some or all of the training labels."""
        if unknown := [label for label in labels if label not in self.labels]:
            raise PhonetkError(f"unknown phone: {some(unknown, 10)}")
        bank = Filterbank.of(speech.samples)
        spectrum = spectrum_for(bank.spectrum_sum, speech.speaker_spectra)
        hearing = self.hear_inputs(bank.inputs(spectrum, self.prior_shape, speech.embedding))
        if list(labels) == self.labels:
            return hearing
        phones = np.array([self.labels.index(label) for label in labels])
        states = states_of_phones(phones)
        return Hearing(
            self.search.of_phones(phones), hearing.scores[:, states], self.log_priors[states], hearing.traits[phones]
        )
