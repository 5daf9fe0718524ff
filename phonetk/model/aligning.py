"""One track of a transcript aligned to a recording: first the search over all of it, then the rows of each excerpt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from phonetk.alignment.anchors import find_anchors
from phonetk.alignment.graph import GraphWord, Units
from phonetk.alignment.search import Aligner
from phonetk.alignment.search import Path as AlignedPath
from phonetk.errors import PhonetkError
from phonetk.hmm.graphs import NO_WORD, STATES_PER_PHONE
from phonetk.hmm.paths import token_bounds, token_phones
from phonetk.model.aligned_excerpt import AlignedExcerpt, annotation_of
from phonetk.model.describing import misfits
from phonetk.model.excerpts import Excerpt, Joiner, excerpts
from phonetk.model.inputs import Audio
from phonetk.model.listener import Listener
from phonetk.model.pronouncing import ScriptWord
from phonetk.model.records import Annotation
from phonetk.model.stored_hearing import StoredHearing
from phonetk.phonetics.alphabets import UNKNOWN_SPEECH
from phonetk.recogniser.interface import Hearing
from phonetk.segments import FRAME_ORIGIN, FRAME_SHIFT, Segment, frame_at

_WORDS_WITHOUT_ANCHORS = 150
_LEAST_UNTRANSCRIBED_FRAMES = 30  # of sound; less is a breath or a click, and counts as a pause
_LONGEST_PAUSE_INSIDE = 200  # frames
_MISFIT_SHARE = 0.4  # of the usual confidence
# Recognisers confuse these, so anchors do not tell them apart.
_ALIKE = ("a ɑ ɐ æ ʌ ɒ", "ə ɪ ɨ ɜ ɵ ʊ", "e ɛ eɪ", "o ɔ oʊ", "u ʉ", "ɹ r ɝ ɚ", "s z", "ʃ ʒ tʃ dʒ", "t d ɾ", "n ŋ")


def _seconds(frame: int) -> float:
    return round(FRAME_ORIGIN + FRAME_SHIFT * int(frame), 4)


def _graph_word(word: ScriptWord) -> GraphWord:
    turn = word.turn
    if turn.start is None or turn.end is None:
        return GraphWord(word.pronunciations)
    return GraphWord(word.pronunciations, frame_at(turn.start - turn.slack), frame_at(turn.end + turn.slack))


def _hearing(listener: Listener, excerpt: Excerpt) -> Hearing:
    return listener.analysis(excerpt).hearing


def _runs(flags: np.ndarray) -> Iterator[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)


@dataclass(frozen=True)
class Track:
    """Words that follow one another: a plain transcript's, or one speaker's tier. Typed phones are `exact`."""

    listener: Listener
    words: Sequence[ScriptWord]
    exact: bool = False

    @property
    def _units(self) -> Units:
        inventory = self.listener.inventory
        return Units(inventory.labels.index(inventory.phones.pause), len(inventory.labels))

    @property
    def _is_untimed(self) -> bool:
        return self.words[0].turn.start is None

    def _anchor_kinds(self) -> list[int]:
        """For each unit, a number that it shares with those that sound alike; -1 if it is no phone."""
        inventory = self.listener.inventory
        phones = inventory.reading.phones
        groups = {name: group for group in _ALIKE for name in group.split()}
        names = [
            groups.get(phone.ipa, groups.get(phone.letters, phone.letters)) if (phone := phones.get(label)) else None
            for label in inventory.labels
        ]
        return [-1 if name is None else names.index(name) for name in names]

    def _search(self, stored: StoredHearing, heard: list[tuple[int, int]]) -> AlignedPath:
        aligner, words = (
            Aligner(stored, stored.held, stored.hearing(0).search.stay, self._units),
            list(map(_graph_word, self.words)),
        )
        if self.exact:
            return aligner.exactly(words)
        kinds = self._anchor_kinds()
        usual = (
            [unit for choice in word.pronunciations[0] for unit in choice[0]] if word.pronunciations else []
            for word in words
        )
        written = [[kinds[unit] for unit in units if kinds[unit] >= 0] for units in usual]
        heard = [(kinds[unit], frame) for unit, frame in heard if kinds[unit] >= 0]
        return aligner.tolerantly(
            words, find_anchors(written, [kind for kind, _ in heard], [frame for _, frame in heard])
        )

    def _hear(self, parts: Iterator[Excerpt], stored: StoredHearing) -> list[tuple[int, int]]:
        """Fills `stored`. Returns the freely recognised phones and their first frames, if anchors will be needed."""
        needs_anchors = not self.exact and len(self.words) > _WORDS_WITHOUT_ANCHORS and self._is_untimed
        heard = []
        for excerpt, hearing in self.listener.each(_hearing, parts):
            stored.add(excerpt, hearing)
            if needs_anchors:
                states = self.listener.analysis(excerpt, hearing).best_states()
                frames = (round(excerpt.origin / FRAME_SHIFT) + token_bounds(states)[:-1]).tolist()
                phones = zip(token_phones(states).tolist(), frames, strict=True)
                heard += [
                    (phone, frame) for phone, frame in phones if excerpt.start <= frame * FRAME_SHIFT < excerpt.end
                ]
        return heard

    def fit(self, excerpt: Excerpt) -> float:
        """The score of the best path through one excerpt, for the words that are timed inside it."""
        origin = excerpt.origin
        inside = [
            word
            for word in self.words
            if origin <= (word.turn.start or 0) and (word.turn.end or 0) <= excerpt.reach + 1
        ]
        moved = [word._replace(turn=word.turn.shifted(-origin)) for word in inside]
        with StoredHearing() as stored:
            stored.add(replace(excerpt, origin=0, start=-np.inf), self.listener.analysis(excerpt).hearing)
            return replace(self, words=moved, exact=False)._search(stored, []).score if moved else 0.0

    def _untranscribed(self, path: AlignedPath, stored: StoredHearing) -> list[tuple[float, float]]:
        pause, spans = STATES_PER_PHONE * self._units.pause + np.array([1, 2]), []
        for first, last in _runs((path.states >= STATES_PER_PHONE * self._units.filler) & (path.words == NO_WORD)):
            sounding = first + np.flatnonzero(stored.scores(first, last, pause).max(axis=1) < 0)
            for frames in np.split(sounding, 1 + np.flatnonzero(np.diff(sounding) > _LONGEST_PAUSE_INSIDE)):
                if len(frames) >= _LEAST_UNTRANSCRIBED_FRAMES:
                    spans.append((_seconds(frames[0]), _seconds(frames[-1] + 1)))
        return spans

    def _not_found(self, path: AlignedPath) -> list[Segment]:
        """Each run of missing words, in the time between its neighbours."""
        frames = np.flatnonzero(path.words != NO_WORD)
        places, missing = path.words[frames], []
        present = set(np.unique(places).tolist())
        for is_present, run in groupby(range(len(self.words)), present.__contains__):
            if not is_present:
                lost = list(run)
                after = int(np.searchsorted(places, lost[0]))
                first, last = (
                    frames[after - 1] + 1 if after else 0,
                    frames[after] if after < len(frames) else len(path.words),
                )
                missing.append(
                    Segment(_seconds(first), _seconds(last), " ".join(self.words[place].text for place in lost))
                )
        return missing

    def _aligned_excerpts(self, audio: Audio, stored: StoredHearing, path: AlignedPath) -> Iterator[AlignedExcerpt]:
        for number, excerpt in enumerate(excerpts(audio)):
            hearing, first = stored.hearing(number), round(excerpt.origin / FRAME_SHIFT)
            frames = slice(first, first + len(hearing.scores))
            places = path.words[frames]
            spoken = () if self.exact else np.unique(places[places != NO_WORD]).tolist()
            words = {place: self.words[place] for place in spoken}
            yield AlignedExcerpt(
                **vars(excerpt), hearing=hearing, states=path.states[frames], places=places, words=words
            )

    def _unconvincing(self, whole: Annotation) -> list[tuple[float, float]]:
        """Where the phones were placed, but are heard far less clearly than usual."""
        threshold = _MISFIT_SHARE * self.listener.package.calibration.usual_confidence
        phones = self.listener.inventory.phones
        tokens = [Segment(t.start, t.end, t.phone, t.confidence) for t in whole.tokens if t.phone != UNKNOWN_SPEECH]
        if self.exact:
            return misfits(tokens, phones, threshold)
        # Some of any casual speech is this unclear, and so may all of an overlapped speaker be. If all of a plain
        # text is, it is another recording's.
        return misfits(tokens, phones, threshold, length=len(tokens) + 1) if self._is_untimed else []

    def aligned(self, audio: Audio) -> Annotation:
        """Tokens cover the whole recording; its caller takes out those of what was not transcribed."""
        joiner = Joiner()
        with StoredHearing() as stored:
            heard = self._hear(excerpts(audio), stored)
            if stored.frames < STATES_PER_PHONE:
                raise PhonetkError("the recording is too short to align")
            path = self._search(stored, heard)
            parts = self._aligned_excerpts(audio, stored, path)
            for excerpt, annotation in self.listener.each(partial(annotation_of, self._units), parts):
                joiner.add(excerpt, annotation)
            whole = replace(joiner.whole(), untranscribed=self._untranscribed(path, stored))
        missing = [] if self.exact else self._not_found(path)
        lost = [(run.start, run.end) for run in missing]
        return replace(whole, not_found=missing, misfits=lost or self._unconvincing(whole))
