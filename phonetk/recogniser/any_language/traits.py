"""A phone as numbers, from which its state vectors are computed. A phone never heard in training has them too."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.phonetics.alphabets import PAUSE
from phonetk.phonetics.ipa import CLASSES, Phone, Sound, read_any

HALVES = 2
# Fixed here, so that the weights do not depend on the order of panphon's columns.
_FEATURES = (
    "syl son cons cont delrel lat nas strid voi sg cg ant cor distr lab hi lo back round velaric tense long".split()
)
_FLAGS = 3


def trait_count(letters: Sequence[str]) -> int:
    """The columns of `phone_traits`. The last are one for each of `letters`."""
    return _FLAGS + len(CLASSES) + 2 * len(_FEATURES) + len(letters)


def _vector(sound: Sound) -> list[int]:
    return [sound.features[name] for name in _FEATURES]


def _half_traits(phone: Phone, half: int, letters: Sequence[str]) -> list[float]:
    sound = phone.sounds[-half]
    flags = [0, half, len(phone.sounds) > 1]
    manner = [phone.manner == name for name in CLASSES]
    # Features leave some sounds alike, such as r and ɾ, so a letter that was heard in training has its own column.
    return [*flags, *manner, *_vector(sound), *_vector(phone.head), *(sound.base[0] == letter for letter in letters)]


@lru_cache(maxsize=4096)
def _traits_of(label: str, letters: tuple[str, ...]) -> np.ndarray:
    traits = np.zeros((HALVES, trait_count(letters)), np.float32)
    if label == PAUSE:
        traits[:, 0] = 1
    elif phone := read_any(label):
        traits[:] = [_half_traits(phone, half, letters) for half in range(HALVES)]
    else:
        raise PhonetkError(f"unknown phone: {label}")
    return traits


def phone_traits(labels: Sequence[str], letters: Sequence[str]) -> np.ndarray:
    """Float32 (labels, HALVES, trait_count), for labels in IPA. In a diphthong, each half is its own vowel."""
    return np.array([_traits_of(label, tuple(letters)) for label in labels])
