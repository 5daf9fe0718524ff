"""From the landmark network's outputs to stops."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonetk.events.landmarks.network import WALK_ROWS, WALK_WEIGHT, Output
from phonetk.events.landmarks.spectra import STEP
from phonetk.events.stop import Landmark, Stop
from phonetk.nets.network import log_sigmoid, log_softmax, sigmoid

REACH = 0.02  # seconds by which a burst may lie outside the interval that was marked for it
# How far from a person's mark a landmark may be and still count as right, in rows.
_BURST_ROWS, _VOICING_ROWS, _LEAD_ROWS = 2, 4, 8
_NO_VOICING = 0.1  # said only when this sure
_SAME_ONSET = 0.02
_OUTSIDE_COST, _LATER_COST = 0.2, 0.01  # log probability for each row
_PEAK_ROWS = 10


class Placed(NamedTuple):
    """A row, with a fraction, and the probability that the landmark is near it."""

    row: float
    share: float


def _likeliest(scores: np.ndarray, tolerance: int) -> Placed:
    """The middle of the stretch of ± `tolerance` rows that holds the most probability."""
    shares = np.exp(log_softmax(scores))
    kernel = np.sqrt(np.hanning(2 * tolerance + 3)[1:-1])
    centre = int(np.convolve(shares, kernel)[tolerance : tolerance + len(shares)].argmax())
    rows = np.arange(max(centre - tolerance, 0), min(centre + tolerance + 1, len(shares)))
    return Placed(float(shares[rows] @ rows / shares[rows].sum()), float(shares[rows].sum()))


@dataclass(frozen=True)
class Evidence:
    """`outputs` (rows, Output) of the network, for audio that begins `origin` seconds into its recording."""

    outputs: np.ndarray
    origin: float = 0.0

    def _row(self, seconds: float) -> int:
        return min(max(round((seconds - self.origin) / STEP), 0), len(self.outputs) - 1)

    def _landmark(self, placed: Placed, probability: float = 1.0) -> Landmark:
        return Landmark(self.origin + placed.row * STEP, placed.share * probability)

    def burst_in(self, start: float, end: float) -> Landmark:
        """The burst of the one stop that an interval holds.

        Of two that are alike it is the first, as people mark it.
        """
        rows = np.arange(self._row(start - REACH), self._row(end + REACH) + 1)
        outside = np.maximum(np.maximum(self._row(start) - rows, rows - self._row(end)), 0)
        here = self.outputs[rows]
        scores = (
            here[:, Output.BURST]
            + log_sigmoid(here[:, Output.BURST_NEAR]) / 4
            + log_sigmoid(here[:, Output.HAS_VOICING]) / 2
        )
        placed = _likeliest(
            scores - _OUTSIDE_COST * outside - _LATER_COST * np.minimum(rows - rows[0], WALK_ROWS), _BURST_ROWS
        )
        return self._landmark(placed._replace(row=placed.row + int(rows[0])))

    def burst_logit(self, seconds: float) -> float:
        """That an oral stop is released at about this moment."""
        row = self._row(seconds)
        return float(self.outputs[max(row - _BURST_ROWS, 0) : row + _BURST_ROWS + 1, Output.BURST_NEAR].max())

    def candidates(self, least: float) -> np.ndarray:
        """The seconds at which the probability of a burst peaks above `least`."""
        from scipy.ndimage import maximum_filter1d

        near = self.outputs[:, Output.BURST_NEAR]
        peaks = (near == maximum_filter1d(near, 2 * _PEAK_ROWS + 1)) & (sigmoid(near) > least)
        return self.origin + STEP * np.flatnonzero(peaks)

    def _walk(self, burst: int, column: Output, direction: int, tolerance: int) -> Placed:
        rows = burst + direction * np.arange(min(WALK_ROWS, burst + 1 if direction < 0 else len(self.outputs) - burst))
        placed = _likeliest(
            self.outputs[rows, column] + WALK_WEIGHT * self.outputs[rows, column + 1].cumsum(), tolerance
        )
        return placed._replace(row=burst + direction * placed.row)

    def chances_at(self, seconds: float) -> np.ndarray:
        """Each Output as a probability, at a burst."""
        row = self._row(seconds)
        return sigmoid(self.outputs[max(row - 1, 0) : row + 2].mean(axis=0))

    def voiced_share(self, start: float, end: float) -> float:
        """Of the time between, from 0 to 1."""
        first = self._row(start)
        return float(np.mean(self.outputs[first : max(self._row(end), first + 1), Output.VOICED] > 0))

    def stop_at(self, burst: Landmark) -> Stop:
        """The stop with this burst. Its `vot_confidence` is the network's own, not yet calibrated."""
        row, chances = self._row(burst.time), self.chances_at(burst.time).tolist()
        has_voicing, has_lead, has_closure = chances[Output.HAS_VOICING : Output.HAS_CLOSURE + 1]
        voicing = lead = closure = None
        if has_voicing > _NO_VOICING:
            voicing = self._landmark(self._walk(row, Output.VOICING, 1, _VOICING_ROWS), has_voicing)
        if has_closure > 0.5:
            closure = self._landmark(self._walk(row, Output.CLOSURE, -1, _LEAD_ROWS), has_closure)
            closure = closure if closure.time < burst.time - STEP else None
        if has_lead > 0.5:
            lead = self._landmark(self._walk(row, Output.LEAD, -1, _LEAD_ROWS), has_lead)
            lead = lead if lead.time < burst.time - STEP else None
        if lead and closure and lead.time < closure.time + _SAME_ONSET:  # voicing carries on from the sound before
            closure = closure._replace(time=lead.time)
        if lead and voicing and self.voiced_share(burst.time - 3 * STEP, voicing.time) == 1:
            voicing = voicing._replace(time=burst.time)

        other_end = lead.confidence if lead else voicing and (voicing.confidence or 0) * (1 - has_lead)
        return Stop(
            burst,
            voicing,
            lead,
            closure,
            closure_voiced=self.voiced_share(closure.time, burst.time) if closure else None,
            vot_confidence=None if other_end is None else other_end * (burst.confidence or 0),
        )
