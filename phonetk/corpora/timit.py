"""TIMIT as people have it: the discs in either letter case, converted or not, and NLTK's sample."""

import re
from pathlib import Path

from phonetk.audio.files import AUDIO_SUFFIXES
from phonetk.corpora.pairing import one_per_name, stem
from phonetk.corpora.records import Corpus, Recording
from phonetk.errors import PhonetkError
from phonetk.io.files import files_under
from phonetk.settings import CorpusSettings

_SPEAKER = re.compile(r"(?:dr\d-)?([fm][a-z]{3}\d)")
_SENTENCE = re.compile(r"s[aix]\d+")


def _sets(speaker: str, folders: list[str], settings: CorpusSettings) -> tuple[str, ...]:
    """`folders` are the three innermost: TEST/DR4/FADG0 on the discs."""
    if folders[0] == "train":
        return ("train",)
    if folders[0] == "test":
        standard = [name for name in ("test", "dev") if speaker in settings.speaker_sets.get(name, ())]
        return (*standard, *(["test_dr4"] if folders[1] == "dr4" else []))
    return ("test",) if speaker in settings.speaker_sets.get("sample_test", ()) else ("train",)


def read_timit(root: Path, settings: CorpusSettings) -> Corpus:
    """Every sentence, in its standard sets."""
    files = [
        file
        for file in files_under(root)
        if _SPEAKER.fullmatch(file.parent.name.lower()) and _SENTENCE.fullmatch(stem(file).lower())
    ]
    audio, labels = (
        {(file.parent.name.lower()[-5:], stem(file).lower()): file for file in one_per_name(files, suffixes)}
        for suffixes in (AUDIO_SUFFIXES, [".phn"])
    )
    if not labels:
        raise PhonetkError(f"{root}: no TIMIT here: expected files such as TRAIN/DR1/FCJF0/SA1.PHN")
    recordings = []
    for speaker, name in sorted(audio.keys() | labels.keys()):
        sound, phones = audio.get((speaker, name)), labels.get((speaker, name))
        if sound is None or phones is None:
            raise PhonetkError(f"{sound or phones}: its {'.phn file' if sound else 'audio'} is missing")
        sets = _sets(speaker, ["", "", *(part.lower() for part in phones.parent.parts)][-3:], settings)
        recordings.append(Recording(speaker, name, str(sound), phones, sets=sets, sex=speaker[0]))
    return Corpus(recordings)
