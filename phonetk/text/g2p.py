"""Pronunciations from eSpeak NG, for words that no lexicon has."""

import logging
import re
from collections.abc import Iterable

from phonetk.errors import PhonetkError
from phonetk.io.extras import require_extra
from phonetk.io.files import composed
from phonetk.text.lexicon import LIAISON, Lexicon

_MUTE_E = "(ə)"
_FRENCH_VOWELS = "aeiouyɑɛɔøœə"
_LIAISON_SOUND = {"s": "z", "x": "z", "z": "z", "t": "t", "d": "t", "n": "n"}
_NEVER_LINKED = {"et"}
# Said with their last consonant alone, and often without it before another word.
_UNSTABLE_ENDING = {"cinq", "six", "huit", "dix", "plus", "tous"}


def _french_variants(word: str, phones: list[str]) -> list[tuple[str, ...]]:
    """eSpeak gives a word's citation form; running speech adds a mute e and liaison."""
    before_vowel = [following[0] in _FRENCH_VOWELS for following in phones[1:]] + [False]
    phones = ["ɥ" if phone == "y" and glide else phone for phone, glide in zip(phones, before_vowel, strict=True)]
    closed = phones[-1][0] not in _FRENCH_VOWELS
    ending = [_MUTE_E] if closed and re.search(r"e(s|nt)?$", word) else []
    sound = _LIAISON_SOUND.get(word[-1])
    if sound and word not in _NEVER_LINKED and phones[-1] != sound:
        ending.append(sound + LIAISON)
    variants = [(*phones, *ending)]
    if word in _UNSTABLE_ENDING:
        variants.append((*phones[:-1], *ending) if closed else (*phones, "s"))
    return variants


def guess_pronunciations(words: Iterable[str], voice: str) -> Lexicon:
    """Leaves out a word for which eSpeak has no phones."""
    wanted = sorted(set(words))
    if not wanted:
        return {}
    require_extra("g2p", "phonemizer", "espeakng_loader")
    import espeakng_loader
    from phonemizer.backend import EspeakBackend
    from phonemizer.backend.espeak.wrapper import EspeakWrapper
    from phonemizer.separator import Separator

    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    quiet = logging.Logger("phonemizer", logging.ERROR)
    try:
        backend = EspeakBackend(voice, language_switch="remove-flags", logger=quiet)
    except RuntimeError as error:
        raise PhonetkError(f"eSpeak NG cannot use the voice '{voice}': {error}") from None
    lexicon: Lexicon = {}
    for word, spoken in zip(wanted, backend.phonemize(wanted, Separator(phone=" ", word="|"), True), strict=True):
        if phones := composed(spoken).replace("|", " ").replace("-", "").split():
            lexicon[word] = _french_variants(word, phones) if voice.startswith("fr") else [tuple(phones)]
    return lexicon
