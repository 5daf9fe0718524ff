"""A user's phones, in whatever alphabet, as a model's own labels."""

from collections.abc import Collection, Sequence

from phonetk.phonetics.alphabets import PAUSE, UNKNOWN_SPEECH, Alphabet, read_labels
from phonetk.phonetics.ipa import Phone, read_any
from phonetk.phonetics.nearest import nearest_phone
from phonetk.phonetics.phone_set import PhoneSet


def respelt(
    symbols: Collection[str], labels: Sequence[str], phones: PhoneSet, alphabet: Alphabet | None = None
) -> dict[str, str]:
    """The model's label for each symbol that names the same phone, or the same but for its diacritics.

    `labels` are the model's. Symbols that are all its own, or its corpus's, are taken as they are.
    """
    known = {*labels, *phones.training_map, *phones.spellings}
    model = phones.read(labels)
    if set(symbols) <= known and alphabet in (None, model.alphabet):
        return {symbol: symbol for symbol in symbols}
    users = read_labels(symbols, alphabet)
    by_letters = {phone.letters: label for label, phone in reversed(model.phones.items())}
    by_ipa = {phone.ipa: label for label, phone in reversed(model.phones.items())}
    found = {}
    for symbol in symbols:
        phone, plain = users.phones.get(symbol), users.plain[symbol]
        if users.alphabet == model.alphabet == "arpabet" and plain in known:
            found[symbol] = plain
        elif phone and (label := by_ipa.get(phone.ipa) or by_ipa.get(phone.letters) or by_letters.get(phone.letters)):
            found[symbol] = label
        elif users.classes.get(symbol) == "silence":
            found[symbol] = phones.pause
        elif symbol in known and (phone is None or symbol not in model.phones):
            found[symbol] = symbol
    return found


def in_ipa(symbols: Collection[str], alphabet: Alphabet | None = None) -> dict[str, list[str]]:
    """A lexicon's symbols as IPA phones, without stress. One that is IPA keeps its spelling; 'ɑːɹ' is two phones."""
    reading, spelt = read_labels(symbols, alphabet), {}
    for symbol in symbols:
        typed = symbol.strip("ˈˌ.")
        phone = reading.phones.get(symbol) or (read_any(symbol) if reading.alphabet == "ipa" else None)
        if symbol in reading.classes and phone is None:
            spelt[symbol] = [UNKNOWN_SPEECH if reading.classes[symbol] == "noise" else PAUSE]
        elif phone and phone.manner == "vowel" and phone.sounds[-1].base in "ɹlnr":
            spelt[symbol] = [Phone(phone.sounds[:-1]).ipa, Phone(phone.sounds[-1:]).ipa]
        elif phone or not typed:
            spelt[symbol] = [typed if reading.alphabet == "ipa" else phone.ipa] if phone else []
    return spelt


def approximated(
    symbols: Collection[str], labels: Sequence[str], phones: PhoneSet, alphabet: Alphabet | None = None
) -> dict[str, list[str]]:
    """As `respelt`, but a phone that the model lacks becomes its nearest."""
    found = {symbol: [label] for symbol, label in respelt(symbols, labels, phones, alphabet).items()}
    by_ipa = {phone.ipa: label for label, phone in reversed(phones.read(labels).phones.items())}
    for symbol, parts in in_ipa(symbols, alphabet).items() if by_ipa else ():
        nearest = [part if part == UNKNOWN_SPEECH else by_ipa[nearest_phone(part, tuple(by_ipa))] for part in parts]
        found.setdefault(symbol, nearest)
    return found
