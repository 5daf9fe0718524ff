"""The burst detector's calibration and threshold, from peaks that its networks never trained on."""

from typing import NamedTuple

import numpy as np

from phonetk.nets.logistic import fit_logistic
from phonetk.nets.network import Network

_RIDGE = 0.1
_LOWEST_THRESHOLD = 0.1


class HeldOutPeaks(NamedTuple):
    """`logits` (peaks, 1) from a network; whether each peak is a burst; and whether its speech is unperturbed."""

    logits: np.ndarray
    is_burst: np.ndarray
    is_original: np.ndarray


def fit_calibration(peaks: HeldOutPeaks) -> Network:
    """From a network's logit to the logit of a true probability. Training draws bursts more often than they occur."""
    return fit_logistic(peaks.logits, peaks.is_burst, ridge=_RIDGE)


def choose_threshold(peaks: HeldOutPeaks) -> float:
    """The probability that maximises F2 on unperturbed speech.

    That favours recall: users can raise it by the scores.
    """
    best_first = np.argsort(-peaks.logits[peaks.is_original, 0], kind="stable")
    ranked = peaks.is_burst[peaks.is_original][best_first]
    f2 = 5 * np.cumsum(ranked) / (4 * ranked.sum() + np.arange(1, len(ranked) + 1))
    # For calibrated scores the best threshold is F2 / 5, which is steadier than where the maximum happens to lie.
    return float(max(f2.max() / 5, _LOWEST_THRESHOLD))
