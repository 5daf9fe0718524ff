"""A long recording as overlapping excerpts, read one at a time, and their annotations joined into one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonetk.audio.files import mix_down
from phonetk.model.inputs import Audio, channel_blocks, name_of
from phonetk.model.records import Annotation, Event, Token
from phonetk.segments import SAMPLE_RATE, Segment

# Both are whole numbers of every frame shift, so an excerpt's frames are the recording's.
SECONDS, MARGIN = 120, 3
_JOIN_REACH = 1.0
_SAME_BOUNDARY = 0.003


@dataclass(frozen=True)
class Excerpt:
    """`channels` (frames, channels) at 16 kHz begin at `origin` seconds.

    It answers for the time from `start` to `end`, which is infinite at the recording's ends; the rest is context.
    """

    channels: np.ndarray
    origin: float
    start: float
    end: float
    name: str

    def samples(self, channel: int | None) -> np.ndarray:
        """One channel, counted from 1, or the mix."""
        return mix_down(self.channels, channel, self.name or "audio array")

    @property
    def reach(self) -> float:
        """The second at which its audio ends."""
        return self.origin + len(self.channels) / SAMPLE_RATE

    def overlapping(self, segments: Iterable[Segment]) -> list[Segment]:
        """Those that touch its audio or are its to answer for, on its own clock."""
        first, last = min(self.origin, self.start), max(self.reach, self.end)
        return [segment.shifted(-self.origin) for segment in segments if segment.end >= first and segment.start <= last]


def excerpts(audio: Audio) -> Iterator[Excerpt]:
    """At least one. The last takes in whatever would be too short to stand alone."""
    held, origin, start = np.zeros((0, 1), np.float32), 0, 0
    for block in channel_blocks(audio):
        held = np.concatenate([held, block]) if len(held) else block
        while origin + len(held) / SAMPLE_RATE >= start + 1.25 * SECONDS:
            end = start + SECONDS
            yield Excerpt(held[: (end + MARGIN - origin) * SAMPLE_RATE], origin, start or -np.inf, end, name_of(audio))
            held, origin, start = held[(end - MARGIN - origin) * SAMPLE_RATE :], end - MARGIN, end
    yield Excerpt(held, origin, start or -np.inf, np.inf, name_of(audio))


def cut_out(
    audio: Audio, spans: Iterable[Segment], channel: int | None, rate: int = SAMPLE_RATE
) -> Iterator[np.ndarray]:
    """The samples of each span. The spans start in order, and the recording is read once."""
    blocks, held, origin = channel_blocks(audio, rate), np.zeros((0, 1), np.float32), 0
    for span in spans:
        first, last = max(round(span.start * rate), origin), max(round(span.end * rate), origin)
        parts, reached = [held] * bool(len(held)), origin + len(held)
        while reached < last and (block := next(blocks, None)) is not None:
            parts, origin = ([block], reached) if reached <= first else ([*parts, block], origin)
            reached += len(block)
        held = np.concatenate(parts) if len(parts) > 1 else parts[0] if parts else held
        held, origin = held[min(first, reached) - origin :], min(first, reached)
        yield mix_down(held[first - origin : last - origin], channel, name_of(audio) or "audio array")


def _later(time: float | None, seconds: float) -> float | None:
    return None if time is None else round(time + seconds, 4)


def on_recordings_clock(part: Annotation, seconds: float) -> Annotation:
    """The annotation of an excerpt that begins so many seconds in."""
    tokens = [
        token._replace(start=round(token.start + seconds, 4), end=round(token.end + seconds, 4))
        for token in part.tokens
    ]
    events = [
        e._replace(time=_later(e.time, seconds), start=_later(e.start, seconds), end=_later(e.end, seconds))
        for e in part.events
    ]
    return replace(part, duration=part.duration + seconds, tokens=tokens, events=events) if seconds else part


def _join_time(left: Sequence[Token], right: Sequence[Token], planned: float) -> float:
    """The boundary nearest to the plan on which both excerpts agree; failing that, the plan."""
    ours, theirs = (np.array([t.start for t in side if abs(t.start - planned) < _JOIN_REACH]) for side in (left, right))
    agreed = [time for time in ours.tolist() if len(theirs) and np.abs(theirs - time).min() <= _SAME_BOUNDARY]
    return min(agreed, key=lambda time: abs(time - planned), default=planned)


class Joiner:
    """Takes each excerpt's annotation in turn."""

    def __init__(self) -> None:
        self._whole: Annotation | None = None
        self._settled_tokens = self._settled_events = 0

    def add(self, excerpt: Excerpt, part: Annotation) -> None:
        """`part` is on the excerpt's own clock."""
        part = on_recordings_clock(part, excerpt.origin)
        if self._whole is None:
            self._whole = part
            return
        tokens, events = self._whole.tokens, self._whole.events
        join = _join_time(tokens[self._settled_tokens :], part.tokens, excerpt.start)

        def is_later(event: Event) -> bool:
            if event.source == "model":
                return (event.time or 0) >= join
            return ((event.start or 0) + (event.end or 0)) / 2 >= excerpt.start

        while tokens and tokens[-1].start >= join:
            tokens.pop()
        first = next(
            (place for place, token in enumerate(part.tokens) if token.end > join + _SAME_BOUNDARY), len(part.tokens)
        )
        later = part.tokens[first:]
        if tokens and later and tokens[-1].end >= later[0].start:
            is_one_token = later[0].start < join - _SAME_BOUNDARY and tokens[-1].phone == later[0].phone
            start = tokens.pop().start if is_one_token else join
            tokens[-1:] = [token._replace(end=start) if token.end >= join else token for token in tokens[-1:]]
            later[0] = later[0]._replace(start=start)
        shift, kept = len(tokens) - first, len(tokens)

        def pointing(event: Event, number: int | None) -> Event:
            return event._replace(token=number if number and 0 < number <= len(tokens) else None)

        earlier = [event for event in events[self._settled_events :] if not is_later(event)]
        self._settled_tokens, self._settled_events = kept, self._settled_events + len(earlier)
        tokens += [token._replace(token=token.token + shift) for token in later]
        events[self._settled_events - len(earlier) :] = [
            *(pointing(event, event.token) for event in earlier),
            *(pointing(event, event.token and event.token + shift) for event in part.events if is_later(event)),
        ]
        for place in range(max(kept, 1), min(kept + 1, len(tokens))):
            tokens[place - 1] = tokens[place - 1]._replace(next=tokens[place].phone)
            tokens[place] = tokens[place]._replace(previous=tokens[place - 1].phone)
        self._whole = replace(self._whole, duration=part.duration)

    def whole(self) -> Annotation:
        """The recording's annotation, in which a stop found by the model has its token's own times."""
        assert self._whole
        tokens = self._whole.tokens

        def agreeing(event: Event) -> Event:
            token = tokens[event.token - 1] if event.token and event.source == "model" else None
            return event._replace(start=token.start, end=token.end) if token else event

        return replace(self._whole, events=list(map(agreeing, self._whole.events)))
