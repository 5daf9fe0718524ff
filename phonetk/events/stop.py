"""One stop's landmarks, and the durations between them. Times are seconds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Source = Literal["model", "given", "corrected"]


class Landmark(NamedTuple):
    """A moment, the probability that it is where a person would mark it, and who placed it."""

    time: float
    confidence: float | None = None
    source: Source = "model"


@dataclass(frozen=True)
class Stop:
    """A landmark that the stop lacks is None: a closure after a pause, a lead with no voicing before the burst, and a
    voicing onset where a pause, a fricative or another stop comes first.

    `closure_voiced` is the closure's voiced share. `vot_confidence` is the probability that `vot` is within 10 ms of
    a person's mark, or 20 ms for a lead.
    """

    burst: Landmark
    voicing_onset: Landmark | None = None
    lead_onset: Landmark | None = None
    closure_onset: Landmark | None = None
    closure_voiced: float | None = None
    vot_confidence: float | None = None

    @property
    def closure(self) -> float | None:
        """From the closure's onset to the burst."""
        return self.burst.time - self.closure_onset.time if self.closure_onset else None

    @property
    def lead(self) -> float:
        """From the start of voicing in the closure to the burst, or 0."""
        return self.burst.time - self.lead_onset.time if self.lead_onset else 0.0

    @property
    def lag(self) -> float | None:
        """From the burst to the voicing after it."""
        return max(self.voicing_onset.time - self.burst.time, 0.0) if self.voicing_onset else None

    @property
    def vot(self) -> float | None:
        """Negative if there is a lead."""
        return -self.lead if self.lead_onset else self.lag
