"""Transitions between two classes of phones, from a recogniser's posteriors."""

import numpy as np

from phonetk.events.filters import keep_apart
from phonetk.events.peaks import Peaks
from phonetk.segments import FRAME_ORIGIN, FRAME_SHIFT

_SPACING_FRAMES = 5
_LOWEST_SCORE = 1e-6


def transition_peaks(before: np.ndarray, after: np.ndarray) -> Peaks:
    """Given each frame's posterior of the class that ends and the one that begins."""
    ending, beginning = np.pad(before, (2, 0)), np.pad(after, (0, 1))
    scores = (ending[:-2] + ending[1:-1]) * (beginning[:-1] + beginning[1:]) / 4
    frames = np.flatnonzero(scores > _LOWEST_SCORE)
    frames = frames[keep_apart(frames, scores[frames], _SPACING_FRAMES)]
    return Peaks(FRAME_ORIGIN + FRAME_SHIFT * frames, scores[frames].astype(np.float64))
