"""A written sentence as the words that were spoken."""

import re

from num2words import num2words

from phonetk.errors import PhonetkError

_BRACKETED = re.compile(r"\[[^\]]*\]|<[^>]*>|\{[^}]*\}")
_WHOLLY_PARENTHESISED = re.compile(r"\s*\([^)]*\)\s*")
_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f])"
_WORD = re.compile(rf"{_LETTER}+(?:['-]{_LETTER}+)*")
_TOKEN = re.compile(r"(?:[\w\u0300-\u036f])+(?:['-][\w\u0300-\u036f]+)*")
_SYMBOLS = {
    "en": {"%": "percent", "&": "and", "+": "plus", "@": "at"},
    "fr": {
        "%": "pour cent",
        "&": "et",
        "+": "plus",
        "#": "dièse",
        "*": "étoile",
        "€": "euros",
        "$": "dollars",
    },
}
_ABBREVIATIONS = {
    "en": {"Mr": "mister", "Mrs": "missus", "Dr": "doctor"},
    "fr": {"M": "monsieur", "MM": "messieurs", "Mme": "madame", "Mlle": "mademoiselle", "etc": "et cetera"},
}
_NUMBERS = {
    "en": r"(?P<whole>\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(?P<fraction>\d+)|(?P<ordinal>st|nd|rd|th)\b)?",
    "fr": r"(?P<whole>\d{1,3}(?:[ \u00a0\u202f.]\d{3})+(?!\d)|\d+)"
    r"(?:,(?P<fraction>\d+)|(?P<ordinal>ers?|ère|re|ème|e)\b)?",
}
_ANY_NUMBER = r"(?P<whole>\d+)(?P<fraction>)(?P<ordinal>)"
_MOST_DIGITS = 15


def is_non_speech(text: str) -> bool:
    """Whether a transcript only describes a sound, as in '[beep]' or '(laughter)'."""
    return bool(text.strip()) and (bool(_WHOLLY_PARENTHESISED.fullmatch(text)) or not _BRACKETED.sub("", text).strip())


def _spelt_number(match: re.Match[str], language: str) -> str:
    digits = re.sub(r"\D", "", match["whole"])
    try:
        if len(digits) > _MOST_DIGITS or (len(digits) > 1 and digits[0] == "0"):
            words = " ".join(num2words(int(digit), lang=language) for digit in digits)
        elif match["fraction"]:
            words = num2words(f"{digits}.{match['fraction'][:_MOST_DIGITS]}", lang=language)
        elif language == "en" and re.fullmatch(r"1[1-9]\d\d", match[0]):
            words = num2words(int(digits), lang=language, to="year")
        else:
            words = num2words(int(digits), lang=language, to="ordinal" if match["ordinal"] else "cardinal")
    except NotImplementedError:
        raise PhonetkError(f"cannot spell numbers in the language '{language}'") from None
    return f" {words.replace('premier', 'première') if match['ordinal'] in ('re', 'ère') else words} "


def spoken_words(text: str, language: str | None) -> list[str]:
    """Lower-case words with inner apostrophes and hyphens kept. Numbers are spelt out if the language is known."""
    text = _BRACKETED.sub(" ", text).replace("’", "'").replace("ʼ", "'").replace("\u00ad", "")
    # Some corpora write elision as "l' homme".
    text = re.sub(r"(?i)\b([cdjlmnst]|\w*qu)'\s+(?=\w)", r"\1'", text) if language == "fr" else text
    if language:
        for short, full in _ABBREVIATIONS.get(language, {}).items():
            text = re.sub(rf"\b{short}\b\.(?=\s+\w)" if len(short) == 1 else rf"\b{short}\b\.?", full, text)
        text = text.translate({ord(symbol): f" {word} " for symbol, word in _SYMBOLS.get(language, {}).items()})
        text = re.sub(_NUMBERS.get(language, _ANY_NUMBER), lambda match: _spelt_number(match, language), text)
    return _TOKEN.findall(text.lower())


def capitalised_inside(text: str) -> set[str]:
    """Capitalised words that start no sentence: our test for a proper noun."""
    if text.isupper():
        return set()
    found = set()
    for sentence in re.split(r"(?<!\bM)[.!?:…«\"]+", _BRACKETED.sub(" ", text).replace("’", "'")):
        parts = [part for word in _WORD.findall(sentence) for part in word.split("'")]
        found |= {part for part in parts[1:] if len(part) > 1 and part[0].isupper()}
    return found


def proper_nouns(text: str, known: set[str]) -> list[str]:
    """`known` is `capitalised_inside` over a corpus, so that a name counts at the start of a sentence too."""
    return sorted(set(re.findall(r"[^\W\d_]+(?:-[^\W\d_]+)*", text)) & known)
