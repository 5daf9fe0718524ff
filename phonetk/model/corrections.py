"""A TextGrid read back: the user's own tiers, and ours with whatever a person has changed in them."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, groupby
from typing import NamedTuple

import numpy as np

from phonetk.io.textgrid import PHONE_TIERS, WORD_TIERS, TextGrid, Tier, find_tiers
from phonetk.model.corrected_stops import SAME_TIME, CheckedStop, StopMarks, corrected_stops, given_stops, is_rejection
from phonetk.model.describing import positions_in_word
from phonetk.model.records import Event, Token
from phonetk.phonetics.alphabets import is_pause
from phonetk.segments import Segment

_OUR_PREFIX = "phonetk-"
_TOUCHING = 0.02


@dataclass(frozen=True)
class Written:
    """What the model wrote into a TextGrid: its own tiers, under the names that they got, and the rows behind them."""

    tiers: list[Tier]
    tokens: list[Token]
    events: list[Event]


class Labelling(NamedTuple):
    """One speaker's part of a TextGrid. `speaker` is empty if its tiers name none.

    `phones` is a tier that the model did not write; where there is none, `tokens` are the model's as they now stand.
    `stops` is None if no tier marks any. `tier_numbers` finds our tiers by their kind, counting from 1.
    """

    speaker: str
    phones: Tier | None
    tokens: list[Token]
    words: list[Segment]
    stops: list[CheckedStop] | None
    rejected: list[Segment]
    tier_numbers: dict[str, int]

    @property
    def segments(self) -> list[Segment]:
        """The phones of the given tier, or else the model's."""
        if self.phones:
            return self.phones.labelled
        return [token.segment for token in self.tokens]

    @property
    def speech(self) -> list[Segment]:
        """`segments` without the pauses."""
        return [segment for segment in self.segments if not is_pause(segment.label)]


def at_time(segments: Sequence[Segment], time: float) -> Segment | None:
    """The one that holds a moment, of segments in order."""
    place = bisect_right(segments, time, key=lambda segment: segment.start) - 1
    return segments[place] if place >= 0 and time < segments[place].end else None


def _kind(tier: Tier) -> str:
    while tier.name.startswith(_OUR_PREFIX):
        tier = replace(tier, name=tier.name.removeprefix(_OUR_PREFIX))
    return tier.kind


def _in_words(tokens: Sequence[Token], words: Sequence[Segment]) -> list[Token]:
    """With words and positions as they now are."""
    placed: list[Token] = []
    for word, run in groupby(tokens, lambda token: at_time(words, (token.start + token.end) / 2)):
        inside = list(run)
        for token, position in zip(inside, positions_in_word(len(inside)), strict=True):
            text = word.label if word else None
            source = token.source if text == token.word else "corrected"
            placed.append(token._replace(word=text, position=position if word else None, source=source))
    return placed


def _with_neighbours(placed: Sequence[Token]) -> list[Token]:
    return [
        token._replace(
            previous=before.phone if before and token.start - before.end < _TOUCHING else None,
            next=after.phone if after and after.start - token.end < _TOUCHING else None,
        )
        for before, token, after in zip([None, *placed], placed, [*placed[1:], None], strict=False)
    ]


def _corrected_tokens(original: Sequence[Token], now: Sequence[Segment], new_numbers: Iterable[int]) -> list[Token]:
    """A token keeps the number of the one that was in its place. It keeps the confidence too, if it keeps the label."""
    starts, numbers, tokens = [token.start for token in original], iter(new_numbers), []
    used: set[int] = set()
    for segment in now:
        old = original[max(bisect_right(starts, (segment.start + segment.end) / 2) - 1, 0)]
        token = old._replace(start=round(segment.start, 4), end=round(segment.end, 4), phone=segment.label)
        if old.phone != segment.label:
            token = token._replace(confidence=np.nan, elite=False, source="corrected")
        elif max(abs(old.start - segment.start), abs(old.end - segment.end)) > SAME_TIME:
            token = token._replace(source="corrected")
        tokens.append(token._replace(token=next(numbers)) if old.token in used else token)
        used.add(old.token)
    return tokens


def _marks(tiers: dict[str, Tier]) -> StopMarks:
    bursts, vots = tiers.get("bursts"), tiers.get("vot")
    return StopMarks(
        [point.start for point in bursts.entries] if bursts and bursts.points else None,
        vots.entries if vots and not vots.points else None,
    )


@dataclass(frozen=True)
class Readback:
    """`written` is None for a TextGrid that phonetk has no record of. `speaker` stands for tiers that name none."""

    grid: TextGrid
    written: Written | None
    file: str
    speaker: str

    def _ours(self, tiers: Sequence[Tier], speaker: str) -> dict[str, Tier]:
        names = {tier.name for tier in self.written.tiers} if self.written else set()
        return {_kind(tier): tier for tier in tiers if tier.name in names and tier.speaker == speaker}

    @property
    def _users(self) -> TextGrid:
        names = {tier.name for tier in self.written.tiers} if self.written else set()
        return replace(self.grid, tiers=[tier for tier in self.grid.tiers if tier.name not in names])

    def _stops(self, speaker: str, users: dict[str, Tier], ours: dict[str, Tier]) -> list[CheckedStop] | None:
        blank = Event._make([None] * len(Event._fields))._replace(file=self.file, speaker=speaker or self.speaker)
        if given := given_stops(_marks(users), blank):
            return given
        was = self._ours(self.written.tiers, speaker) if self.written else {}
        if not self.written or "bursts" not in was:
            return None
        events = [event for event in self.written.events if not speaker or event.speaker == speaker]
        return corrected_stops(events, _marks(was), _marks(ours), blank)

    def _labelling(self, speaker: str, phones: Tier | None, vot_tier: str, new_numbers: Iterable[int]) -> Labelling:
        ours = self._ours(self.grid.tiers, speaker)
        users = {_kind(tier): tier for tier in reversed(self._users.tiers) if tier.speaker == speaker and tier.entries}
        if vot_tier.casefold() in users:
            users["vot"] = users[vot_tier.casefold()]
        sources = (users, ours) if phones else (ours,)  # our tokens go with the words that they were aligned to
        word_tier = next((tiers[kind] for tiers in sources for kind in WORD_TIERS if kind in tiers), None)
        words = [word for word in word_tier.labelled if not is_pause(word.label)] if word_tier else []
        original = [t for t in self.written.tokens if not speaker or t.speaker == speaker] if self.written else []
        tokens = []
        if original and not phones:
            now = ours["phones"].labelled if "phones" in ours else [token.segment for token in original]
            tokens = _corrected_tokens(original, now, new_numbers)
            tokens = _with_neighbours(_in_words(tokens, words) if word_tier else tokens)
        verdicts = (tiers["confidence"].labelled for tiers in (users, ours) if "confidence" in tiers)
        rejected = sorted(interval for tier in verdicts for interval in tier if is_rejection(interval.label))
        numbers = {kind: self.grid.tiers.index(tier) + 1 for kind, tier in ours.items()}
        return Labelling(speaker, phones, tokens, words, self._stops(speaker, users, ours), rejected, numbers)

    def labellings(self, chosen: Sequence[str] = (), vot_tier: str = "vot") -> list[Labelling]:
        """A user's own tier of phones comes before ours, unless others are `chosen`."""
        if chosen:
            tiers = [tier for name in chosen for tier in find_tiers(self.grid, name, (), self.file)]
        else:
            tiers = find_tiers(self._users, None, (*PHONE_TIERS, _OUR_PREFIX + "phones"), self.file)
        users = {tier.speaker: tier for tier in tiers if tier.labelled and tier in self._users.tiers}
        marking = (t for t in self.grid.tiers if _kind(t) in ("phones", "bursts", "vot", vot_tier.casefold()))
        speakers = dict.fromkeys(tier.speaker for tier in (tiers if chosen else [*tiers, *marking]))
        if len(users) == 1 and set(speakers) == {"", *users} != set(users):  # with one speaker, ours name none
            (name,) = users
            return [self._labelling("", users[name], vot_tier, count(1))._replace(speaker=name)]
        new_numbers = count(len(self.written.tokens) + 1 if self.written else 1)
        return [self._labelling(speaker, users.get(speaker), vot_tier, new_numbers) for speaker in speakers]
