"""What the model says about a recording. These are named tuples: a list of them goes straight into a data frame."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from phonetk.events.stop import Source
from phonetk.io.textgrid import TextGrid, Tier, write_textgrid
from phonetk.segments import Segment

_SHORTEST_MARK = 0.05


class Token(NamedTuple):
    """A phone. Times are seconds; `confidence` is the probability that this phone is really there.

    `token` counts a recording's tokens from 1, and joins its rows in every table. A vowel's `stress` is 1 for
    primary, 2 for secondary or 0. `position` in the word is initial, medial, final or only.
    """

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
    token: int = 0
    source: Source = "model"
    stress: int | None = None
    position: str | None = None

    @property
    def segment(self) -> Segment:
        """Its times and phone."""
        return Segment(self.start, self.end, self.phone)


class Event(NamedTuple):
    """A stop burst, with its probability as `score`; or a marked stop without one, with the `reason`.

    `vot`, `lead`, `lag` and `closure` are seconds. `token` is the number of the stop's token, and `confidence` that
    token's. `source` says whose the interval from `start` to `end` is, and `tier` where it was given.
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
    lead: float | None = None
    lag: float | None = None
    closure_voiced: float | None = None
    vot_confidence: float | None = None
    token: int | None = None
    source: Source = "model"
    tier: str | None = None


class Word(NamedTuple):
    """`confidence` is the mean of its phones'. `source` is 'model' if Whisper supplied it."""

    file: str
    speaker: str
    start: float
    end: float
    word: str
    confidence: float
    source: Source


def _bursts(events: Iterable[Event]) -> dict[float, Event]:
    return dict(
        sorted({event.time: event for event in events if event.time is not None}.items())
    )  # two tiers may mark one


def _apart(segments: Iterable[Segment]) -> list[Segment]:
    """In order, each cut to begin where the one before has ended."""
    kept: list[Segment] = []
    for segment in sorted(segments):
        if segment.end > (reached := kept[-1].end if kept else 0.0):
            kept.append(segment._replace(start=max(segment.start, reached)))
    return kept


@dataclass(frozen=True)
class Annotation:
    """After `align`: `misfits` are the stretches, as (start, end), where the transcript does not fit the audio, and
    `not_found` says which words are missing there. `untranscribed` is sound for which it has no words.
    `unknown_words` has the pronunciation used for each word that no lexicon has.
    """

    file: str
    duration: float
    tokens: list[Token]
    events: list[Event]
    misfits: list[tuple[float, float]] = field(default_factory=list)
    not_found: list[Segment] = field(default_factory=list)
    untranscribed: list[tuple[float, float]] = field(default_factory=list)
    unknown_words: dict[str, list[str]] = field(default_factory=dict)
    word_source: Source | None = None

    @cached_property
    def word_rows(self) -> list[Word]:
        """The rows of words.tsv; none unless it was aligned."""
        rows: list[Word] = []
        inside: list[Token] = []
        for token in (token for token in self.tokens if token.position and self.word_source):
            inside.append(token)
            if token.position in ("final", "only") and token.word and self.word_source:
                confidence = round(sum(part.confidence for part in inside) / len(inside), 6)
                rows.append(
                    Word(
                        token.file, token.speaker, inside[0].start, token.end, token.word, confidence, self.word_source
                    )
                )
                inside = []
        return rows

    @property
    def words(self) -> list[Segment]:
        """The aligned words."""
        return [Segment(word.start, word.end, word.word, word.confidence) for word in self.word_rows]

    def vots(self, speaker: str | None = None) -> list[Segment]:
        """Each VOT as an interval, labelled in signed ms: a lead ends at its burst, and a lag begins there."""
        bursts = _bursts(event for event in self.events if speaker in (None, event.speaker))
        measured = ((time, round(time + event.vot, 4), event.vot) for time, event in bursts.items() if event.vot)
        return _apart(Segment(min(time, other), max(time, other), f"{1000 * vot:.0f}") for time, other, vot in measured)

    def _tiers_of(self, speaker: str | None) -> list[Tier]:
        tokens = [token for token in self.tokens if speaker in (None, token.speaker)]
        words = [Segment(word.start, word.end, word.word) for word in self.word_rows if speaker in (None, word.speaker)]
        bursts = _bursts(event for event in self.events if speaker in (None, event.speaker))
        of_phones = [
            Tier("phones", [token.segment for token in tokens]),
            Tier("confidence", [Segment(token.start, token.end, f"{token.confidence:.2f}") for token in tokens]),
            Tier("elite", [token.segment for token in tokens if token.elite]),
        ]
        return [
            *[Tier("words", words)] * bool(words),
            *of_phones * bool(tokens or not self.events),
            Tier("bursts", [Segment(time, time, f"{event.score:.2f}") for time, event in bursts.items()], points=True),
            Tier("vot", self.vots(speaker)),
        ]

    def _misfit_tier(self) -> list[Segment]:
        missing = [
            Segment(max(min(run.start, run.end - _SHORTEST_MARK), 0), run.end, f"not found: {run.label}")
            for run in self.not_found
        ] or [Segment(start, end, "misfit") for start, end in self.misfits]
        # Where both are true of one gap, it has one label that says both.
        unlabelled = [Segment(start, end, "untranscribed") for start, end in self.untranscribed]
        both = [
            run._replace(label=f"untranscribed; {run.label}") if any(run.overlap(u) > 0 for u in unlabelled) else run
            for run in missing
        ]
        return _apart([*both, *(span for span in unlabelled if all(span.overlap(run) <= 0 for run in missing))])

    def tiers(self) -> list[Tier]:
        """The TextGrid's tiers. With several speakers, each has their own, named like 'Anna - phones'."""
        speakers = list(dict.fromkeys(row.speaker for row in self.tokens or self.events))
        if len(speakers) > 1:
            tiers = [
                replace(tier, name=f"{speaker} - {tier.name}")
                for speaker in speakers
                for tier in self._tiers_of(speaker)
            ]
        else:
            tiers = self._tiers_of(None)
        if self.word_source == "model":
            tiers.append(
                Tier("notes", [Segment(0, self.duration, "The words are model-labelled: Whisper recognised them.")])
            )
        return tiers + [Tier("misfit", marks) for marks in [self._misfit_tier()] if marks]

    def write_textgrid(self, path: str | Path, existing: TextGrid | None = None) -> list[Tier]:
        """Any existing tiers come first, unchanged; one of ours whose name is taken is called 'phonetk-<name>'.

        Returns ours, under those names.
        """
        grid = existing or TextGrid(0.0, self.duration, [])
        tiers = list(grid.tiers)
        for tier in self.tiers():
            name = tier.name
            while name in (taken.name for taken in tiers):
                name = f"phonetk-{name}"
            tiers.append(Tier(name, tier.entries, tier.points))
        end = max([grid.end, round(self.duration, 4), *(tier.entries[-1].end for tier in tiers if tier.entries)])
        write_textgrid(Path(path), TextGrid(min(grid.start, 0.0), end, tiers))
        return tiers[len(grid.tiers) :]
