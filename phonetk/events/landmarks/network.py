"""The landmark network: fine detail every 2 ms, joined to a context of ±280 ms that is computed every 8 ms."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from phonetk.nets.network import Network

POOLED_ROWS = 4  # of spectra, to a row of context
WALK_ROWS = 128  # how far from its burst a landmark may lie
WALK_WEIGHT = 0.25  # of the column that is summed along the way


class Output(IntEnum):
    """The network's columns, all logits.

    A landmark is placed by walking away from the burst: a moment's score is its own column's value there, plus the
    next column summed along the way. That sum keeps a stop from taking its neighbour's landmark.
    """

    BURST_NEAR = 0  # an oral stop is released within a few ms
    BURST = 1
    VOICING = 2
    TOWARDS_VOICING = 3
    LEAD = 4
    TOWARDS_LEAD = 5
    CLOSURE = 6
    TOWARDS_CLOSURE = 7
    HAS_VOICING = 8  # these three are read at the burst
    HAS_LEAD = 9
    HAS_CLOSURE = 10
    VOICED = 11


@dataclass(frozen=True)
class LandmarkNetwork:
    """`detail` reads the spectra, `context` reads POOLED_ROWS of its rows at a time, and `joint` reads both."""

    detail: Network
    context: Network
    joint: Network

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        """From `landmark_spectra` to float32 (rows, Output)."""
        margin = 8 * POOLED_ROWS  # of no audio, which the parts then repeat
        padded = np.pad(spectra, [(margin, margin + -len(spectra) % POOLED_ROWS), (0, 0)])
        detail = self.detail(padded)
        context = self.context(detail.reshape(len(detail) // POOLED_ROWS, -1))
        joined = np.hstack([detail, np.repeat(context, POOLED_ROWS, axis=0)])
        return self.joint(joined)[margin : margin + len(spectra)]
