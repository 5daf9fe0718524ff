"""From phones and bursts to table rows with their context."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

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


def _number(value: float, decimals: int = 4) -> float | None:
    return None if np.isnan(value) else round(float(value), decimals)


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
        other = index + step
        touches = 0 <= other < len(self.segments) and self.segments[other].overlap(self.segments[index]) > -_REACH
        return self.segments[other] if touches else None

    def first_part(self, index: int) -> int:
        """The stop's closure, where that has a label of its own."""
        before = self.neighbour(index, -1)
        return index - 1 if before and before.label in self.phones.members("closure") else index

    def follows_pause(self, index: int) -> bool:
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
    analysis: Analysis
    file: str
    speaker: str
    words: Sequence[Segment]
    ipa: IpaSpelling | None

    def _word(self, segment: Segment) -> str | None:
        return _label_at(self.words, (segment.start + segment.end) / 2)

    def _tokens(self, heard: Sequence[Segment]) -> list[Token]:
        package = self.analysis.package
        assert package.calibration
        shown = self.ipa.tokens(heard, self.analysis) if self.ipa else heard
        labels = [None, *(token.label for token in shown), None]
        silences = package.phones.members("silence")
        return [
            Token(
                self.file,
                start,
                end,
                label,
                (confidence or 0) >= package.calibration.elite_threshold and label not in silences,
                confidence or 0,
                self.speaker,
                self._word(shown[index]),
                labels[index],
                labels[index + 2],
            )
            for index, (start, end, label, confidence) in enumerate(shown)
        ]

    def _event(self, labels: StopLabels, index: int | None, burst: Sequence[float], heard: StopLabels) -> Event:
        """`burst` is (time, score, VOT), all NaN if there is none."""
        time, score, vot = burst
        recognised = None if np.isnan(time) else heard.around(time)
        closure = np.nan if recognised is None else heard.closure(recognised, time)
        confidence = None if recognised is None else heard.segments[recognised].confidence
        names: list[str | None] = [None] * 3
        stop = None if index is None else labels.segments[index]
        if index is not None and stop:
            marked = labels.closure(index, time)
            closure = closure if np.isnan(marked) else marked
            # Where the user left the sound before the stop unlabelled, the model says whether it was a pause.
            unlabelled = labels.neighbour(labels.first_part(index), -1) is None
            earlier = _label_at(heard.segments, labels.segments[labels.first_part(index)].start - _REACH)
            if labels.follows_pause(index) or (unlabelled and earlier in heard.phones.members("silence")):
                closure = np.nan
            context = stop, labels.neighbour(labels.first_part(index), -1), labels.neighbour(index, 1)
            spelling = self.ipa.labels if self.ipa and labels is heard else {}
            names = [spelling.get(segment.label, segment.label) if segment else None for segment in context]
            if labels is not heard:
                confidence = self.analysis.confidence_of(
                    stop._replace(label=labels.in_model_labels.get(stop.label, ""))
                )
        reason = "no burst found" if np.isnan(time) else "no voicing follows" if np.isnan(vot) else None
        return Event(
            self.file,
            _number(time),
            "none" if np.isnan(time) else "burst",
            _number(score),
            _number(vot),
            _number(closure),
            names[0],
            confidence,
            self.speaker,
            self._word(stop or Segment(time, time, "")),
            names[1],
            names[2],
            stop.start if stop else None,
            stop.end if stop else None,
            reason,
        )

    def _with_vot(self, peaks: np.ndarray) -> list[list[float]]:
        return np.column_stack([peaks, self.analysis.voice_onset_times(peaks[:, 0])]).tolist()

    def _marked_events(self, marked: StopLabels, heard: StopLabels) -> list[Event]:
        peaks = self.analysis.peaks[self.analysis.peaks[:, 1] >= _MARKED_STOP_SCORE]
        chosen: dict[int, int] = {}
        for peak in np.argsort(-peaks[:, 1], kind="stable"):
            if (index := marked.around(peaks[peak, 0])) is not None:
                chosen.setdefault(index, peak)
        order = sorted(chosen)
        bursts = dict(zip(order, self._with_vot(peaks[[chosen[index] for index in order]]), strict=True))
        stops = marked.phones.members("stop")
        indices = (index for index, segment in enumerate(marked.segments) if segment.label in stops)
        return [self._event(marked, index, bursts.get(index, [np.nan] * 3), heard) for index in indices]

    def annotation(
        self, tokens: Sequence[Segment], marked: Mapping[str | None, StopLabels] | None = None
    ) -> Annotation:
        heard = StopLabels(tokens, self.analysis.package.phones)
        if marked is None:
            events = [self._event(heard, heard.around(b[0]), b, heard) for b in self._with_vot(self.analysis.bursts)]
        else:
            events = [e._replace(tier=name) for name, tier in marked.items() for e in self._marked_events(tier, heard)]
        return Annotation(self.file, self.analysis.duration, self._tokens(tokens), events, [], [])
