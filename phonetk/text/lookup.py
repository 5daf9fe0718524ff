"""Looking words up: in each lexicon, and then through G2P."""

from collections import ChainMap
from collections.abc import Callable, Collection, Container, Sequence
from typing import NamedTuple

from phonetk.text.lexicon import AnyLexicon, Lexicon, entries_in, split_unknown

# From a lexicon and some words to its entries for them, perhaps in other labels.
Entries = Callable[[AnyLexicon, Collection[str]], Lexicon]
# From sentences and the words that are known to pronunciations for the others.
Guess = Callable[[Sequence[Sequence[str]], Container[str]], Lexicon]


class LookedUp(NamedTuple):
    """The sentences with unknown compounds split, and the pronunciations of their words, where any was found.

    `as_written` has the same pronunciations in their lexicons' own symbols; `guessed` has those that came from G2P.
    """

    sentences: list[list[str]]
    lexicon: Lexicon
    as_written: Lexicon
    guessed: Lexicon

    @property
    def unknown(self) -> list[str]:
        """The words with no pronunciation, sorted."""
        return sorted({word for sentence in self.sentences for word in sentence} - self.lexicon.keys())


def look_up(
    sentences: Sequence[Sequence[str]], lexicons: Sequence[AnyLexicon], guess: Guess | None, entries: Entries
) -> LookedUp:
    """The first of the lexicons that has a word gives all its pronunciations."""
    known: AnyLexicon = ChainMap(*lexicons)  # type: ignore[arg-type]
    split = [split_unknown(sentence, known) for sentence in sentences]
    vocabulary = {word for sentence in split for word in sentence}
    guessed = guess(split, known) if guess else {}
    found: Lexicon = {}
    written: Lexicon = {}
    for lexicon in reversed([*lexicons, guessed]):
        found |= entries(lexicon, vocabulary)
        written |= entries_in(lexicon, vocabulary, {})
    return LookedUp(split, found, written, guessed)
