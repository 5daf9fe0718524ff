"""From a TextGrid that was read back to each speaker's tokens, each with its stop."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonetk.model.annotating import GivenTiers, annotated, read_tier
from phonetk.model.corrected_stops import CheckedStop
from phonetk.model.corrections import Labelling, at_time
from phonetk.model.inputs import Audio, name_of
from phonetk.model.listener import Listener
from phonetk.model.records import Event, Token
from phonetk.model.speakers import channels_of, normalised_by
from phonetk.model.stop_labels import StopLabels
from phonetk.phonetics.alphabets import Alphabet
from phonetk.segments import Segment


class StudiedToken(NamedTuple):
    """`kind` is its label's class, if the label is a known phone."""

    token: Token
    kind: str | None
    stop: Event | None
    rejected: bool


class SpeakersTokens(NamedTuple):
    """In order of time. `channel` is where the speaker is heard, or None for the mix."""

    channel: int | None
    tokens: list[StudiedToken]


def _stress(label: str) -> int | None:
    """As ARPAbet or IPA marks it on a vowel."""
    return int(label[-1]) if label[-1:] in tuple("012") and label.isupper() else {"ˈ": 1, "ˌ": 2}.get(label[0])


def _tokens_of_stops(stops: Sequence[CheckedStop]) -> list[Token]:
    """Where there are no phones, as after `--windows`, each stop's own interval is a token."""
    tokens, spare = [], max((stop.event.token or 0 for stop in stops), default=0)
    for place, (event, _) in enumerate(stops, 1):
        ends = (
            [event.start, event.end] if event.start is not None else [event.time, (event.time or 0) + (event.vot or 0)]
        )
        start, end = sorted(round(time or 0, 4) for time in ends)
        context = event.speaker, event.word, event.previous, event.next
        number = event.token or spare + place
        tokens.append(Token(event.file, start, end, event.phone or "", False, np.nan, *context, number, "given"))
    return sorted(tokens, key=lambda token: token.start)


def _owner(event: Event, labels: StopLabels) -> int | None:
    """The place of a stop's token. One that a person marked belongs to whatever token is there."""
    middle = None if event.start is None or event.end is None else (event.start + event.end) / 2
    time = middle if event.time is None else event.time
    if time is None or (place := labels.around(time)) is not None:
        return None if time is None else place
    holder = at_time(labels.segments, time + 1e-4) if event.source != "model" else None
    return labels.segments.index(holder) if holder else None


def _by_token(stops: Sequence[CheckedStop], labels: StopLabels) -> dict[int, CheckedStop]:
    """Of several in one token, a person's comes first, and then the likeliest."""

    def rank(stop: CheckedStop) -> tuple[bool, bool, bool, float]:
        return stop.rejected, stop.event.time is not None, stop.event.source == "corrected", stop.event.score or 0

    return {place: stop for stop in sorted(stops, key=rank) if (place := _owner(stop.event, labels)) is not None}


@dataclass(frozen=True)
class Study:
    """One recording. The model listens only to tokens and stops that are not its own."""

    audio: Audio
    listener: Listener
    alphabet: Alphabet | None

    def _heard(self, listener: Listener, tier: Sequence[Segment], words: Sequence[Segment], as_phones: bool) -> tuple[
        list[Token], list[CheckedStop]
    ]:  # fmt: skip
        marked: Mapping[str | None, Sequence[Segment]] = {None: tier}
        phones, windows = (marked, {}) if as_phones else ({}, marked)
        found = annotated(self.audio, listener, GivenTiers(phones, windows, {None: words}, self.alphabet, True))
        return found.tokens, [CheckedStop(event._replace(source="model")) for event in found.events]

    def _speakers_tokens(self, labelling: Labelling, listener: Listener, is_alone: bool) -> list[StudiedToken]:
        tokens, stops, segments = labelling.tokens, labelling.stops, labelling.segments
        if labelling.phones:
            listener = (
                listener if is_alone else normalised_by(self.audio, listener, labelling.speaker, labelling.speech)
            )
            tokens, found = self._heard(listener, segments, labelling.words, as_phones=True)
            tokens = [t._replace(stress=_stress(t.phone), speaker=labelling.speaker or t.speaker) for t in tokens]
        elif not tokens:
            tokens, found = _tokens_of_stops(stops or ()), []
        labels = read_tier([token.segment for token in tokens], listener, self.alphabet, tell=bool(segments))
        by_token = _by_token(stops or (), labels)
        if segments and not labelling.phones:
            new = [labels.segments[n] for n in labels.stops() if tokens[n].source == "corrected" and n not in by_token]
            found = self._heard(listener, new, (), as_phones=False)[1] if new else []
        by_token = _by_token(found, labels) | by_token

        studied = []
        for place, token in enumerate(tokens):
            stop, is_rejected = by_token.get(place, (None, False))
            is_rejected = is_rejected or at_time(labelling.rejected, (token.start + token.end) / 2) is not None
            token = token._replace(file=name_of(self.audio))
            if (
                stop
                and stop.closure
                and stop.time
                and token.source == "corrected"
                and labels.first_part(place) == place
            ):
                stop = stop._replace(closure=round(stop.time - token.start, 4) if stop.time > token.start else None)
            token = token._replace(source="corrected") if stop and stop.source == "corrected" else token
            studied.append(StudiedToken(token, labels.classes.get(token.phone), stop, is_rejected))
        return studied

    def speakers_tokens(self, labellings: Sequence[Labelling]) -> Iterator[SpeakersTokens]:
        """Tokens of a user's tiers are numbered through the recording."""
        numbered = 0
        channels = channels_of(self.audio, labellings, self.listener.channel)
        for labelling, channel in zip(labellings, channels, strict=True):
            tokens = self._speakers_tokens(labelling, self.listener.on(channel), len(labellings) == 1)
            if labelling.phones:
                tokens = [t._replace(token=t.token._replace(token=numbered + t.token.token)) for t in tokens]
            numbered += len(tokens)
            yield SpeakersTokens(channel, tokens)
