"""Reading IPA, as it is printed and as people type it."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from phonetk.phonetics.features import Features, feature_table

TIE = "\u0361"
CLASSES = ("stop", "affricate", "fricative", "nasal", "approximant", "vowel", "glottal", "click")

# Keyboard stand-ins, look-alikes and letters that panphon writes another way.
_SPELLINGS = str.maketrans({
    "g": "ɡ", ":": "ː", "'": "ʼ", "’": "ʼ", "!": "ǃ", "\u035c": TIE, "\u030a": "\u0325", "ʱ": "ʰ", "ʽ": "ʰ",
    "ɚ": "ə˞", "ɝ": "ɜ˞", "ᵻ": "ɨ", "ᵿ": "ʉ", "ǝ": "ə", "ε": "ɛ", "ı": "ɪ", "ɩ": "ɪ", "ɷ": "ʊ", "ɿ": "ɨ", "ʅ": "ɨ",
    "ᴀ": "a", "ᴇ": "e", "ʧ": "t͡ʃ", "ʤ": "d͡ʒ", "ʦ": "t͡s", "ʣ": "d͡z", "ʨ": "t͡ɕ", "ʥ": "d͡ʑ", "ʡ": "ʔ", "ʜ": "ħ",
    "ʢ": "ʕ", "ⱱ": "ʋ", "ȵ": "ɲ", "ȶ": "c", "ȡ": "ɟ", "ł": "ɫ", "ƥ": "ɓ̥", "ƭ": "ɗ̥", "ƙ": "ɠ̥",
})  # fmt: skip
_PRENASALS = str.maketrans("ᵐⁿᵑᶮᶯᶬ", "mnŋɲɳɱ")
_PROSODY = re.compile("[ˈˌ˥˦˧˨˩ꜛꜜ↑↓↗↘.‿0-9⁰¹²³⁴⁵⁶\u0300\u0301\u0302\u0304\u030b\u030c\u030f\u1dc4-\u1dc9]")
_LIQUIDS_AND_GLIDES = "ʁ"  # a fricative to panphon, but French and German use it as their r


class Sound(NamedTuple):
    """One letter, or a tied pair that panphon knows, with the diacritics that belong to it."""

    base: str
    marks: str = ""

    @property
    def features(self) -> Features:
        """The letter's features, as its diacritics change them."""
        table = feature_table()
        features = dict(table.bases[self.base])
        for mark in self.marks:
            features |= table.diacritics.get(mark, {})
        if "\u0325" in self.marks or "\u032c" in self.marks:  # devoiced or voiced, whatever the letter
            features["voi"] = -1 if "\u0325" in self.marks else 1
        return features

    @property
    def manner(self) -> str:
        """One of CLASSES, by the letter alone: a nasalised vowel is a vowel, and a syllabic nasal a nasal."""
        has = {name for name, value in feature_table().bases[self.base].items() if value > 0}
        if "velaric" in has:
            return "click"
        if self.base in "ʔhɦ":
            return "glottal"
        if "syl" in has:
            return "vowel"
        if "nas" in has:
            return "nasal"
        if "son" in has or self.base in _LIQUIDS_AND_GLIDES:
            return "approximant"
        if "cont" in has:
            return "fricative"
        return "affricate" if "delrel" in has and TIE in self.base else "stop"


@dataclass(frozen=True)
class Phone:
    """What one label stands for: a sound, or a few that count as one, as in a diphthong or a prenasalised stop."""

    sounds: tuple[Sound, ...]

    @property
    def ipa(self) -> str:
        """Without ties, stress or tone, so that two spellings of a phone compare equal."""
        return unicodedata.normalize("NFC", "".join(base + marks for base, marks in self.sounds).replace(TIE, ""))

    @property
    def letters(self) -> str:
        """The phone without its diacritics."""
        return unicodedata.normalize("NFC", re.sub(f"[{TIE}\u032a]", "", "".join(sound.base for sound in self.sounds)))

    @property
    def head(self) -> Sound:
        """The sound that gives the phone its class."""
        return min(self.sounds, key=lambda sound: _HEAD_ORDER.index(sound.manner))

    @property
    def manner(self) -> str:
        """One of CLASSES."""
        manners = [sound.manner for sound in self.sounds]
        if self.head.manner == "stop" and "fricative" in manners[manners.index("stop") :]:
            return "affricate"
        return self.head.manner

    @property
    def voiced(self) -> bool:
        """By its head."""
        return self.head.features["voi"] > 0


_HEAD_ORDER = ("click", "affricate", "stop", "vowel", "fricative", "nasal", "approximant", "glottal")


def is_diacritic(character: str) -> bool:
    """Whether a character modifies a letter."""
    return unicodedata.category(character) in ("Mn", "Lm", "Sk") and character not in feature_table().bases


def read_sounds(text: str) -> list[Sound] | None:
    """None if any character is not IPA. Stress and tone are passed over."""
    plain = _PROSODY.sub("", unicodedata.normalize("NFD", text.translate(_SPELLINGS)).translate(_SPELLINGS))
    rest, bases = plain[:1].translate(_PRENASALS) + plain[1:], feature_table().bases
    sounds: list[Sound] = []
    early_marks = ""
    while rest:
        base = next((rest[:size] for size in (5, 4, 3, 2, 1) if rest[:size] in bases), None)
        if base:
            sounds.append(Sound(base, early_marks))
            early_marks = ""
        elif not is_diacritic(rest[0]):
            return None
        elif sounds:
            sounds[-1] = Sound(sounds[-1].base, sounds[-1].marks + rest[0].replace(TIE, ""))
        else:
            early_marks += rest[0]
        rest = rest[len(base or " ") :]
    return sounds or None


def _makes_one_phone(sounds: list[Sound]) -> bool:
    manners = " ".join(sound.manner for sound in sounds)
    vocalic = r"(approximant )?vowel( vowel){0,2}( approximant| nasal| glottal)?"
    consonantal = r"(glottal |nasal )?(stop )?\w+( approximant| glottal)?"
    return bool(re.fullmatch(vocalic, manners)) or ("vowel" not in manners and bool(re.fullmatch(consonantal, manners)))


@lru_cache(maxsize=4096)
def read_any(label: str) -> Phone | None:
    """Any run of IPA as one unit. A doubled letter is a long one, and an h after a stop its aspiration."""
    sounds: list[Sound] = []
    for sound in read_sounds(label) or ():
        if sounds and sounds[-1] == Sound(sound.base):
            sounds[-1] = Sound(sound.base, sound.marks + "ː")
        elif sounds and sound.base in "hɦ" and sounds[-1].manner in ("stop", "affricate", "fricative"):
            sounds[-1] = Sound(sounds[-1].base, sounds[-1].marks + "ʰ" + sound.marks)
        else:
            sounds.append(sound)
    return Phone(tuple(sounds)) if sounds else None


def read_ipa(label: str) -> Phone | None:
    """None unless the label is one phone."""
    return phone if (phone := read_any(label)) and _makes_one_phone(list(phone.sounds)) else None


def split_ipa(text: str) -> list[str]:
    """IPA typed without spaces, as its phones. Each keeps its diacritics, tone and stress mark, just as typed."""
    phones: list[str] = []
    has_letter = False
    for character in text:
        is_letter = bool(read_sounds(character)) and character not in "ᵐⁿᵑᶮᶯᶬ"
        tied = bool(phones) and phones[-1][-1] in (TIE, "\u035c")
        if not phones or (has_letter and ((is_letter and not tied) or character in "ˈˌᵐⁿᵑᶮᶯᶬ")):
            phones.append("")
            has_letter = False
        phones[-1] += character
        has_letter |= is_letter
    return phones if has_letter or len(phones) < 2 else [*phones[:-2], "".join(phones[-2:])]
