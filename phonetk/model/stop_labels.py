"""A labelling of a recording, by the model or by a user, in which to look stops up."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from phonetk.events.landmarks.evidence import REACH
from phonetk.segments import Segment


@dataclass(frozen=True)
class StopLabels:
    """`classes` gives each label's class, and `in_model_labels` the model's own label for it, where there is one.

    Times count from `origin` seconds into the recording.
    """

    segments: Sequence[Segment]
    classes: Mapping[str, str]
    in_model_labels: Mapping[str, str] = field(default_factory=dict)
    origin: float = 0.0

    def kind(self, segment: Segment | None) -> str | None:
        """A segment's class."""
        return self.classes.get(segment.label) if segment else None

    def stops(self) -> list[int]:
        """The index of each stop."""
        return [index for index, segment in enumerate(self.segments) if self.kind(segment) == "stop"]

    def around(self, time: float) -> int | None:
        """The stop nearest to a moment, if one is in reach."""
        here = bisect_right(self.segments, time, key=lambda segment: segment.start)
        nearby = range(max(here - 2, 0), min(here + 1, len(self.segments)))
        gaps = {
            i: -self.segments[i].overlap(Segment(time, time, ""))
            for i in nearby
            if self.kind(self.segments[i]) == "stop"
        }
        return min((index for index, gap in gaps.items() if gap <= REACH), key=gaps.__getitem__, default=None)

    def neighbour(self, index: int, step: int) -> Segment | None:
        """The label `step` places on, if it touches this one."""
        other = index + step
        touches = 0 <= other < len(self.segments) and self.segments[other].overlap(self.segments[index]) > -REACH
        return self.segments[other] if touches else None

    def first_part(self, index: int) -> int:
        """The stop's closure, where that has a label of its own."""
        return index - 1 if self.kind(self.neighbour(index, -1)) == "closure" else index

    def before(self, index: int) -> Segment | None:
        """The label that touches the start of a stop's closure."""
        return self.neighbour(self.first_part(index), -1)

    def follows_pause(self, index: int) -> bool:
        """Whether silence, or the start of the recording, comes before the stop."""
        before = self.before(index)
        return (
            self.kind(before) == "silence"
            if before
            else self.segments[self.first_part(index)].start + self.origin < REACH
        )
