"""From a transcript's turns to the words or phones to align, and the inventory that they need."""

import logging
from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from phonetk.errors import PhonetkError
from phonetk.hmm.graphs import Pronunciation
from phonetk.hmm.transcripts import Speller
from phonetk.io.files import composed
from phonetk.io.model_files import LEXICON
from phonetk.languages import primary
from phonetk.model.inventory import Inventory
from phonetk.model.package import Package
from phonetk.phonetics.alphabets import UNKNOWN_SPEECH, Alphabet, is_pause
from phonetk.phonetics.ipa import read_sounds, split_ipa
from phonetk.phonetics.respelling import approximated, in_ipa, respelt
from phonetk.recogniser.interface import Recogniser
from phonetk.text.g2p import MUTE_E, guess_pronunciations, voice_for
from phonetk.text.lexicon import CMUDICT, LIAISON, AnyLexicon, Lexicon, entries_in, load_lexicon, stress_of, symbols_of
from phonetk.text.lookup import look_up
from phonetk.text.turns import Turn
from phonetk.text.words import spoken_words

log = logging.getLogger(__name__)


class ScriptWord(NamedTuple):
    """A word, or a typed phone. With no `pronunciations` it is unknown speech. `stresses` has each way's vowels'."""

    text: str
    turn: Turn
    pronunciations: Sequence[Pronunciation]
    stresses: Sequence[list[int]] = ()


class Script(NamedTuple):
    """The words of each turn, and the pronunciation used for each word that no lexicon has."""

    turns: list[list[ScriptWord]]
    inventory: Inventory
    unknown_words: dict[str, list[str]]


@lru_cache(maxsize=4)
def _can_guess(voice: str) -> bool:
    try:
        guess_pronunciations([["a"]], (), voice, with_stress=True)
    except PhonetkError as error:
        log.warning("Words that no lexicon has are aligned as unknown speech: %s", error)
        return False
    return True


@dataclass(frozen=True)
class Pronouncer:
    """`folder` is the model's.

    `language`, `alphabet`, `lexicon` and `g2p_voice` are what the user gave, if anything.
    """

    package: Package[Recogniser]
    folder: Path
    language: str | None
    alphabet: Alphabet | None
    lexicon: str | Path | None = None
    g2p_voice: str | None = None

    @property
    def _language(self) -> str | None:
        any_language = self.package.recogniser.takes_any_phone
        return self.language or (self.g2p_voice if any_language else None) or self.package.language.code

    def _lexicons(self) -> list[AnyLexicon]:
        model = self.package.language
        sources: list[str | Path] = [self.lexicon] if self.lexicon else []
        sources += [self.folder / LEXICON] * (self.folder / LEXICON).exists()
        sources += [CMUDICT] * (model.uses_cmudict and primary(self._language) in (None, "en"))
        return [load_lexicon(source, self._language) for source in sources]

    def _guess(self, sentences: Sequence[Sequence[str]], known: Container[str]) -> Lexicon:
        """A voice that the user named must work. Any other is used if it can be."""
        voice = self.g2p_voice or (None if self.language else self.package.language.g2p_voice)
        voice = voice or (self._language and voice_for(self._language))
        needed = any(word not in known for sentence in sentences for word in sentence)
        if not (needed and voice and (self.g2p_voice or _can_guess(voice))):
            return {}
        return guess_pronunciations(sentences, known, voice, with_stress=True)

    def _entries(self, users: AnyLexicon | None, lexicon: AnyLexicon, words: Collection[str]) -> Lexicon:
        package, symbols = self.package, symbols_of(lexicon, words)
        alphabet = self.alphabet if lexicon is users else None
        if package.recogniser.takes_any_phone:
            new = in_ipa(symbols - {MUTE_E}, alphabet) | {MUTE_E: [MUTE_E]}
        else:
            new = approximated(symbols, package.labels, package.phones, alphabet)
            if MUTE_E not in package.phones.spellings:  # only a French model can choose to sound it
                new[MUTE_E] = []
        return entries_in(lexicon, words, new)

    def _words_of(self, text: str) -> list[str]:
        try:
            return spoken_words(text, self._language, cut_offs=True)
        except PhonetkError:  # no way to spell its numbers; G2P can read digits
            return spoken_words(text, None, cut_offs=True)

    def words(self, turns: Sequence[Turn]) -> Script:
        """Each word by the user's lexicon, the model's or G2P; failing those, as unknown speech."""
        lexicons = self._lexicons()
        entries = partial(self._entries, lexicons[0] if self.lexicon else None)
        found = look_up([self._words_of(turn.text) for turn in turns], lexicons, self._guess, entries)
        usable = {
            word: [way for way in ways if way and UNKNOWN_SPEECH not in way] for word, ways in found.lexicon.items()
        }
        lexicon = {word: ways for word, ways in usable.items() if ways}
        inventory = Inventory.of(self.package)
        if self.package.recogniser.takes_any_phone:
            symbols = {symbol.removesuffix(LIAISON) for ways in lexicon.values() for way in ways for symbol in way}
            inventory = Inventory.of_users(self.package, symbols - {MUTE_E}, "ipa", with_rivals=True)
            inventory = replace(
                inventory, phones=msgspec.structs.replace(inventory.phones, spellings={MUTE_E: ["", "ə"]})
            )
        speller = Speller(inventory.labels, inventory.phones, lexicon)
        stresses = {
            word: [marks for way in ways if (marks := stress_of(way))] for word, ways in found.as_written.items()
        }

        def script_words(turn: Turn, sentence: list[str]) -> list[ScriptWord]:
            known = [word for word in sentence if word in lexicon]
            ways = iter(speller.pronunciations(known) if known else ())
            return [
                ScriptWord(word, turn, next(ways) if word in lexicon else (), stresses.get(word, ()))
                for word in sentence
            ]

        unknown = {word: [UNKNOWN_SPEECH] for word in found.unknown}
        unknown |= {word: [symbol for symbol in ways[0] if symbol != MUTE_E] for word, ways in found.guessed.items()}
        return Script(list(map(script_words, turns, found.sentences)), inventory, unknown)

    def phones(self, turns: Sequence[Turn]) -> Script:
        """Typed phones. A recogniser that takes any phone gives each back as typed; another, in its own labels."""
        package, written = self.package, [composed(turn.text).split() for turn in turns]
        if package.recogniser.takes_any_phone:
            if all(len(labels) < 2 for labels in written) and self.alphabet in (None, "ipa"):
                written = [
                    split_ipa(labels[0]) if labels and read_sounds(labels[0]) and not is_pause(labels[0]) else labels
                    for labels in written
                ]
            inventory = Inventory.of_users(package, set(chain(*written)), self.alphabet, with_rivals=True)
        else:
            inventory, new = (
                Inventory.of(package),
                respelt(set(chain(*written)), package.labels, package.phones, self.alphabet),
            )
            new = {symbol: package.phones.corpus_label(label) for symbol, label in new.items() if label != symbol}
            written = [[new.get(symbol, symbol) for symbol in labels] for labels in written]
        speller = Speller(inventory.labels, inventory.phones)
        ways = (speller.typed_phones(labels) if labels else [] for labels in written)
        return Script(
            [[ScriptWord("", turn, way) for way in own] for turn, own in zip(turns, ways, strict=True)], inventory, {}
        )
