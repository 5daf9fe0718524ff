"""The speech that the starter model learns from, all labelled in IPA."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from phonetk.audio.files import read_audio
from phonetk.corpora.downloads import russian_sentences, timit_sample
from phonetk.corpora.folder import read_folder
from phonetk.corpora.records import read_utterances
from phonetk.corpora.timit import read_timit
from phonetk.corpora.voxangeles import read_language
from phonetk.io.config import load_settings
from phonetk.phonetics.alphabets import read_labels
from phonetk.phonetics.ipa import read_any
from phonetk.recogniser.any_language.examples import Labelled
from phonetk.segments import Segment

_RUSSIAN_SENTENCES = 120


class SearchWeights(msgspec.Struct, forbid_unknown_fields=True):
    """As in Search, and the weight of the boundary evidence against a frame's score."""

    scale: float
    bonus: float
    beam: float
    boundary_weight: float


class WorldSettings(msgspec.Struct, forbid_unknown_fields=True):
    """egs/world/world.yaml."""

    languages: list[str]
    never_heard: list[str]
    held_out: list[str]
    broad_phones: list[str]
    minutes: dict[str, float]
    steps: int
    search: SearchWeights
    russian: dict[str, str]


def in_ipa(phones: Sequence[Segment]) -> list[Segment]:
    """Under one spelling for each phone."""
    return [phone._replace(label=read.ipa) for phone in phones if (read := read_any(phone.label))]


def whole_stops(phones: Sequence[Segment]) -> list[Segment]:
    """TIMIT's labels in IPA, without pauses. A closure joins its release, or is the stop itself if there is none."""
    reading = read_labels({phone.label for phone in phones}, "arpabet")
    joined: list[Segment] = []
    for before, phone in zip([None, *phones], phones, strict=False):
        kind = reading.classes[phone.label]
        if kind == "closure":
            joined.append(phone._replace(label=phone.label[0].replace("g", "ɡ")))
        elif kind != "silence":
            closed = before and reading.classes[before.label] == "closure" and kind in ("stop", "affricate")
            joined.append(
                Segment(joined.pop().start if closed else phone.start, phone.end, reading.phones[phone.label].ipa)
            )
    return joined


def _timit(root: Path) -> Iterator[Labelled]:
    settings = load_settings().corpus
    for recording in read_timit(root, settings).recordings:
        if not recording.name.startswith("sa"):  # every speaker reads these two
            (spoken,) = read_utterances(recording, settings)
            yield Labelled(read_audio(recording.audio), whole_stops(spoken.phones or []), "timit", recording.speaker)


def _russian(ipa: dict[str, str]) -> Iterator[Labelled]:
    settings = load_settings().corpus
    for recording in read_folder(russian_sentences(), settings).recordings[:_RUSSIAN_SENTENCES]:
        (spoken,) = read_utterances(recording, settings)
        phones = [phone._replace(label=ipa[phone.label]) for phone in spoken.phones or () if phone.label in ipa]
        yield Labelled(read_audio(recording.audio), in_ipa(phones), "russian", "russian", exact=False)


def world_speech(settings: WorldSettings, voxangeles: Path | None, timit: Path | None) -> list[Labelled]:
    """Corpora that are not given are fetched. A VoxAngeles language counts as one speaker."""
    speech = [*_timit(timit or timit_sample()), *_russian(settings.russian)]
    with tempfile.TemporaryDirectory() as scratch:
        for code in settings.languages:
            words = read_language(code, voxangeles, Path(scratch))
            speech += [Labelled(read_audio(audio), in_ipa(phones), code, code) for audio, phones in words]
    return [utterance for utterance in speech if utterance.phones and utterance.speaker not in settings.never_heard]
