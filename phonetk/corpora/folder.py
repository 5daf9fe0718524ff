"""A user's own folder of audio with labels or transcripts."""

import re
from dataclasses import replace
from pathlib import Path

from phonetk.audio.files import AUDIO_SUFFIXES
from phonetk.corpora.kaldi_dir import read_kaldi_dirs
from phonetk.corpora.pairing import one_per_name, pair_by_name, speaker_folder, stem
from phonetk.corpora.records import Corpus, Recording, key_part
from phonetk.errors import PhonetkError
from phonetk.io.ctm import read_ctm
from phonetk.io.files import files_under
from phonetk.segments import Segment
from phonetk.settings import CorpusSettings

TIMED_SUFFIXES = (".textgrid", ".phn", ".lab")


def _speaker(audio: Path, root: Path, pattern: str | None) -> str:
    if pattern is None:
        return speaker_folder(audio)
    match = re.search(pattern, stem(audio)) or re.search(pattern, audio.relative_to(root).as_posix())
    if not match or not match[bool(match.re.groups)]:
        raise PhonetkError(f"{audio}: corpus.speaker_pattern '{pattern}' finds no speaker in its name")
    return match[bool(match.re.groups)]


def _with_ctm_labels(recordings: list[Recording], ctms: list[Path]) -> list[Recording]:
    """A CTM's first column is a recording's name, or 'speaker-name' where names repeat."""
    places: dict[str, list[int]] = {}
    for place, recording in enumerate(recordings):
        speaker, name = recording.speaker, recording.name
        for key in {key_part(name), key_part(f"{speaker}-{name}")}:
            places.setdefault(key.casefold(), []).append(place)
    found: dict[int, tuple[Path, list[Segment]]] = {}
    for ctm in ctms:
        for key, phones in read_ctm(ctm).items():
            owners = places.get(key_part(key).casefold(), [])
            owners = [p for p in owners if Path(recordings[p].audio).parent == ctm.parent] or owners
            if len(owners) != 1:
                raise PhonetkError(f"{ctm}: '{key}' names {'several recordings' if owners else 'no audio file'}")
            if owners[0] in found:
                raise PhonetkError(f"{ctm}: '{key}' is also labelled in {found[owners[0]][0]}; keep only the phones")
            found[owners[0]] = ctm, phones
    return [
        replace(r, label_file=found[p][0], phones=found[p][1]) if p in found else r for p, r in enumerate(recordings)
    ]


def read_tree(root: Path, files: list[Path], settings: CorpusSettings, suffixes: tuple[str, ...]) -> list[Recording]:
    """Every recording among the `files` under `root`, with the label file of its name if there is one."""
    audio = one_per_name(files, AUDIO_SUFFIXES)
    if not audio:
        raise PhonetkError(f"{root}: no audio files here")
    labels = one_per_name(files, suffixes)
    pairs = pair_by_name(audio, labels, suffixes)
    labelled_folders = {(label.parent, label.suffix) for label in pairs.values()}
    used = set(pairs.values())
    for label in labels:
        among_labels = label.suffix.lower() in TIMED_SUFFIXES and (label.parent, label.suffix) in labelled_folders
        if among_labels and label not in used:
            raise PhonetkError(f"{label}: its audio is missing")
    return [
        Recording(_speaker(file, root, settings.speaker_pattern), stem(file), str(file), pairs.get(file))
        for file in audio
    ]


def read_folder(root: Path, settings: CorpusSettings) -> Corpus:
    """A Kaldi data directory, or any tree of audio with labels or transcripts."""
    if (root / "wav.scp").exists() or (root / "train" / "wav.scp").exists():
        return read_kaldi_dirs(root)
    files = list(files_under(root))
    recordings = read_tree(root, files, settings, (*TIMED_SUFFIXES, ".txt"))
    if not any(r.label_file and r.label_file.suffix.lower() in TIMED_SUFFIXES for r in recordings):
        recordings = _with_ctm_labels(recordings, [file for file in files if file.suffix.lower() == ".ctm"])
    return Corpus(recordings)
