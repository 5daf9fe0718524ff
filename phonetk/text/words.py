"""A written sentence as the words that were spoken."""

import regex

from phonetk.languages import primary
from phonetk.text.numbers import spell_numbers

_BRACKETED = regex.compile(r"\[[^\]]*\]|<[^>]*>|\{[^}]*\}")
_WHOLLY_PARENTHESISED = regex.compile(r"\s*\([^)]*\)\s*")
# Vowel signs and joiners are part of a word. A sum's symbol that was not spelt out stays, as a word that no lexicon
# has.
_WORD = regex.compile(r"[\p{L}\p{M}]+(?:['-][\p{L}\p{M}]+)*")
_TOKEN = regex.compile(r"[\p{L}\p{N}]\w*(?:['-]\w+)*(?:-(?=[\s,.…]|$))?|[$€£]")
_SYMBOLS = {
    "en": {"%": "percent", "&": "and", "+": "plus", "@": "at"},
    "fr": {"%": "pour cent", "&": "et", "+": "plus", "#": "dièse", "*": "étoile", "€": "euros", "$": "dollars"},
}
_ABBREVIATIONS = {
    "en": {"Mr": "mister", "Mrs": "missus", "Dr": "doctor"},
    "fr": {"M": "monsieur", "MM": "messieurs", "Mme": "madame", "Mlle": "mademoiselle", "etc": "et cetera"},
}


def is_non_speech(text: str) -> bool:
    """Whether a transcript only describes a sound, as in '[beep]' or '(laughter)'."""
    return bool(text.strip()) and (bool(_WHOLLY_PARENTHESISED.fullmatch(text)) or not _BRACKETED.sub("", text).strip())


def spoken_words(text: str, language: str | None, cut_offs: bool = False) -> list[str]:
    """Lower-case words with inner apostrophes and hyphens kept. Numbers are spelt out if the language is known.

    With `cut_offs`, a word such as 'becau-' keeps its hyphen.
    """
    language = primary(language)
    text = (
        _BRACKETED.sub(" ", text)
        .replace("’", "'")
        .replace("ʼ", "'")
        .replace("‘", "'")
        .replace("‐", "-")
        .replace("‑", "-")
        .replace("\u00ad", "")
    )
    # Some corpora write elision as "l' homme".
    text = regex.sub(r"(?i)\b([cdjlmnst]|\w*qu)'\s+(?=\w)", r"\1'", text) if language == "fr" else text
    if language:
        for short, full in _ABBREVIATIONS.get(language, {}).items():
            text = regex.sub(rf"\b{short}\b\.(?=\s+\w)" if len(short) == 1 else rf"\b{short}\b\.?", full, text)
        text = spell_numbers(text, language)
        text = text.translate({ord(symbol): f" {word} " for symbol, word in _SYMBOLS.get(language, {}).items()})
    words = _TOKEN.findall(text.lower())
    return words if cut_offs else [word.removesuffix("-") for word in words]


def capitalised_inside(text: str) -> set[str]:
    """Capitalised words that start no sentence: our test for a proper noun."""
    if text.isupper():
        return set()
    found = set()
    for sentence in regex.split(r"(?<!\bM)[.!?:…«\"]+", _BRACKETED.sub(" ", text).replace("’", "'")):
        parts = [part for word in _WORD.findall(sentence) for part in word.split("'")]
        found |= {part for part in parts[1:] if len(part) > 1 and part[0].isupper()}
    return found


def proper_nouns(text: str, known: set[str]) -> list[str]:
    """`known` is `capitalised_inside` over a corpus, so that a name counts at the start of a sentence too."""
    return sorted(set(regex.findall(r"[\p{L}\p{M}]+(?:-[\p{L}\p{M}]+)*", text)) & known)
