"""An existing Kaldi data directory, or a folder with one for each of train, test and perhaps dev."""

import os
from pathlib import Path

from phonetk.corpora.records import Corpus, Recording
from phonetk.io.ctm import read_ctm
from phonetk.io.data_dir import PHONES, SOME_PHONES, optional_pairs, read_data_dir, require_keys
from phonetk.io.streams import is_command


def _recordings(folder: Path, sets: tuple[str, ...]) -> list[Recording]:
    ctm = folder / (SOME_PHONES if (folder / SOME_PHONES).exists() else PHONES)
    phones = read_ctm(ctm) if ctm.exists() else {}
    sexes = optional_pairs(folder / "spk2gender")
    utterances = read_data_dir(folder)
    if phones:
        require_keys(phones, (utterance.id for utterance in utterances if not utterance.text), ctm)
    recordings = []
    for u in utterances:
        audio = u.audio or ""
        audio = audio if is_command(audio) else str(Path(audio).absolute())
        labels = ctm if u.id in phones else None, phones.get(u.id), u.text
        recordings.append(
            Recording(u.speaker, u.id, audio, *labels, sets, sexes.get(u.speaker), u.id, u.span, u.channel)
        )
    return recordings


def read_kaldi_dirs(root: Path) -> Corpus:
    """A recording for each utterance, in its set if the folders give a split."""
    if (root / "wav.scp").exists():
        recordings = _recordings(root, ())
    else:
        names = [name for name in ("train", "test", "dev") if (root / name / "wav.scp").exists()]
        recordings = [r for name in names for r in _recordings(root / name, (name,) if "test" in names else ())]
    # A command's inputs are whichever of its words name files.
    words = {word for r in recordings for word in (r.audio.split() if is_command(r.audio) else [r.audio])}
    return Corpus(recordings, files=sorted(Path(word).absolute() for word in words if os.path.isfile(word)))
