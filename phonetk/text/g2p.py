"""Pronunciations from eSpeak NG, for words that no lexicon has."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from functools import lru_cache
from itertools import chain, pairwise

from phonetk.errors import PhonetkError
from phonetk.io.extras import require_extra
from phonetk.io.files import composed
from phonetk.languages import primary
from phonetk.text.lexicon import LIAISON, Lexicon

_VOICES = {
    "en": "en-us",
    "en-gb": "en-gb",
    "fr": "fr-fr",
    "fr-be": "fr-be",
    "fr-ch": "fr-ch",
    "pt-br": "pt-br",
    "zh": "cmn",
    "no": "nb",
}
_VOICES |= dict.fromkeys(["es-419", "es-mx", "es-ar", "es-co", "es-cl"], "es-419")
MUTE_E = "(ə)"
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
    ending = [MUTE_E] if closed and re.search(r"e(s|nt)?$", word) else []
    sound = _LIAISON_SOUND.get(word[-1])
    if sound and word not in _NEVER_LINKED and phones[-1] != sound:
        ending.append(sound + LIAISON)
    variants = [(*phones, *ending)]
    if word in _UNSTABLE_ENDING:
        variants.append((*phones[:-1], *ending) if closed else (*phones, "s"))
    return variants


def voice_for(language: str) -> str:
    """The eSpeak NG voice for a language tag."""
    tag = language.lower().replace("_", "-")
    return _VOICES.get(tag) or _VOICES.get(primary(tag) or "") or primary(tag) or tag


@lru_cache(maxsize=2)
def _phonemizer(voice: str, with_stress: bool) -> Callable[[list[str]], list[list[list[str]]]]:
    """A function from texts to the phones of each of their words."""
    require_extra("g2p", "phonemizer", "espeakng_loader")
    import espeakng_loader
    from phonemizer.backend import EspeakBackend
    from phonemizer.backend.espeak.wrapper import EspeakWrapper
    from phonemizer.separator import Separator

    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    quiet = logging.Logger("phonemizer", logging.ERROR)
    try:
        backend = EspeakBackend(voice, with_stress=with_stress, language_switch="remove-flags", logger=quiet)
    except RuntimeError as error:
        raise PhonetkError(f"eSpeak NG cannot use the voice '{voice}': {error}") from None

    def phonemize(texts: list[str]) -> list[list[list[str]]]:
        spoken = backend.phonemize(texts, Separator(phone=" ", word="|"), True) if texts else []
        return [[word.replace("-", "").split() for word in composed(text).split("|")] for text in spoken]

    return phonemize


def _letters_in_context(sentences: Sequence[Sequence[str]], wanted: set[str]) -> Counter[tuple[str, str]]:
    """How often each word of one letter comes before each other word."""
    pairs = (pair for sentence in sentences for pair in pairwise(sentence))
    return Counter(pair for pair in pairs if len(pair[0]) == 1 and pair[0] in wanted)


def guess_pronunciations(
    sentences: Sequence[Sequence[str]], known: Container[str], voice: str, with_stress: bool = False
) -> Lexicon:
    """For the words that are not `known`, less those that were cut off and any for which eSpeak has no phones.

    Alone, a letter is read as its name. So a word of one letter is also read before the words that follow it,
    and the commonest of those readings comes first.
    """
    wanted = sorted(
        {word for sentence in sentences for word in sentence if word not in known and not word.endswith("-")}
    )
    if not wanted:
        return {}
    phonemize = _phonemizer(voice, with_stress and not voice.startswith("fr"))
    readings: dict[str, Counter[tuple[str, ...]]] = {word: Counter() for word in wanted}
    contexts = _letters_in_context(sentences, set(wanted))
    for (pair, count), spoken in zip(contexts.items(), phonemize([" ".join(pair) for pair in contexts]), strict=True):
        if len(spoken) > 1:
            readings[pair[0]][tuple(spoken[0])] += count
    for word, spoken in zip(wanted, phonemize(wanted), strict=True):
        readings[word][tuple(chain.from_iterable(spoken))] += 0

    lexicon: Lexicon = {}
    for word, counts in readings.items():
        for phones in (phones for phones, _ in counts.most_common() if phones):
            ways = _french_variants(word, list(phones)) if voice.startswith("fr") else [phones]
            lexicon[word] = list(dict.fromkeys([*lexicon.get(word, ()), *ways]))
    return lexicon
