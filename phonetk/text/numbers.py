"""Numbers and sums of money as they are read aloud."""

import re

from num2words import CONVERTER_CLASSES, num2words

from phonetk.errors import PhonetkError

_MOST_DIGITS = 15
_DECIMAL_POINT = {"en", "ar", "bn", "he", "hi", "ja", "kn", "ko", "te", "th", "zh"}  # the others write a comma
_ORDINAL_ENDINGS = {"en": "st|nd|rd|th", "fr": "ers?|ère|re|ème|e"}
# For one, and for any other amount.
_CURRENCIES = {
    "en": {"$": ("dollar", "dollars"), "€": ("euro", "euros"), "£": ("pound", "pounds")},
    "fr": {"$": ("dollar", "dollars"), "€": ("euro", "euros"), "£": ("livre", "livres")},
    "es": {"$": ("dólar", "dólares"), "€": ("euro", "euros"), "£": ("libra", "libras")},
    "pt": {"$": ("dólar", "dólares"), "€": ("euro", "euros"), "£": ("libra", "libras")},
    "it": {"$": ("dollaro", "dollari"), "€": ("euro", "euro"), "£": ("sterlina", "sterline")},
    "de": {"$": ("Dollar", "Dollar"), "€": ("Euro", "Euro"), "£": ("Pfund", "Pfund")},
    "nl": {"$": ("dollar", "dollar"), "€": ("euro", "euro"), "£": ("pond", "pond")},
}
_MULTIPLES = r"\s+(?:thousand|million|billion|trillion)\b"


def _pattern(language: str) -> re.Pattern[str]:
    """Digits in threes are thousands, unless the language's decimal mark parts them. Any other mark is decimal."""
    thousands = ",\u00a0\u202f" if language in _DECIMAL_POINT else ". \u00a0\u202f'"
    return re.compile(
        rf"(?:(?P<before>[$€£])\s?)?(?P<whole>[1-9]\d{{0,2}}(?:[{thousands}]\d{{3}})+(?!\d)|\d+)"
        rf"(?:[.,](?P<fraction>\d+)(?![.,]?\d)|(?P<ordinal>{_ORDINAL_ENDINGS.get(language, '(?!)')})\b)?"
        rf"(?(before)(?P<multiple>{_MULTIPLES})?|(?:\s?(?P<after>[$€£]))?)"
    )


def _cardinal(digits: str, language: str) -> str:
    if len(digits) > _MOST_DIGITS or (len(digits) > 1 and int(digits[0]) == 0):
        return " ".join(num2words(int(digit), lang=language) for digit in digits)
    return num2words(int(digits), lang=language)


def _fraction(digits: str, language: str) -> str:
    """English reads each digit; other languages read a few as one number."""
    point = CONVERTER_CLASSES[language].pointword
    each = language in _DECIMAL_POINT or len(digits) > 3
    return f"{point} {' '.join(_cardinal(part, language) for part in (digits if each else [digits]))}"


def _spelt(match: re.Match[str], language: str) -> str:
    digits, fraction = re.sub(r"\D", "", match["whole"]), match["fraction"]
    if match["ordinal"] and len(digits) <= _MOST_DIGITS:
        words = num2words(int(digits), lang=language, to="ordinal")
        return words.replace("premier", "première") if match["ordinal"] in ("re", "ère") else words
    if language == "en" and re.fullmatch(r"1[1-9]\d\d", match[0]):
        return num2words(int(digits), lang=language, to="year")
    parts = [_cardinal(digits, language)]
    symbol = match["before"] or match["after"]
    one, many = _CURRENCIES.get(language, {}).get(symbol, (symbol, symbol))
    if symbol and not match["multiple"] and len(fraction or "00") == 2:
        cents = [_cardinal(str(int(fraction)), language)] if int(fraction or 0) else []
        return " ".join([*parts, one if digits == "1" else many, *cents])
    return " ".join(filter(None, [*parts, fraction and _fraction(fraction, language), match["multiple"], many]))


def spell_numbers(text: str, language: str) -> str:
    """`language` is a primary tag, such as 'fr'. A currency that it has no word for stays a symbol."""
    try:
        return _pattern(language).sub(lambda match: f" {_spelt(match, language)} ", text)
    except (NotImplementedError, KeyError, OverflowError):
        raise PhonetkError(f"cannot spell numbers in the language '{language}'") from None
