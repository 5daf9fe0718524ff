"""Hit rate, precision, calibration and AUROC of recognised tokens.

Rows are (kind, confidence): a MISSED or correct reference token, or a WRONG detection.
"""

from collections.abc import Collection, Sequence

import numpy as np

from phonetk.scoring.time_alignment import correct_tokens
from phonetk.segments import Segment

MISSED, WRONG, CORRECT = -1, 0, 1


def token_rows(reference: Sequence[Segment], hypothesis: Sequence[Segment], labels: Collection[str]) -> np.ndarray:
    """Shape (detections + misses, 2), for the tokens with these labels."""
    judged = zip(hypothesis, correct_tokens(reference, hypothesis), strict=True)
    rows = [(int(right), 1.0 if t.confidence is None else t.confidence) for t, right in judged if t.label in labels]
    missed = sum(token.label in labels for token in reference) - sum(kind for kind, _ in rows)
    return np.array(rows + [(MISSED, 0.0)] * missed, float).reshape(-1, 2)


def precision_curve(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Thresholds from high to low, with the hit rate and precision, in percent, at or above each."""
    found = rows[rows[:, 0] != MISSED]
    found = found[np.argsort(-found[:, 1], kind="stable")]
    last = np.flatnonzero(np.diff(found[:, 1], append=-np.inf))
    correct = np.cumsum(found[:, 0])[last]
    return found[last, 1], 100 * correct / max((rows[:, 0] != WRONG).sum(), 1), 100 * correct / (last + 1)


def hit_rate(rows: np.ndarray) -> float:
    """The percent of reference tokens that were found."""
    return float(100 * (rows[:, 0] == CORRECT).sum() / max((rows[:, 0] != WRONG).sum(), 1))


def precision(rows: np.ndarray) -> float:
    """The percent of detections that are right; NaN with none."""
    found = rows[rows[:, 0] != MISSED, 0]
    return float(100 * found.mean()) if len(found) else np.nan


def precision_at(rows: np.ndarray, wanted_hit_rate: float) -> float:
    """At the highest threshold that reaches the hit rate; NaN if none does."""
    _, hits, precisions = precision_curve(rows)
    reached = precisions[hits >= wanted_hit_rate - 1e-9]
    return float(reached[0]) if len(reached) else np.nan


def reliability(rows: np.ndarray, bins: int = 10) -> np.ndarray:
    """Shape (bins, 3): tokens, their mean confidence and their share correct, in equal-width bins."""
    correct, confidence = rows[rows[:, 0] != MISSED].T
    place = np.clip((confidence * bins).astype(int), 0, bins - 1)
    counts = np.bincount(place, minlength=bins)
    means = (np.bincount(place, values, bins) / np.maximum(counts, 1) for values in (confidence, correct))
    return np.column_stack([counts, *means])


def calibration_error(rows: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, from 0 to 1."""
    counts, confidence, correct = reliability(rows).T
    return float(counts @ np.abs(confidence - correct) / counts.sum()) if counts.sum() else np.nan


def auroc(rows: np.ndarray) -> float:
    """The chance that a right token is more confident than a wrong one."""
    right, wrong = rows[rows[:, 0] == CORRECT, 1], np.sort(rows[rows[:, 0] == WRONG, 1])
    if not (len(right) and len(wrong)):
        return np.nan
    below = np.searchsorted(wrong, right, "left") + np.searchsorted(wrong, right, "right")
    return float(below.mean() / 2 / len(wrong))
