"""A user's phones, in whatever alphabet, as a model's own labels."""

from collections.abc import Collection, Sequence

from phonetk.phonetics.alphabets import Alphabet, read_labels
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
