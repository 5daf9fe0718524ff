"""What the model says about a recording. These are named tuples: a list of them goes straight into a data frame."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from phonetk.io.textgrid import TextGrid, Tier, write_textgrid
from phonetk.segments import Segment


class Token(NamedTuple):
    """A phone. Times are seconds; `confidence` is the probability that this phone is really there."""

    file: str
    start: float
    end: float
    phone: str
    elite: bool
    confidence: float
    speaker: str
    word: str | None
    previous: str | None
    next: str | None


class Event(NamedTuple):
    """A stop burst, with its probability as `score`; or a marked stop without one, with the `reason`.

    `vot` and `closure` are seconds. `confidence` is that of the stop's token.
    """

    file: str
    time: float | None
    event: str
    score: float | None
    vot: float | None
    closure: float | None
    phone: str | None
    confidence: float | None
    speaker: str
    word: str | None
    previous: str | None
    next: str | None
    start: float | None
    end: float | None
    reason: str | None
    tier: str | None = None


@dataclass(frozen=True)
class Annotation:
    """`misfits` are the stretches, as (start, end), where an aligned transcript does not fit the audio."""

    file: str
    duration: float
    tokens: list[Token]
    events: list[Event]
    words: list[Segment]
    misfits: list[tuple[float, float]]

    def tiers(self) -> list[Tier]:
        """The TextGrid's tiers."""
        found = {event.time: event for event in self.events if event.time is not None}  # two tiers may mark one stop
        bursts = [(time, found[time].score, found[time].vot) for time in sorted(found)]
        vots: list[Segment] = []
        for time, _, vot in bursts:
            reached = vots[-1].end if vots else 0.0
            if vot and (end := round(max(time, time + vot), 4)) > reached:
                vots.append(Segment(max(round(min(time, time + vot), 4), reached), end, f"{1000 * vot:.0f}"))
        tiers = [
            Tier("words", self.words),
            Tier("phones", [Segment(token.start, token.end, token.phone) for token in self.tokens]),
            Tier(
                "confidence",
                [Segment(token.start, token.end, f"{token.confidence:.2f}") for token in self.tokens],
            ),
            Tier(
                "elite",
                [Segment(token.start, token.end, token.phone) for token in self.tokens if token.elite],
            ),
            Tier("bursts", [Segment(time, time, f"{score:.2f}") for time, score, _ in bursts], points=True),
            Tier("vot", vots),
            Tier("misfit", [Segment(start, end, "misfit") for start, end in self.misfits]),
        ]
        return [tier for tier in tiers if tier.entries or tier.name not in ("words", "misfit")]

    def write_textgrid(self, path: str | Path, existing: TextGrid | None = None) -> None:
        """Any existing tiers come first, unchanged; one of ours whose name is taken is called 'phonetk-<name>'."""
        grid = existing or TextGrid(0.0, self.duration, [])
        tiers = list(grid.tiers)
        for tier in self.tiers():
            name = tier.name
            while name in (taken.name for taken in tiers):
                name = f"phonetk-{name}"
            tiers.append(Tier(name, tier.entries, tier.points))
        end = max([grid.end, round(self.duration, 4), *(tier.entries[-1].end for tier in tiers if tier.entries)])
        write_textgrid(Path(path), TextGrid(min(grid.start, 0.0), end, tiers))
