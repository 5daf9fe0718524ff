"""Detections against reference events: ROC curves and equal error rates.

Rows are (kind, score, time, error). A HIT or FALSE row is a peak; a MISSED row is an event that no
peak took; an OTHER row is a reference phone that is no event, for the false-acceptance rate.
"""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np

from phonetk.segments import Segment

TOLERANCE = 0.020
HIT, FALSE, MISSED, OTHER = range(4)
KIND, SCORE, TIME, ERROR = range(4)
_ROUNDING = 1e-7

Denominator = Literal["other_phones", "events"]


def match_peaks(events: np.ndarray, peaks: np.ndarray, other_phones: int) -> np.ndarray:
    """`peaks` has rows of (time, score). Highest score first, each takes the nearest free event in reach."""
    events = np.sort(events)
    rows = np.zeros((len(peaks), 4))
    rows[:, KIND], rows[:, SCORE], rows[:, TIME] = FALSE, peaks[:, 1], peaks[:, 0]
    low = np.searchsorted(events, peaks[:, 0] - TOLERANCE - _ROUNDING)
    high = np.searchsorted(events, peaks[:, 0] + TOLERANCE + _ROUNDING)
    free = np.ones(len(events), bool)
    near = np.flatnonzero(high > low)
    for peak in near[np.argsort(-peaks[near, 1], kind="stable")]:
        reach = [event for event in range(low[peak], high[peak]) if free[event]]
        if reach:
            event = reach[np.abs(events[reach] - peaks[peak, 0]).argmin()]
            free[event] = False
            rows[peak, KIND], rows[peak, ERROR] = HIT, peaks[peak, 0] - events[event]
    rest = np.zeros((free.sum() + other_phones, 4))
    rest[:, KIND] = OTHER
    rest[: free.sum(), KIND], rest[: free.sum(), TIME] = MISSED, events[free]
    return np.vstack([rows, rest])


class Roc(NamedTuple):
    """Percentages at or above each threshold, from high to low."""

    thresholds: np.ndarray
    missed: np.ndarray
    false_per_other_phone: np.ndarray
    false_per_event: np.ndarray

    def false(self, per: Denominator) -> np.ndarray:
        """False acceptances per hundred of this denominator."""
        return self.false_per_event if per == "events" else self.false_per_other_phone

    def corners(self) -> "Roc":
        """The same line in fewer points: none between two that miss as many events as it does."""
        changes = np.diff(self.missed, prepend=np.nan, append=np.nan) != 0
        return Roc(*(column[changes[:-1] | changes[1:]] for column in self))

    def equal_error(self, per: Denominator) -> tuple[float, float]:
        """The rate, and the highest threshold at which false acceptances have caught up with misses."""
        gap = self.missed - self.false(per)
        crossed = np.flatnonzero(gap <= 0)
        if not len(crossed):
            return float(self.missed[-1]), float(self.thresholds[-1])
        after = crossed[0]
        rate = np.interp(0, gap[[after, after - 1]], self.missed[[after, after - 1]])
        return float(rate), float(self.thresholds[after])


def roc(rows: np.ndarray) -> Roc:
    """The curve of rows from `match_peaks`."""
    counts = np.bincount(rows[:, KIND].astype(int), minlength=4)
    events = max(counts[HIT] + counts[MISSED], 1)
    scores = np.sort(rows[:, SCORE][rows[:, KIND] <= FALSE])[::-1]
    last = np.flatnonzero(np.diff(scores, append=-np.inf))
    thresholds = np.append(np.inf, scores[last])
    hit_scores = np.sort(rows[:, SCORE][rows[:, KIND] == HIT])
    hits = np.append(0, len(hit_scores) - np.searchsorted(hit_scores, scores[last]))
    false = np.append(0, last + 1) - hits
    return Roc(thresholds, 100 - 100 * hits / events, 100 * false / max(counts[OTHER], 1), 100 * false / events)


def rates_at(rows: np.ndarray, threshold: float) -> tuple[float, float]:
    """Percent missed, and false acceptances per hundred other phones."""
    curve = roc(rows)
    place = np.flatnonzero(curve.thresholds >= threshold)[-1]
    return float(curve.missed[place]), float(curve.false_per_other_phone[place])


def hits_within(rows: np.ndarray, seconds: float, per: Denominator) -> float:
    """Percent of the hits at the equal-error threshold that are this near their event."""
    hits = rows[(rows[:, KIND] == HIT) & (rows[:, SCORE] >= roc(rows).equal_error(per)[1])]
    return float(100 * np.mean(np.abs(hits[:, ERROR]) <= seconds + _ROUNDING)) if len(hits) else np.nan


def segment_rows(
    events: np.ndarray,
    tokens: Sequence[Segment],
    stops: Collection[str],
    closures: Collection[str],
    other_phones: int,
) -> np.ndarray:
    """A recogniser as a detector: a stop, joined to its closure, finds every burst inside it or is one false alarm."""
    found = np.zeros(len(events), bool)
    false = 0
    for index, token in enumerate(tokens):
        if token.label in stops:
            start = tokens[index - 1].start if index and tokens[index - 1].label in closures else token.start
            inside = (events >= start) & (events <= token.end)
            found |= inside
            false += not inside.any()
    kinds = np.repeat([HIT, FALSE, MISSED, OTHER], [found.sum(), false, (~found).sum(), other_phones])
    return np.column_stack([kinds, np.zeros((len(kinds), 3))])
