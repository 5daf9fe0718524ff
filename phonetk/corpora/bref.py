"""French audio with orthographic text. BREF's own tree is unknown to us, so files pair by name."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from phonetk.audio.files import AUDIO_SUFFIXES, audio_duration
from phonetk.corpora.folder import read_tree
from phonetk.corpora.pairing import stem
from phonetk.corpora.records import Corpus
from phonetk.io.files import files_under
from phonetk.io.labels import ROUNDING
from phonetk.settings import CorpusSettings

_TEXT_SUFFIXES = (".txt", ".lab", ".ort", ".pt", ".ptx")
_SPEAKER_CODE = re.compile(r"[a-z0-9]{2}([mf])", re.IGNORECASE)


def _speaker_code(names: Iterable[str]) -> re.Match[str] | None:
    return next(filter(None, map(_SPEAKER_CODE.fullmatch, names)), None)


def _second_microphones(root: Path, files: list[Path]) -> dict[Path, Path]:
    """Each file that has the name, speaker and length of an earlier one, and that earlier one."""
    takes: dict[tuple[str, str], list[Path]] = {}
    audio = (file for file in files if file.suffix.lower() in AUDIO_SUFFIXES)
    for file in sorted(audio, key=lambda file: AUDIO_SUFFIXES.index(file.suffix.lower())):
        if code := _speaker_code(reversed(file.relative_to(root).parent.parts)):
            takes.setdefault((code[0].lower(), stem(file).casefold()), []).append(file)
    pairs = ((other, first) for first, *others in takes.values() for other in others)
    return {a: b for a, b in pairs if abs(audio_duration(a) - audio_duration(b)) <= ROUNDING}


def read_bref(root: Path, settings: CorpusSettings) -> Corpus:
    """BREF has two microphones. Of two files or two channels the first is used: their mix would be comb-filtered."""
    files = list(files_under(root))
    seconds = _second_microphones(root, files)
    recordings = []
    for recording in read_tree(root, [file for file in files if file not in seconds], settings, _TEXT_SUFFIXES):
        folders = reversed(Path(recording.audio).relative_to(root).parent.parts)
        code = _speaker_code([recording.speaker] if settings.speaker_pattern else [*folders, recording.speaker])
        recording = replace(recording, channel=1)
        recordings.append(replace(recording, speaker=code[0], sex=code[1].lower()) if code else recording)
    return Corpus(recordings, left_out={str(file): f"second microphone: of {first}" for file, first in seconds.items()})
