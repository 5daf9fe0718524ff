"""From phones and bursts to table rows with their context."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from phonetk.confidence.calibration import Calibration
from phonetk.events.stop import Landmark, Stop
from phonetk.model.analysis import Analysis, FoundStop
from phonetk.model.records import Annotation, Event, Token
from phonetk.model.spelling import Spelling
from phonetk.model.stop_labels import StopLabels
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.segments import Segment

# A marked stop is known to be there, so a less certain burst will do; in a window, almost any.
_MARKED_STOP_SCORE, _WINDOW_SCORE = 0.02, 1e-4
_SHORTEST_CLOSURE = 0.015
_FIT_TOKENS, _FEWEST_FIT_TOKENS = 40, 12


class SpokenWord(NamedTuple):
    """A word in its place. `stresses` has the stress of each vowel, for each of its pronunciations."""

    start: float
    end: float
    text: str
    speaker: str
    stresses: Sequence[list[int]] = ()


def positions_in_word(phones: int) -> list[str]:
    """For a word of so many phones."""
    return ["only"] if phones == 1 else ["initial", *["medial"] * (phones - 2), "final"]


def _in_word(tokens: Sequence[Token], word: SpokenWord, vowels: Sequence[bool]) -> list[Token]:
    """One word's tokens, with their places in it and their stress."""
    stresses = iter(next((marks for marks in word.stresses if len(marks) == sum(vowels)), ()))
    return [
        token._replace(
            speaker=word.speaker, word=word.text, position=position, stress=next(stresses, None) if is_vowel else None
        )
        for token, position, is_vowel in zip(tokens, positions_in_word(len(tokens)), vowels, strict=True)
    ]


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def _with_marked_closure(stop: Stop, marked: StopLabels, index: int) -> Stop:
    """A user's labels say where a closure begins, unless they start at the release or leave the sound before it out."""
    if marked.follows_pause(index):
        return replace(stop, closure_onset=None, closure_voiced=None)
    start = marked.segments[marked.first_part(index)].start
    if stop.burst.time - start < _SHORTEST_CLOSURE or not (marked.before(index) or stop.closure_onset):
        return stop
    given = Landmark(start, source="given")
    carries_on = stop.lead_onset and stop.closure_onset and stop.lead_onset.time == stop.closure_onset.time
    return replace(stop, closure_onset=given, lead_onset=given if carries_on else stop.lead_onset)


def misfits(
    tokens: Sequence[Segment], phones: PhoneSet, threshold: float, length: int = _FIT_TOKENS
) -> list[tuple[float, float]]:
    """Stretches of about `length` phones, or the whole if shorter, whose mean confidence is under the threshold."""
    silences = phones.members("silence", "closure")
    speech = [token for token in tokens if token.label not in silences]
    found: list[tuple[float, float]] = []
    joins = False
    parts = np.array_split(np.arange(len(speech)), max(1, len(speech) // length))
    for part in parts if len(speech) >= _FEWEST_FIT_TOKENS else ():
        poor = bool(np.mean([speech[index].confidence or 0 for index in part]) < threshold)
        if poor:
            found.append((found.pop()[0] if joins else speech[part[0]].start, speech[part[-1]].end))
        joins = poor
    return found


@dataclass(frozen=True)
class Marks:
    """A user's tiers by name: of phones, whose stops are measured, and of intervals that each hold a stop."""

    phones: Mapping[str | None, StopLabels] = field(default_factory=dict)
    windows: Mapping[str | None, Sequence[Segment]] = field(default_factory=dict)


@dataclass(frozen=True)
class Describer:
    """Makes one recording's rows. `words` are in time order."""

    analysis: Analysis
    calibration: Calibration
    file: str
    speaker: str
    words: Sequence[SpokenWord]
    spelling: Spelling | None

    def _word(self, segment: Segment) -> SpokenWord | None:
        middle = (segment.start + segment.end) / 2
        index = bisect_right(self.words, middle, key=lambda word: word.start) - 1
        return self.words[index] if index >= 0 and middle < self.words[index].end else None

    def _tokens(self, shown: StopLabels) -> list[Token]:
        segments, last = shown.segments, len(shown.segments) - 1
        plain = [
            Token(
                file=self.file,
                start=token.start,
                end=token.end,
                phone=token.label,
                elite=(token.confidence or 0) >= self.calibration.elite_threshold and shown.kind(token) != "silence",
                confidence=token.confidence or 0,
                speaker=self.speaker,
                word=None,
                previous=segments[index - 1].label if index and shown.neighbour(index, -1) else None,
                next=segments[index + 1].label if index < last and shown.neighbour(index, 1) else None,
                token=index + 1,
            )
            for index, token in enumerate(segments)
        ]
        tokens: list[Token] = []
        speaker = self.words[0].speaker if self.words else self.speaker
        for word, run in groupby(range(len(plain)), lambda index: self._word(segments[index])):
            indices = list(run)
            speaker = word.speaker if word else speaker  # a pause is the last speaker's
            inside = [plain[index]._replace(speaker=speaker) for index in indices]
            tokens += (
                _in_word(inside, word, [shown.kind(segments[index]) == "vowel" for index in indices])
                if word
                else inside
            )
        return tokens

    def _shown(self, heard: Sequence[Segment]) -> StopLabels:
        inventory = self.analysis.inventory
        classes = inventory.reading.classes if heard else {}
        if self.spelling:
            return StopLabels(self.spelling.tokens(heard, self.analysis), self.spelling.classes(classes))
        return StopLabels(heard, classes)

    def _event(self, found: FoundStop | None, interval: Segment | None) -> Event:
        """With what the sound says, and the interval's own place and label."""
        stop = found.stop if found else None
        measures = ("vot", "closure", "lead", "lag", "closure_voiced", "vot_confidence")
        measured: dict[str, Any] = {name: _rounded(getattr(stop, name)) if stop else None for name in measures}
        time = _rounded(stop.burst.time) if stop else None
        word = self._word(interval or Segment(time or 0, time or 0, ""))
        return Event(
            file=self.file,
            time=time,
            event="burst" if stop else "none",
            score=_rounded(found.score) if found else None,
            phone=interval.label if interval else None,
            confidence=interval.confidence if interval else None,
            speaker=word.speaker if word else self.speaker,
            word=word.text if word else None,
            previous=None,
            next=None,
            start=interval.start if interval else None,
            end=interval.end if interval else None,
            reason="no burst found" if not stop else "no voicing follows" if stop.vot is None else None,
            **measured,
        )

    def _labelled_event(self, found: FoundStop | None, labels: StopLabels, index: int) -> Event:
        previous, following = labels.before(index), labels.neighbour(index, 1)
        event = self._event(found, labels.segments[index])
        return event._replace(
            previous=previous.label if previous else None, next=following.label if following else None
        )

    def _unaided_events(self, shown: StopLabels) -> list[Event]:
        events = []
        for found in self.analysis.stops():
            if (index := shown.around(found.stop.burst.time)) is None:
                events.append(self._event(found, None))
                continue
            if shown.follows_pause(index):
                found = found._replace(stop=replace(found.stop, closure_onset=None, closure_voiced=None))
            events.append(self._labelled_event(found, shown, index)._replace(token=index + 1))
        return events

    def _marked_events(self, marked: StopLabels) -> list[Event]:
        indices, events = marked.stops(), []
        intervals = [marked.segments[index] for index in indices]
        for index, interval, found in zip(indices, intervals, self.analysis.stops_in(intervals), strict=True):
            # Of two stops in a row, only the nearer has a burst that both could reach.
            if found and found.score >= _MARKED_STOP_SCORE and marked.around(found.stop.burst.time) in (index, None):
                event = self._labelled_event(
                    found._replace(stop=_with_marked_closure(found.stop, marked, index)), marked, index
                )
            else:
                event = self._labelled_event(None, marked, index)
            in_model = interval._replace(label=marked.in_model_labels.get(interval.label, ""))
            events.append(event._replace(confidence=self.analysis.confidence_of(in_model, self.calibration)))
        return events

    def _window_events(self, windows: Sequence[Segment]) -> list[Event]:
        pairs = zip(self.analysis.stops_in(windows), windows, strict=True)
        return [
            self._event(found if found and found.score >= _WINDOW_SCORE else None, window) for found, window in pairs
        ]

    def annotation(self, heard: Sequence[Segment], marks: Marks) -> Annotation:
        """The rows for these tokens, and for the stops that the user marked or else all that are found."""
        shown = self._shown(heard)
        if not marks.phones and not marks.windows:
            events = self._unaided_events(shown)
        else:
            tiers = [(name, self._marked_events(tier)) for name, tier in marks.phones.items()]
            tiers += [(name, self._window_events(tier)) for name, tier in marks.windows.items()]
            events = [event._replace(source="given", tier=name) for name, rows in tiers for event in rows]
            indices = (None if event.time is None else shown.around(event.time) for event in events)
            events = [e._replace(token=None if i is None else i + 1) for e, i in zip(events, indices, strict=True)]
        return Annotation(self.file, self.analysis.duration, self._tokens(shown), events)

    def annotation_of_given(self, marks: Marks) -> Annotation:
        """With the first tier of phones as the tokens, each with the model's confidence that it is there."""
        (name, tier), *_ = marks.phones.items()
        in_model = (segment._replace(label=tier.in_model_labels.get(segment.label, "")) for segment in tier.segments)
        confidences = [self.analysis.confidence_of(segment, self.calibration) for segment in in_model]
        judged = [
            segment._replace(confidence=confidence)
            for segment, confidence in zip(tier.segments, confidences, strict=True)
        ]
        tokens = [token._replace(source="given") for token in self._tokens(replace(tier, segments=judged))]
        stops = zip(self._marked_events(tier), tier.stops(), strict=True)
        events = [event._replace(source="given", tier=name, token=index + 1) for event, index in stops]
        return Annotation(self.file, self.analysis.duration, tokens, events)
