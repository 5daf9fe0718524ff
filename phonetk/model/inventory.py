"""The phones that an analysis listens for: a model's own, or a user's."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

from phonetk.errors import PhonetkError, some
from phonetk.model.package import Acoustics
from phonetk.phonetics.alphabets import PAUSE, Alphabet, Reading, read_labels
from phonetk.phonetics.ipa import read_any
from phonetk.phonetics.nearest import broad_halves
from phonetk.phonetics.phone_set import KNOWN_CLASSES, PhoneSet
from phonetk.phonetics.respelling import approximated
from phonetk.recogniser.interface import Recogniser


@dataclass(frozen=True)
class Inventory:
    """`labels` are as they will be written, and `phones` describes them.

    `heard_as` is the recogniser's name for each.
    """

    labels: list[str]
    heard_as: list[str]
    phones: PhoneSet

    @cached_property
    def reading(self) -> Reading:
        """What the labels mean."""
        return self.phones.read(self.labels)

    @staticmethod
    def of(acoustics: Acoustics[Recogniser]) -> "Inventory":
        """The model's own."""
        return Inventory(acoustics.labels, acoustics.labels, acoustics.phones)

    @staticmethod
    def of_users(
        acoustics: Acoustics[Recogniser], labels: Collection[str], alphabet: Alphabet | None, with_rivals: bool = False
    ) -> "Inventory":
        """A user's phones in their own spelling, and the model's pause and closures.

        `with_rivals` adds the model's other phones, without which any phone of a short transcript would seem certain.
        """
        model, reading = acoustics.phones, read_labels(labels, alphabet)
        heard_as = {label: model.pause for label in labels if label in reading.classes and label not in reading.phones}
        spoken = [label for label in labels if label not in heard_as]
        if acoustics.recogniser.takes_any_phone:
            found = {label: reading.phones.get(label) or read_any(label) for label in spoken}
            heard_as |= {label: phone.ipa for label, phone in found.items() if phone}
        else:
            nearest = approximated(spoken, acoustics.labels, model, reading.alphabet)
            heard_as |= {label: ways[0] for label, ways in nearest.items() if ways and ways[0] in acoustics.labels}
        if strange := sorted(set(labels) - heard_as.keys()):
            raise PhonetkError(f"unknown phone: {some(strange, 10)}; see --alphabet")
        kept = (
            acoustics.labels
            if with_rivals
            else [model.pause, *sorted(model.members("closure") & set(acoustics.labels))]
        )
        heard_as = {label: label for label in kept} | dict(sorted(heard_as.items()))
        return Inventory(list(heard_as), list(heard_as.values()), _described(heard_as, acoustics, with_rivals))


def _described(heard_as: dict[str, str], acoustics: Acoustics[Recogniser], with_rivals: bool) -> PhoneSet:
    """Each label is what the recogniser hears it as. Phones that differ only in diacritics are scored alike."""
    model = acoustics.phones
    reading = model.read(list(dict.fromkeys(heard_as.values())))
    phones = {label: reading.phones.get(name) or read_any(name) for label, name in heard_as.items() if name != PAUSE}
    kinds = {
        label: reading.classes.get(name) or getattr(phones[label], "manner", None) for label, name in heard_as.items()
    }
    if acoustics.recogniser.takes_any_phone and with_rivals:  # a phone's own broad spelling is no rival to it
        halves = {label: broad_halves(name, tuple(acoustics.labels)) for label, name in heard_as.items()}
        alike = {label: " ".join(dict.fromkeys(pair)) for label, pair in halves.items()}
    elif acoustics.recogniser.takes_any_phone:
        alike = {label: phone.letters if (phone := phones.get(label)) else PAUSE for label in heard_as}
    else:
        alike = {label: model.scoring_label(name) for label, name in heard_as.items()}
    spellings = {
        label: [" ".join([*way.split()[:-1], label]) for way in model.spellings.get(name, ()) if way.endswith(name)]
        for label, name in heard_as.items()
    }
    return msgspec.structs.replace(
        model,
        training_map={},
        scoring_map=alike,
        classes={name: [label for label in heard_as if kinds[label] == name] for name in KNOWN_CLASSES},
        targets=[label for label in heard_as if alike[label] in model.targets],
        ipa={
            label: phone.ipa for label, phone in phones.items() if phone and kinds[label] not in ("closure", "silence")
        },
        spellings={label: ways for label, ways in spellings.items() if ways},
    )


def read_inventory(text: str) -> Sequence[str]:
    """Phones separated by white space, or by commas as a spreadsheet or a grammar would have them."""
    return list(dict.fromkeys(filter(None, (label.strip(",;/") for label in text.replace(", ", " ").split()))))
