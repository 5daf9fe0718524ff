"""What the rest of phonetk asks of a recogniser: audio and a list of phones in, scores out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from phonetk.hmm.backends import TableScorer
from phonetk.hmm.graphs import STATES_PER_PHONE
from phonetk.hmm.search import Search

PRODUCT_BACKEND = "native"
# Boundary evidence comes every 2 ms; frame 0's first step is at this second.
BOUNDARY_STEPS, BOUNDARY_ORIGIN = 5, 0.008


@dataclass(frozen=True)
class Speech:
    """`samples` are conditioned, at 16 kHz. `speaker_spectra` are from `pooled_spectra`, if the speaker is known.

    `embedding` (frames, columns) holds the front end's columns past its cepstra; most front ends have none.
    `spectra`, if given, returns the samples' `landmark_spectra`, which the caller needs too.
    """

    samples: np.ndarray
    speaker_spectra: np.ndarray | None
    embedding: np.ndarray
    spectra: Callable[[], np.ndarray] | None = None


@dataclass(frozen=True)
class Hearing:
    """A recogniser's answer. `search` has the phones that were asked for, in their order, with three states each.

    `scores` (frames, states) are log posteriors less `log_priors` (states,), one row for each MFCC frame.
    `traits` (phones, columns) tells the confidence which phone is which.

    `boundaries` (frames, BOUNDARY_STEPS) are log odds that a phone begins there, from a recogniser that can tell. They
    are added to each phone's first state, which must then last one frame.
    """

    search: Search
    scores: np.ndarray
    log_priors: np.ndarray
    traits: np.ndarray
    boundaries: np.ndarray | None = None

    @cached_property
    def path_scores(self) -> np.ndarray:
        """What a search adds up: `scores` with the boundary evidence."""
        if self.boundaries is None or not len(self.scores):
            return self.scores
        # A frame begins between the last step of the one before and its own first.
        steps = np.pad(self.boundaries.ravel(), (2, 0), "edge")[:-2].reshape(self.boundaries.shape)
        scores = self.scores.copy()
        scores[:, ::STATES_PER_PHONE] += steps.max(axis=1, keepdims=True)
        return scores

    def scorer(self, frames: slice = slice(None)) -> TableScorer:
        """For `search`, over some or all of the frames."""
        return TableScorer(self.path_scores[frames], self.search.scale)


class Recogniser(Protocol):
    """A frozen dataclass of arrays and plain values, so that it can be stored."""

    @property
    def labels(self) -> list[str]:
        """The phones that it recognises when it is given none."""
        ...

    @property
    def takes_any_phone(self) -> bool:
        """Whether it scores any phone in IPA, or only its own labels."""
        ...

    @property
    def normalises_speakers(self) -> bool:
        """Whether it uses a speaker's spectra."""
        ...

    def prepare(self) -> None:
        """Fetches whatever it rests on, so that jobs need not."""
        ...

    def hear(self, speech: Speech, labels: Sequence[str]) -> Hearing:
        """Scores for these phones. One that it cannot score is a PhonetkError."""
        ...
