"""A recording annotated without a transcript: by the model alone, or within a user's own tiers."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from phonetk.errors import some
from phonetk.io.textgrid import Tier
from phonetk.model.describing import Marks, SpokenWord
from phonetk.model.excerpts import Excerpt, Joiner, excerpts
from phonetk.model.inputs import Audio
from phonetk.model.listener import Listener
from phonetk.model.records import Annotation, Event, Token
from phonetk.model.speakers import Spans, listener_for
from phonetk.model.stop_labels import StopLabels
from phonetk.phonetics.alphabets import Alphabet, is_pause, read_labels
from phonetk.phonetics.respelling import approximated
from phonetk.segments import Segment

log = logging.getLogger(__name__)

NamedTiers = Mapping[str | None, Sequence[Segment]]


def _speaker_of(name: str | None) -> str:
    return Tier(name or "", []).speaker


@dataclass(frozen=True)
class GivenTiers:
    """A user's tiers by name. With `are_tokens`, their phones take the place of recognised ones."""

    phones: NamedTiers
    windows: NamedTiers
    words: NamedTiers
    alphabet: Alphabet | None
    are_tokens: bool

    def of(self, speaker: str) -> "GivenTiers":
        """One speaker's."""
        phones, windows, words = (
            {name: tier for name, tier in tiers.items() if _speaker_of(name) == speaker}
            for tiers in (self.phones, self.windows, self.words)
        )
        return replace(
            self, phones=phones, windows=windows, words=words or (self.words if len(self.words) == 1 else {})
        )


@lru_cache(maxsize=16)
def _tell_once(message: str) -> None:
    log.warning("%s", message)


def read_tier(tier: Sequence[Segment], listener: Listener, alphabet: Alphabet | None, tell: bool = True) -> StopLabels:
    """A user's labels are read by their own alphabet. One that it lacks may be the model's."""
    inventory, labels = listener.inventory, {segment.label for segment in tier}
    classes = inventory.reading.classes | read_labels(labels, alphabet).classes
    if tell and (strange := sorted(labels - classes.keys())):
        _tell_once(f"Labels that are no known phone, and are passed over: {some(strange, 20)}. See --alphabet")
    nearest = approximated(labels, inventory.labels, inventory.phones, alphabet)
    return StopLabels(tier, classes, {label: ways[0] for label, ways in nearest.items() if ways})


def _annotated_excerpt(
    phones: Mapping[str | None, StopLabels], tiers: GivenTiers, listener: Listener, excerpt: Excerpt
) -> Annotation:
    marks = Marks(
        {
            name: replace(tier, segments=excerpt.overlapping(tier.segments), origin=excerpt.origin)
            for name, tier in phones.items()
        },
        {name: excerpt.overlapping(tier) for name, tier in tiers.windows.items()},
    )
    words = excerpt.overlapping(next(filter(None, tiers.words.values()), ()))
    spoken = [
        SpokenWord(word.start, word.end, word.label, listener.speaker) for word in words if not is_pause(word.label)
    ]
    analysis = listener.analysis(excerpt)
    describer = listener.describer(excerpt, analysis, spoken)
    if tiers.are_tokens and phones:
        return describer.annotation_of_given(marks)
    if tiers.windows and not phones:
        return describer.annotation([], marks)
    return describer.annotation(analysis.tokens(analysis.best_states(), listener.package.calibration), marks)


def _annotated_speaker(audio: Audio, listener: Listener, tiers: GivenTiers) -> Annotation:
    phones, joiner = {name: read_tier(tier, listener, tiers.alphabet) for name, tier in tiers.phones.items()}, Joiner()
    for excerpt, part in listener.each(partial(_annotated_excerpt, phones, tiers), excerpts(audio)):
        joiner.add(excerpt, part)
    return joiner.whole()


def annotated(audio: Audio, listener: Listener, tiers: GivenTiers) -> Annotation:
    """Where several speakers have tiers, each is heard apart, on their own channel."""
    names = [*tiers.phones, *tiers.windows]
    speakers = list(dict.fromkeys(map(_speaker_of, names))) or [""]
    tokens: list[Token] = []
    events: list[Event] = []
    for speaker in speakers:
        own = tiers.of(speaker)
        turns = [
            segment
            for tier in (*own.phones.values(), *own.windows.values())
            for segment in tier
            if not is_pause(segment.label)
        ]
        its_listener = (
            listener_for(audio, listener, speaker, turns)
            if len(speakers) > 1
            else replace(listener, speaker=speaker or listener.speaker)
        )
        part = _annotated_speaker(audio, its_listener, own)
        others = Spans([(turn.start, turn.end) for turn in turns])
        kept = [t for t in part.tokens if len(speakers) == 1 or others.outside(t.start, t.end) != [(t.start, t.end)]]
        numbers = {token.token: len(tokens) + place for place, token in enumerate(kept, 1)}
        tokens += [token._replace(token=numbers[token.token]) for token in kept]
        events += [event._replace(token=numbers.get(event.token or 0)) for event in part.events]
    if names:
        events.sort(key=lambda event: names.index(event.tier))
    if not tokens:  # with none to point at, each window is one
        events = [event._replace(token=number) for number, event in enumerate(events, 1)]
    return replace(part, tokens=tokens, events=events)
