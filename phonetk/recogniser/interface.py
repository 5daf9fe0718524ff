"""What the rest of phonetk asks of a recogniser: audio and a list of phones in, scores out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from phonetk.hmm.backends import TableScorer
from phonetk.hmm.search import Search

PRODUCT_BACKEND = "native"


@dataclass(frozen=True)
class Speech:
    """`samples` are conditioned, at 16 kHz. `speaker_spectra` are from `pooled_spectra`, if the speaker is known.

    `embedding` (frames, columns) holds the front end's columns past its cepstra; most front ends have none.
    """

    samples: np.ndarray
    speaker_spectra: np.ndarray | None
    embedding: np.ndarray


@dataclass(frozen=True)
class Hearing:
    """A recogniser's answer. `search` has the phones that were asked for, in their order, with three states each.

    `scores` (frames, states) are log posteriors less `log_priors` (states,), one row for each MFCC frame.
    `boundaries` (milliseconds,) are logits that a phone begins there, from a recogniser that can tell.
    """

    search: Search
    scores: np.ndarray
    log_priors: np.ndarray
    boundaries: np.ndarray | None = None

    def scorer(self, frames: slice = slice(None)) -> TableScorer:
        """For `search`, over some or all of the frames."""
        return TableScorer(self.scores[frames], self.search.scale)


class Recogniser(Protocol):
    """A frozen dataclass of arrays and plain values, so that it can be stored."""

    @property
    def labels(self) -> list[str]:
        """The phones that it recognises when it is given none."""
        ...

    def hear(self, speech: Speech, labels: Sequence[str]) -> Hearing:
        """Scores for these phones. One that it cannot score is a PhonetkError."""
        ...
