"""A frame's score for a state is its embedding's product with a vector computed from the phone's features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from phonetk.events.landmarks.spectra import landmark_spectra
from phonetk.features.mfcc import frame_count
from phonetk.features.whisper import WEIGHTS, load_encoder
from phonetk.hmm.graphs import STATES_PER_PHONE
from phonetk.hmm.search import Search
from phonetk.io.hub import whisper_folder
from phonetk.nets.network import Network, log_softmax
from phonetk.phonetics.alphabets import PAUSE
from phonetk.phonetics.nearest import nearest_phone
from phonetk.recogniser.any_language.traits import HALVES, phone_traits
from phonetk.recogniser.interface import BOUNDARY_STEPS, Hearing, Speech

ENCODER, LAYERS = "base", (2, 4)
# A phone is its first frame, where the boundary evidence counts, the rest of its first half, and its second half.
_HALF_OF_STATE = [0, 0, 1]
_STAY, _PAUSE_STAY = [1e-3, 0.7, 0.75], [1e-3, 0.9, 0.9]
_FIRST_FINE_ROW = 4  # the first of those inside frame 0


@dataclass(frozen=True)
class Inputs:
    """`encoded` has a row for every two frames, and `fine` (frames, columns) the landmark spectra inside each frame."""

    encoded: np.ndarray
    fine: np.ndarray

    @staticmethod
    def of(samples: np.ndarray, spectra: np.ndarray) -> "Inputs":
        """From conditioned samples and their `landmark_spectra`. The frames are padded to an even number."""
        pairs = -(-frame_count(len(samples)) // 2)
        spectra = np.pad(spectra[_FIRST_FINE_ROW:], [(0, 2 * BOUNDARY_STEPS), (0, 0)])[: 2 * pairs * BOUNDARY_STEPS]
        # The encoder's row n + 1 is centred between frames 2n and 2n + 1.
        encoded = load_encoder(ENCODER, LAYERS)(samples)[1 : pairs + 1]
        return Inputs(encoded, spectra.reshape(2 * pairs, BOUNDARY_STEPS * spectra.shape[1]))


@dataclass(frozen=True)
class Heads:
    """`reduction` narrows the encoder's rows. `frames` gives each frame BOUNDARY_STEPS boundary logits, then its
    embedding. `phones` turns `phone_traits` into a vector of that length and a bias.
    """

    reduction: Network
    frames: Network
    phones: Network
    letters: list[str]


@dataclass(frozen=True)
class AnyLanguageRecogniser:
    """`search` is over broad IPA, and `log_priors` (phones,) are for the same.

    Any other phone borrows its nearest's.
    """

    heads: Heads
    search: Search
    log_priors: np.ndarray
    boundary_weight: float
    takes_any_phone: ClassVar[bool] = True
    normalises_speakers: ClassVar[bool] = False

    @property
    def labels(self) -> list[str]:
        """Broad IPA."""
        return self.search.labels

    def prepare(self) -> None:
        """Fetches the encoder."""
        whisper_folder(ENCODER, [WEIGHTS])

    def hear_outputs(self, outputs: np.ndarray, labels: Sequence[str]) -> Hearing:
        """From the outputs of `heads.frames`."""
        nearest = np.array([self.labels.index(nearest_phone(label, tuple(self.labels))) for label in labels])
        traits = phone_traits(labels, self.heads.letters)
        by_half = self.heads.phones(traits.reshape(HALVES * len(labels), -1)).reshape(len(labels), HALVES, -1)
        vectors = by_half[:, _HALF_OF_STATE].reshape(STATES_PER_PHONE * len(labels), -1)
        # Phones that are one broad phone share its prior.
        shares = self.log_priors[nearest] - np.log(np.bincount(nearest)[nearest])
        log_priors = log_softmax((shares[:, None] + np.log([0.25, 0.25, 0.5])).ravel()).astype(np.float32)
        logits = outputs[:, BOUNDARY_STEPS:] @ vectors[:, :-1].T + vectors[:, -1]
        search = self.search.of_phones(nearest)
        return Hearing(
            search=replace(search, labels=list(labels)),
            scores=log_softmax(logits + log_priors) - log_priors,
            log_priors=log_priors,
            traits=np.column_stack(
                [np.eye(len(self.labels))[nearest], np.full(len(labels), np.log(len(set(nearest))))]
            ),
            boundaries=self.boundary_weight * outputs[:, :BOUNDARY_STEPS],
        )

    def outputs(self, speech: Speech) -> np.ndarray:
        """Shape (frames, BOUNDARY_STEPS + embedding)."""
        samples = speech.samples
        inputs = Inputs.of(samples, speech.spectra() if speech.spectra else landmark_spectra(samples))
        reduced = np.repeat(self.heads.reduction(inputs.encoded), 2, axis=0)
        return self.heads.frames(np.hstack([reduced, inputs.fine]))[: frame_count(len(samples))]

    def hear(self, speech: Speech, labels: Sequence[str]) -> Hearing:
        """Scores for any phones in IPA. It needs to know nothing of the speaker."""
        return self.hear_outputs(self.outputs(speech), labels)


def stay_probabilities(labels: Sequence[str]) -> np.ndarray:
    """Shape (states,)."""
    return np.array([_PAUSE_STAY if label == PAUSE else _STAY for label in labels]).ravel()
