"""What a set of labels means. The alphabet is decided for the whole set: T is a stop in ARPAbet and θ in X-SAMPA."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

from phonecodes import phonecodes

from phonetk.phonetics.ipa import Phone, read_ipa

Alphabet = Literal["ipa", "arpabet", "x-sampa", "roman"]
ALPHABETS: tuple[Alphabet, ...] = get_args(Alphabet)

PAUSE, UNKNOWN_SPEECH = "sil", "spn"
_SILENCES = {"sil", "pau", "sp", "h#", "#", "_", "<sil>", "<p:>", "<p>", "epi", "<eps>", "ssil", "sl", "..."}
_NOISE = re.compile(r"(?i)spn|nsn|lau|oov|unk|noise|<.*>|\[.*\]|\{.+\}")
_WORD_POSITION = re.compile(r"(?<=.)_[BIES]$")
_CLOSURES = {"cl", "vcl", "pcl", "tcl", "kcl", "bcl", "dcl", "gcl"}
_ARPABET_VOWELS = "aa ae ah ao aw ax ax-h axr ay eh er ey ih ix iy ow oy uh uw ux".split()
_ARPABET_CONSONANTS = "b ch d dh dx el em en eng f g hh hv jh k l m n ng nx p q r s sh t th v w y z zh".split()
# Plain letters as practical spellings and Festival's voices use them.
_ROMAN = {"c": "ts", "ch": "tʃ", "jh": "dʒ", "sh": "ʃ", "zh": "ʒ", "sch": "ɕ", "ng": "ŋ", "ny": "ɲ", "ur": "ʊ"}


def plain_arpabet(label: str) -> str:
    """Lower case and without stress, as TIMIT writes it. CMUdict's unstressed AH is a schwa."""
    return "ax" if label.upper() == "AH0" else label.lower().rstrip("012")


@lru_cache(maxsize=4096)
def _from_arpabet(label: str) -> Phone | None:
    plain = plain_arpabet(label)
    known = plain in _ARPABET_VOWELS or (plain in _ARPABET_CONSONANTS and label.isalpha())
    return read_ipa(phonecodes.timit2ipa(plain.upper())) if known else None


def _from_ipa(label: str) -> Phone | None:
    return None if label in ("ch", "sh", "zh", "sch", "jh") else read_ipa(label)


@lru_cache(maxsize=4096)
def _from_xsampa(label: str) -> Phone | None:
    # Its table drops the dental mark of n_d and takes the tie '_' for a letter.
    ipa = phonecodes.xsampa2ipa(label.replace("n_d", "n\u032a")).replace("_", "").replace(" ", "")
    return _from_ipa(ipa) if label.isascii() else None


_READERS: dict[Alphabet, Callable[[str], Phone | None]] = {
    "ipa": _from_ipa,
    "x-sampa": _from_xsampa,
    "roman": lambda label: read_ipa(_ROMAN.get(label, label)),
    "arpabet": _from_arpabet,
}


@lru_cache(maxsize=64)
def _likeliest(labels: frozenset[str]) -> Alphabet:
    """The alphabet that reads the most labels. Of equals, IPA, unless a vowel or the capitals say ARPAbet."""
    counts = {name: sum(read(label) is not None for label in labels) for name, read in _READERS.items()}
    arpabet = [label for label in labels if _from_arpabet(label)]
    capitals = sum(label.isupper() for label in arpabet)
    counts["arpabet"] = max(capitals, len(arpabet) - capitals)  # it is never written in mixed case
    counts["roman"] *= all(map(str.isascii, labels))
    if capitals > len(arpabet) / 2 or any(plain_arpabet(label) in _ARPABET_VOWELS for label in arpabet):
        return max(counts, key=lambda name: (counts[name], name == "arpabet"))
    return max(counts, key=counts.__getitem__)


@dataclass(frozen=True)
class Reading:
    """Each label's class, and its phone if it is one. A label that was not understood is in neither map.

    Beside the classes of phones there are 'silence', 'noise' and 'closure'. `plain` has every label without
    Kaldi's word position and ARPAbet's stress and capitals.
    """

    alphabet: Alphabet
    classes: dict[str, str]
    phones: dict[str, Phone]
    plain: dict[str, str]


def is_pause(label: str) -> bool:
    """Whether this is one of the usual labels for silence."""
    return label.strip().lower() in _SILENCES


def _non_phone(name: str) -> str | None:
    if is_pause(name):
        return "silence"
    return "closure" if name.lower() in _CLOSURES else "noise" if _NOISE.fullmatch(name) else None


def read_labels(labels: Iterable[str], alphabet: Alphabet | None = None) -> Reading:
    """The meaning of a tier's, a lexicon's or a corpus's labels."""
    written = {label: label.strip() for label in labels}
    classes = {label: kind for label, name in written.items() if (kind := _non_phone(_WORD_POSITION.sub("", name)))}
    spoken = {label: name for label, name in written.items() if label not in classes}
    # Kaldi gives every phone its place in the word; a lone t_S is X-SAMPA's affricate.
    if 2 * sum(bool(_WORD_POSITION.search(name)) for name in spoken.values()) > len(spoken):
        spoken = {label: _WORD_POSITION.sub("", name) for label, name in spoken.items()}
    alphabet = alphabet or _likeliest(frozenset(spoken.values()))
    phones = {label: phone for label, name in spoken.items() if (phone := _READERS[alphabet](name))}
    plain = {label: plain_arpabet(name) if alphabet == "arpabet" else name for label, name in spoken.items()}
    return Reading(
        alphabet, classes | {label: phone.manner for label, phone in phones.items()}, phones, written | plain
    )
