"""data/lang, and a work directory's data sets with their reference labels."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import msgspec

from phonetk.hmm.transcripts import Speller
from phonetk.io.config import settings_from, write_yaml
from phonetk.io.data_dir import PHONES, SOME_PHONES, Utterance, read_data_dir, with_labels
from phonetk.io.files import read_pairs, read_text, write_text
from phonetk.io.line_index import index_lines
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.text.lexicon import CMUDICT, AnyLexicon, Lexicon, load_lexicon, without_stress
from phonetk.workdir import layout

_LEAST_MINUTES = 3


def too_little_speech(seconds: float) -> str | None:
    """A warning, if a model cannot be learnt from so little."""
    if seconds >= 60 * _LEAST_MINUTES:
        return None
    return (
        f"{seconds:.0f} s of training speech is too little: the models and their confidence cannot be trusted. "
        f"Give at least {_LEAST_MINUTES} minutes, by several speakers if you can."
    )


def _plain_lexicon(source: Path | str) -> AnyLexicon:
    return _cmudict_without_stress() if source == CMUDICT else load_lexicon(source)


@cache
def _cmudict_without_stress() -> Lexicon:
    return without_stress(load_lexicon(CMUDICT))


def speller_for(lexicon: Path | str | None, labels: list[str], phones: PhoneSet) -> Speller:
    """For words with a lexicon, and for phones without."""
    return Speller(labels, phones, _plain_lexicon(lexicon) if lexicon else None)


@dataclass(frozen=True)
class Lang:
    """`labels` are the training labels, in the order of the models' units."""

    root: Path
    phones: PhoneSet
    labels: list[str]
    sets: list[str]

    @staticmethod
    def of(root: Path) -> "Lang":
        """As stage 0 wrote it in this work directory."""
        phones = settings_from(root / layout.PHONE_SETTINGS).phones
        return Lang(
            root, phones, read_text(root / layout.PHONE_LIST).split(), read_text(root / layout.SET_LIST).split()
        )

    def write(self) -> None:
        """Into `root`."""
        write_yaml(self.root / layout.PHONE_SETTINGS, {"phones": msgspec.to_builtins(self.phones)})
        write_text(self.root / layout.PHONE_LIST, (f"{label}\n" for label in self.labels))
        write_text(self.root / layout.SET_LIST, (f"{name}\n" for name in self.sets))

    @property
    def lexicon(self) -> Path | None:
        """Transcripts are words if there is one, and phones if not."""
        return path if (path := self.root / layout.LANG_LEXICON).exists() else None

    @property
    def speller(self) -> Speller:
        """For this corpus's transcripts."""
        return speller_for(self.lexicon, self.labels, self.phones)

    @property
    def has_times(self) -> bool:
        """Whether every utterance has the corpus's own phone times."""
        return (self.root / layout.data("train") / PHONES).exists()

    @property
    def test_sets(self) -> list[str]:
        """All but train."""
        return [name for name in self.sets if name != "train"]

    def is_scored(self, utterance: Utterance) -> bool:
        """Whether an utterance takes part in phone training and phone measures."""
        return self.phones.is_scored(utterance.id)

    def reference(self, name: str) -> Path:
        """The CTM of a set's phone times: the corpus's own, or those that stage 2 completed."""
        return self.root / (layout.data(name) / PHONES if self.has_times else layout.aligned_reference(name))

    def data(self, name: str) -> list[Utterance]:
        """A set's utterances, without labels."""
        return read_data_dir(self.root / layout.data(name))

    def with_own_times(self, name: str) -> list[Utterance]:
        """A set's utterances, with the corpus's phone times where it has them."""
        if self.has_times:
            return self.labelled(name)
        path = self.root / layout.data(name) / SOME_PHONES
        labels = index_lines(path) if path.exists() else {}
        return [replace(utterance, labels=labels.get(utterance.id)) for utterance in self.data(name)]

    def labelled(self, name: str, bursts: Path | None = None) -> list[Utterance]:
        """A set's utterances with their reference phones, and with the bursts in this CTM."""
        return with_labels(self.data(name), self.reference(name), bursts)

    def with_alignments(self, utterances: list[Utterance]) -> list[Utterance]:
        """exp/mono has aligned the training utterances that count in phone measures."""
        locations = read_pairs(self.root / layout.ALIGNMENT_SCP)
        return [replace(utterance, alignment=locations.get(utterance.id)) for utterance in utterances]
