"""From phones and bursts to table rows with their context."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from phonetk.confidence.calibration import Calibration
from phonetk.events.stop import Stop
from phonetk.model.analysis import Analysis
from phonetk.model.ipa_spelling import IpaSpelling
from phonetk.model.records import Annotation, Event, Token
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.segments import Segment

_REACH = 0.02
# A marked stop is known to be there, so a less certain burst will do.
_MARKED_STOP_SCORE = 0.05
_SHORTEST_CLOSURE = 0.015
_FIT_TOKENS = 40


def _label_at(segments: Sequence[Segment], time: float) -> str | None:
    index = bisect_right(segments, time, key=lambda segment: segment.start) - 1
    return segments[index].label if index >= 0 and time < segments[index].end else None


def _rounded(seconds: float | None) -> float | None:
    return None if seconds is None or np.isnan(seconds) else round(float(seconds), 4)


@dataclass(frozen=True)
class StopLabels:
    """A labelling of the recording, by the model or by the user, in which to look stops up."""

    segments: Sequence[Segment]
    phones: PhoneSet
    in_model_labels: Mapping[str, str] = field(default_factory=dict)

    def around(self, time: float) -> int | None:
        """The stop nearest to a moment, if one is in reach."""
        here, stops = (
            bisect_right(self.segments, time, key=lambda segment: segment.start),
            self.phones.members("stop"),
        )
        near = [
            i for i in range(max(here - 2, 0), min(here + 1, len(self.segments))) if self.segments[i].label in stops
        ]
        gaps = {index: -self.segments[index].overlap(Segment(time, time, "")) for index in near}
        return min((index for index in near if gaps[index] <= _REACH), key=gaps.__getitem__, default=None)

    def neighbour(self, index: int, step: int) -> Segment | None:
        """The label `step` places on, if it touches this one."""
        other = index + step
        touches = 0 <= other < len(self.segments) and self.segments[other].overlap(self.segments[index]) > -_REACH
        return self.segments[other] if touches else None

    def first_part(self, index: int) -> int:
        """The stop's closure, where that has a label of its own."""
        before = self.neighbour(index, -1)
        return index - 1 if before and before.label in self.phones.members("closure") else index

    def follows_pause(self, index: int) -> bool:
        """Whether silence, or the start of the recording, comes before the stop."""
        first = self.first_part(index)
        before = self.neighbour(first, -1)
        return before.label in self.phones.members("silence") if before else self.segments[first].start < _REACH

    def closure(self, index: int, burst: float) -> float:
        """Seconds; NaN after a pause, where its start cannot be heard, or if the label starts at the release."""
        length = burst - self.segments[self.first_part(index)].start
        return length if length >= _SHORTEST_CLOSURE and not self.follows_pause(index) else np.nan


def misfits(tokens: Sequence[Segment], phones: PhoneSet, threshold: float) -> list[tuple[float, float]]:
    """Stretches of about _FIT_TOKENS phones, or the whole if shorter, whose mean confidence is under the threshold."""
    silences = phones.members("silence", "closure")
    speech = [token for token in tokens if token.label not in silences]
    found: list[tuple[float, float]] = []
    joins = False
    for part in np.array_split(np.arange(len(speech)), max(1, len(speech) // _FIT_TOKENS)) if speech else ():
        poor = bool(np.mean([speech[index].confidence or 0 for index in part]) < threshold)
        if poor:
            found.append((found.pop()[0] if joins else speech[part[0]].start, speech[part[-1]].end))
        joins = poor
    return found


@dataclass(frozen=True)
class Describer:
    """Makes one recording's rows. `words` are in time order."""

    analysis: Analysis
    calibration: Calibration
    file: str
    speaker: str
    words: Sequence[Segment]
    ipa: IpaSpelling | None

    def _word(self, segment: Segment) -> str | None:
        return _label_at(self.words, (segment.start + segment.end) / 2)

    def _tokens(self, heard: Sequence[Segment]) -> list[Token]:
        shown = self.ipa.tokens(heard, self.analysis) if self.ipa else heard
        labels = [None, *(token.label for token in shown), None]
        silences = self.analysis.acoustics.phones.members("silence")
        return [
            Token(
                file=self.file,
                start=token.start,
                end=token.end,
                phone=token.label,
                elite=(token.confidence or 0) >= self.calibration.elite_threshold and token.label not in silences,
                confidence=token.confidence or 0,
                speaker=self.speaker,
                word=self._word(token),
                previous=labels[index],
                next=labels[index + 2],
            )
            for index, token in enumerate(shown)
        ]

    def _event(self, labels: StopLabels, index: int | None, stop: Stop | None, heard: StopLabels) -> Event:
        """`index` is the stop's label, if it has one; `stop` is None if its burst was not found."""
        time = stop.burst.time if stop else np.nan
        recognised = heard.around(time) if stop else None
        closure = np.nan if recognised is None else heard.closure(recognised, time)
        confidence = None if recognised is None else heard.segments[recognised].confidence
        phone = previous = following = None
        label = None if index is None else labels.segments[index]
        if index is not None and label:
            marked = labels.closure(index, time)
            closure = closure if np.isnan(marked) else marked
            # Where the user left the sound before the stop unlabelled, the model says whether it was a pause.
            before = labels.neighbour(labels.first_part(index), -1)
            earlier = _label_at(heard.segments, labels.segments[labels.first_part(index)].start - _REACH)
            if labels.follows_pause(index) or (before is None and earlier in heard.phones.members("silence")):
                closure = np.nan
            spelling = self.ipa.labels if self.ipa and labels is heard else {}
            context = label, before, labels.neighbour(index, 1)
            phone, previous, following = (spelling.get(s.label, s.label) if s else None for s in context)
            if labels is not heard:
                in_model = label._replace(label=labels.in_model_labels.get(label.label, ""))
                confidence = self.analysis.confidence_of(in_model, self.calibration)
        return Event(
            file=self.file,
            time=_rounded(time),
            event="burst" if stop else "none",
            score=_rounded(stop.burst.confidence) if stop else None,
            vot=_rounded(stop.vot) if stop else None,
            closure=_rounded(closure),
            phone=phone,
            confidence=confidence,
            speaker=self.speaker,
            word=self._word(label or Segment(time, time, "")),
            previous=previous,
            next=following,
            start=label.start if label else None,
            end=label.end if label else None,
            reason="no burst found" if not stop else "no voicing follows" if stop.vot is None else None,
        )

    def _marked_events(self, marked: StopLabels, heard: StopLabels) -> list[Event]:
        peaks = self.analysis.peaks.above(_MARKED_STOP_SCORE)
        chosen: dict[int, int] = {}
        for peak in np.argsort(-peaks.scores, kind="stable"):
            if (index := marked.around(peaks.times[peak])) is not None:
                chosen.setdefault(index, peak)
        order = sorted(chosen)
        found = dict(zip(order, self.analysis.stops_at(peaks[[chosen[index] for index in order]]), strict=True))
        stops = marked.phones.members("stop")
        indices = (index for index, segment in enumerate(marked.segments) if segment.label in stops)
        return [self._event(marked, index, found.get(index), heard) for index in indices]

    def annotation(
        self, tokens: Sequence[Segment], marked: Mapping[str | None, StopLabels] | None = None
    ) -> Annotation:
        """The rows for these tokens; and for the bursts that were found, or else for the stops of each marked tier."""
        heard = StopLabels(tokens, self.analysis.acoustics.phones)
        if marked is None:
            stops = self.analysis.stops_at(self.analysis.bursts)
            events = [self._event(heard, heard.around(stop.burst.time), stop, heard) for stop in stops]
        else:
            events = [e._replace(tier=name) for name, tier in marked.items() for e in self._marked_events(tier, heard)]
        return Annotation(self.file, self.analysis.duration, self._tokens(tokens), events, [], [])
