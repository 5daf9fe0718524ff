"""French audio with orthographic text. BREF's own tree is unknown to us, so files pair by name."""

import re
from dataclasses import replace
from pathlib import Path

from phonetk.corpora.folder import read_tree
from phonetk.corpora.records import Corpus
from phonetk.settings import CorpusSettings

_TEXT_SUFFIXES = (".txt", ".lab", ".ort", ".pt", ".ptx")
_SPEAKER_CODE = re.compile(r"[a-z0-9]{2}([mf])", re.IGNORECASE)


def read_bref(root: Path, settings: CorpusSettings) -> Corpus:
    recordings = []
    for recording in read_tree(root, settings, _TEXT_SUFFIXES):
        folders = reversed(Path(recording.audio).relative_to(root).parent.parts)
        names = [recording.speaker] if settings.speaker_pattern else [*folders, recording.speaker]
        code = next(filter(None, map(_SPEAKER_CODE.fullmatch, names)), None)
        recordings.append(replace(recording, speaker=code[0], sex=code[1].lower()) if code else recording)
    return Corpus(recordings)
