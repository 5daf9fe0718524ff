"""Looking words up: in each lexicon, and then through G2P."""

from collections import ChainMap
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from phonetk.text.g2p import guess_pronunciations
from phonetk.text.lexicon import Lexicon, split_unknown

# From a lexicon and some words to its entries for them, perhaps in other labels.
Entries = Callable[[Lexicon, Collection[str]], Lexicon]


class LookedUp(NamedTuple):
    """The sentences with unknown compounds split, and the pronunciations of their words, where any was found."""

    sentences: list[list[str]]
    lexicon: Lexicon
    guessed: Lexicon

    @property
    def unknown(self) -> list[str]:
        """The words with no pronunciation, sorted."""
        return sorted({word for sentence in self.sentences for word in sentence} - self.lexicon.keys())


def look_up(
    sentences: Sequence[Sequence[str]], lexicons: Sequence[Lexicon], g2p_voice: str | None, entries: Entries
) -> LookedUp:
    """The first of the lexicons that has a word gives all its pronunciations."""
    known = ChainMap(*lexicons)
    split = [split_unknown(sentence, known) for sentence in sentences]
    vocabulary = {word for sentence in split for word in sentence}
    guessed = guess_pronunciations(split, known, g2p_voice) if g2p_voice else {}
    found: Lexicon = {}
    for lexicon in reversed([*lexicons, guessed]):
        found |= entries(lexicon, vocabulary)
    return LookedUp(split, found, guessed)
