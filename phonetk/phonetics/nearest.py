"""The phone of an inventory that is most like a given one."""

from functools import lru_cache

from phonetk.phonetics.alphabets import PAUSE
from phonetk.phonetics.ipa import Phone, read_any

# How much a difference in each feature matters; any other counts 1.
_WEIGHTS = {
    "syl": 3,
    "son": 3,
    "cons": 2,
    "cont": 3,
    "nas": 2,
    "voi": 1.5,
    "lab": 1.5,
    "cor": 1.5,
    "hi": 1.5,
    "lo": 1.5,
}
_WEIGHTS |= {"long": 0.2, "sg": 0.3, "cg": 0.3, "tense": 0.5, "distr": 0.3, "delrel": 0.5}


def distance(first: Phone, second: Phone) -> float:
    """0 for the same phone, under 1 for the same letters, and more the more their classes and features differ."""
    ours, theirs = first.head.features, second.head.features
    features = sum(_WEIGHTS.get(name, 1) * abs(ours[name] - theirs[name]) / 2 for name in ours)
    if first.letters == second.letters:
        return 0.0 if first.ipa == second.ipa else 0.1 + 0.02 * features
    others = (first.head.base != second.head.base) / 2 + abs(len(first.sounds) - len(second.sounds)) / 2
    return 1 + features + others + 4 * (first.manner != second.manner)


@lru_cache(maxsize=4096)
def nearest_phone(label: str, inventory: tuple[str, ...]) -> str:
    """Both are in IPA. A label that is in the inventory is its own nearest, even if it is no phone."""
    if label in inventory or (phone := read_any(label)) is None:
        return label if label in inventory else inventory[0]
    candidates = {other: candidate for other in inventory if other != PAUSE and (candidate := read_any(other))}
    return min(candidates, key=lambda other: distance(phone, candidates[other]))


def broad_halves(label: str, broad: tuple[str, ...]) -> tuple[str, str]:
    """The nearest phone for each half: a diphthong is two broad vowels."""
    phone = read_any(label)
    if phone and len(phone.sounds) > 1 and phone.manner == "vowel":
        return nearest_phone(Phone(phone.sounds[:1]).ipa, broad), nearest_phone(Phone(phone.sounds[-1:]).ipa, broad)
    return nearest_phone(label, broad), nearest_phone(label, broad)
