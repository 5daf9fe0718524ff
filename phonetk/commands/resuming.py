"""Which recordings an interrupted run had finished, so that the same command goes on from there."""

import hashlib
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np

from phonetk.commands.output_folder import OutputFolder, short_key
from phonetk.io.files import beside, real_path
from phonetk.text.transcript_files import TRANSCRIPT_SUFFIXES


def state_of(paths: Iterable[Path | None]) -> str:
    """Text that changes whenever one of these files does."""
    files = [real_path(path) for path in paths if path and path.is_file()]
    return repr([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])


class Progress:
    """`command` describes all that bears on the results but the recordings. With none, nothing is ever skipped."""

    def __init__(self, folder: OutputFolder, kind: str, command: str | None) -> None:
        # One file for each kind, so another command's results can never be taken for this one's.
        self._path, self._command = folder.private / f"unfinished-{kind}", command
        lines = self._path.read_text("ascii", "replace").split() if self._path.exists() else []
        self._done = set(lines[1:]) if command and lines[:1] == [short_key(command)] else set()
        if not self._done:
            self._path.write_text(short_key(command or "") + "\n", "ascii")

    def key(self, audio: Path, speaker_spectra: np.ndarray | None) -> str:
        """Of a recording, its transcripts and its speaker, as they are now."""
        speaker = "" if speaker_spectra is None else hashlib.sha256(speaker_spectra.tobytes()).hexdigest()
        files = [audio, *(beside(audio, suffix) for suffix in chain(*TRANSCRIPT_SUFFIXES))]
        return short_key(f"{self._command} {state_of(files)} {speaker}")

    def has(self, key: str) -> bool:
        """Whether the interrupted run finished this."""
        return key in self._done

    def add(self, key: str) -> None:
        """Once its results are in place."""
        with self._path.open("a", encoding="ascii") as file:
            file.write(key + "\n")

    def finish(self) -> None:
        """The next run starts afresh."""
        self._path.unlink(missing_ok=True)
