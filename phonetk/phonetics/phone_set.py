"""What a corpus's phone labels mean: what their features say, unless YAML says otherwise. See conf/phones.yaml."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Literal, Self

import msgspec

from phonetk.phonetics.alphabets import Alphabet, Reading, read_labels
from phonetk.phonetics.ipa import CLASSES, Phone, read_ipa
from phonetk.segments import Segment

KNOWN_CLASSES = ("silence", "noise", "closure", *CLASSES)
_CONTEXTS = ("front", "rounded", "back", "open", "nasal")


def _context(vowel: Phone) -> str | None:
    """A vowel's class as the context of the consonant before it. Central vowels have none."""
    features = vowel.head.features
    if features["nas"] > 0:
        return "nasal"
    if features["lo"] > 0 or vowel.head.base in "ʌɐ":
        return "open"
    if features["back"] < 0:
        return "rounded" if features["round"] > 0 else "front"
    return "back" if features["round"] > 0 else None


class PhoneSet(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A corpus's own labels are mapped to training labels, which models know, and those to scoring labels."""

    inventory: list[str]
    signature: str | None
    training_map: dict[str, str | None]
    scoring_map: dict[str, str]
    classes: dict[str, list[str]]
    targets: list[str]
    voiced_partners: list[str]
    contexts: dict[str, list[str]]
    stop_labels: Literal["whole", "release"]
    unscored_utterances: str | None
    ipa: dict[str, str]
    spellings: dict[str, list[str]]
    alphabet: Alphabet | None = None

    def members(self, *class_names: str) -> frozenset[str]:
        """The labels in any of these classes."""
        return frozenset(label for name in class_names for label in self.classes.get(name, ()))

    @property
    def pause(self) -> str:
        """The label for gaps between labels and for optional silence between words."""
        return self.classes["silence"][0]

    def is_scored(self, utterance: str) -> bool:
        """Whether an utterance takes part in phone training and phone measures."""
        return not (self.unscored_utterances and re.search(self.unscored_utterances, utterance))

    def starts_at_release(self, labels: Iterable[Segment]) -> bool:
        """Whether one utterance's stops start at their bursts: if one follows its closure, or the corpus says so.

        A closure alone says nothing: a corpus of whole stops may label the unreleased ones that way.
        """
        closures, stops = self.members("closure"), self.members("stop")
        pairs = pairwise(segment.label for segment in labels)
        return self.stop_labels == "release" or any(first in closures and second in stops for first, second in pairs)

    def training_label(self, corpus_label: str) -> str | None:
        """None for a label that is deleted."""
        return self.training_map.get(corpus_label, corpus_label)

    def corpus_label(self, training_label: str) -> str:
        """A label of the corpus that trains as this one: itself, unless the map sends that elsewhere."""
        if self.training_label(training_label) == training_label:
            return training_label
        return next((label for label, new in self.training_map.items() if new == training_label), training_label)

    def scoring_label(self, training_label: str) -> str:
        """What a model's label is scored as."""
        return self.scoring_map.get(training_label, training_label)

    def for_training(self, segments: Iterable[Segment]) -> list[Segment]:
        """The corpus's segments under their training labels; deleted labels leave a gap."""
        return [s._replace(label=new) for s in segments if (new := self.training_label(s.label))]

    def for_scoring(self, trained: Iterable[Segment]) -> list[Segment]:
        """Segments with training labels, under their scoring labels."""
        return [segment._replace(label=self.scoring_label(segment.label)) for segment in trained]

    def read(self, labels: Collection[str]) -> Reading:
        """What these labels of the corpus mean, with `ipa` and `classes` overriding their alphabet."""
        reading = read_labels(labels, self.alphabet)
        given = {label: phone for label in labels if (phone := read_ipa(self.ipa.get(label, "")))}
        classes = reading.classes | {label: phone.manner for label, phone in given.items()}
        classes |= {label: name for name in KNOWN_CLASSES for label in self.members(name) if label in labels}
        no_phones = self.members("silence", "noise", "closure")
        phones = {label: phone for label, phone in (reading.phones | given).items() if label not in no_phones}
        return Reading(reading.alphabet, classes, phones, reading.plain)

    def restricted_to(self, corpus_labels: Sequence[str]) -> Self:
        """These facts for one corpus: every class filled in, with that corpus's labels in its own spelling."""
        present = sorted({*corpus_labels, *filter(None, map(self.training_label, corpus_labels))})
        reading = self.read(present)

        def listed(names: Iterable[str]) -> list[str]:
            matches = (label for name in names for label in present if name in (label, reading.plain[label]))
            return list(dict.fromkeys(matches))

        def meant(names: Iterable[str]) -> list[str]:
            """A name is a label of the corpus, or else IPA."""
            phones = reading.phones.items()
            matches = (listed([name]) or [label for label, phone in phones if phone.ipa == name] for name in names)
            return list(dict.fromkeys(label for labels in matches for label in labels))

        given = {name: listed(labels) for name, labels in self.classes.items()}
        placed = {label for name in KNOWN_CLASSES for label in given.get(name, ())}
        unplaced = [label for label in present if label not in placed]
        by_features = {
            name: [label for label in unplaced if reading.classes.get(label) == name] for name in KNOWN_CLASSES
        }
        classes = by_features | given
        classes["silence"] = given["silence"] + by_features["silence"] or [self.pause]
        vowels = {label: _context(reading.phones[label]) for label in classes["vowel"] if label in reading.phones}
        contexts = {name: listed(labels) for name, labels in self.contexts.items()} or {
            name: [label for label, context in vowels.items() if context == name] for name in _CONTEXTS
        }
        return msgspec.structs.replace(
            self,
            classes=classes,
            targets=meant(self.targets),
            voiced_partners=meant(self.voiced_partners),
            contexts={name: labels for name, labels in contexts.items() if labels},
        )


def demotion_mark(labels: Iterable[str]) -> str:
    """A prime, or as many tildes as it takes where the phone set has primes of its own."""
    joined = " ".join(labels)
    mark = "'"
    while mark in joined:
        mark = "~" * (mark.count("~") + 1)
    return mark
