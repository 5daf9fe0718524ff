"""A transcript of phones or words as a graph to align."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phonetk.errors import PhonetkError, some
from phonetk.hmm.graphs import STATES_PER_PHONE, PhoneGraph, Pronunciation, phone_chain, word_graph
from phonetk.hmm.paths import token_bounds
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.segments import Segment
from phonetk.text.lexicon import AnyLexicon, labels_of, realisations


@dataclass(frozen=True)
class Speller:
    """With a lexicon, transcripts are words. Without one they are phones, in the corpus's labels."""

    labels: Sequence[str]
    phones: PhoneSet
    lexicon: AnyLexicon | None = None

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {label: number for number, label in reversed(list(enumerate(self.labels)))}

    @cached_property
    def of_phones(self) -> "Speller":
        """The same for transcripts that are phones."""
        return Speller(self.labels, self.phones)

    def _require(self, labels: Iterable[str]) -> None:
        if unknown := sorted(set(labels) - self._numbers.keys()):
            raise PhonetkError(f"unknown phone: {some(unknown, 10)}")

    def numbered(self, labels: Sequence[str]) -> np.ndarray:
        """Each training label's unit."""
        self._require(labels)
        return np.array([self._numbers[label] for label in labels], np.int64)

    def plain(self, tokens: Sequence[str]) -> np.ndarray:
        """One phone sequence; for words, the first way to say each, between two pauses."""
        if not tokens:
            raise PhonetkError("the transcript is empty")
        if self.lexicon is None:
            return self.numbered([label for token in tokens if (label := self.phones.training_label(token))])
        firsts = (word[0] for word in realisations(tokens, self.lexicon, self.phones))
        spoken = [label for places in firsts for options in places for label in options[0]]
        return self.numbered([self.phones.pause, *spoken, self.phones.pause])

    def graph(self, tokens: Sequence[str]) -> PhoneGraph:
        """Phones exactly as written; or words by any pronunciation, with optional pauses."""
        if self.lexicon is None or not tokens:
            return phone_chain(self.plain(tokens))
        return word_graph(self.pronunciations(tokens), self._numbers[self.phones.pause])

    def pronunciations(self, words: Sequence[str]) -> list[list[Pronunciation]]:
        """The ways to say each word, in units."""
        assert self.lexicon is not None
        spelt = realisations(words, self.lexicon, self.phones)
        self._require(labels_of((way for word in set(words) for way in self.lexicon[word]), self.phones))

        def numbered(choice: list[list[str]]) -> list[list[int]]:
            return [[self._numbers[label] for label in option] for option in choice]

        return [[list(map(numbered, way)) for way in ways] for ways in spelt]

    def typed_phones(self, tokens: Sequence[str]) -> list[list[Pronunciation]]:
        """Phones as people write them, each as a word. Stops may have closures, unless those are written out."""
        labels = [self.labels[phone] for phone in self.plain(tokens)]
        exact = self.phones.members("closure") & set(labels)
        ways = [[label] if exact else self.phones.spellings.get(label, [label]) for label in labels]
        kept = [
            [way.split() for way in spellings if label in way.split()] or [[label]]
            for label, spellings in zip(labels, ways, strict=True)
        ]
        return [[[[self.numbered(option).tolist() for option in options]]] for options in kept]


def token_words(transcript: PhoneGraph, nodes: np.ndarray) -> np.ndarray:
    """For each phone of an aligned path, its word's place in the transcript, or -1."""
    return transcript.words[nodes[token_bounds(nodes)[:-1]] // STATES_PER_PHONE]


def word_segments(phones: Sequence[Segment], owners: np.ndarray, words: Sequence[str]) -> list[Segment]:
    """Each word from its first phone to its last. `owners` has each phone's word, or -1."""
    spans: dict[int, Segment] = {}
    for phone, owner in zip(phones, owners.tolist(), strict=True):
        if owner >= 0:
            spans[owner] = Segment(spans.get(owner, phone).start, phone.end, words[owner])
    return list(spans.values())
