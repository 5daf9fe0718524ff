"""Labelled stretches of time, and the clocks that features run on."""

from typing import NamedTuple

SAMPLE_RATE = 16000
FRAME_SHIFT = 0.010
# Frame i is centred at 10 i + 12.5 ms, so its own 10 ms begin 7.5 ms after 10 i.
FRAME_ORIGIN = 0.0075
# Row n of the fine stream is centred at exactly n ms.
FINE_RATE = 1000


class Segment(NamedTuple):
    """Times are seconds on the audio's own clock."""

    start: float
    end: float
    label: str
    confidence: float | None = None

    def overlap(self, other: "Segment") -> float:
        """Shared time in seconds; negative for a gap."""
        return min(self.end, other.end) - max(self.start, other.start)

    def shifted(self, seconds: float) -> "Segment":
        """So many seconds later."""
        return self._replace(start=self.start + seconds, end=self.end + seconds)


def frame_at(time: float) -> int:
    """The 10 ms frame that begins nearest to `time`."""
    return max(0, round((time - FRAME_ORIGIN) / FRAME_SHIFT))
