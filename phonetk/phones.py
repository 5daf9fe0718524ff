"""What a corpus's phone labels mean. The facts come from YAML; see conf/phones.yaml."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, Self

import msgspec

from phonetk.segments import Segment

_STRESSED_ARPABET = re.compile(r"(AA|AE|AH|AO|AW|AY|EH|ER|EY|IH|IY|OW|OY|UH|UW)[012]?")


class PhoneSet(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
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

    def members(self, *class_names: str) -> frozenset[str]:
        return frozenset(label for name in class_names for label in self.classes.get(name, ()))

    @property
    def pause(self) -> str:
        """The label for gaps between labels and for optional silence between words."""
        return self.classes["silence"][0]

    def is_scored(self, utterance: str) -> bool:
        """Whether an utterance takes part in phone training and phone measures."""
        return not (self.unscored_utterances and re.search(self.unscored_utterances, utterance))

    def training_label(self, label: str) -> str | None:
        return self.training_map.get(label, label)

    def scoring_label(self, label: str) -> str | None:
        trained = self.training_label(label)
        return trained and self.scoring_map.get(trained, trained)

    def for_training(self, segments: Iterable[Segment]) -> list[Segment]:
        """Segments under their training labels; deleted labels leave a gap."""
        return [s._replace(label=new) for s in segments if (new := self.training_label(s.label))]

    def for_scoring(self, segments: Iterable[Segment]) -> list[Segment]:
        return [s._replace(label=new) for s in segments if (new := self.scoring_label(s.label))]

    def restricted_to(self, corpus_labels: Sequence[str]) -> Self:
        """The same facts, naming only labels that a corpus has, spelt as the corpus spells them."""
        present = sorted({*corpus_labels, *filter(None, map(self.training_label, corpus_labels))})
        # Upper case is ARPAbet's habit, but in SAMPA it makes another phone.
        arpabet = any(_STRESSED_ARPABET.fullmatch(label) for label in present)
        plain = {label: label.lower().rstrip("012") if arpabet else label for label in present}

        def found(names: Iterable[str]) -> list[str]:
            matches = (label for name in names for label in present if name in (label, plain[label]))
            return list(dict.fromkeys(matches))

        classes = {name: found(labels) for name, labels in self.classes.items()}
        classes["silence"] = classes["silence"] or [self.pause]
        return msgspec.structs.replace(
            self,
            classes=classes,
            targets=found(self.targets),
            voiced_partners=found(self.voiced_partners),
            contexts={name: kept for name, labels in self.contexts.items() if (kept := found(labels))},
        )


def demotion_mark(labels: Iterable[str]) -> str:
    """A prime, or as many tildes as it takes where the phone set has primes of its own."""
    joined = " ".join(labels)
    mark = "'"
    while mark in joined:
        mark = "~" * (mark.count("~") + 1)
    return mark
