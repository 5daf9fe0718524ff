"""A packaged model over many recordings: one bad file is named, and the rest finish."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np

from phonetk.corpora.pairing import one_per_name
from phonetk.errors import PhonetkError, describe
from phonetk.io.audio import AUDIO_SUFFIXES, read_audio
from phonetk.io.files import composed, files_under
from phonetk.io.progress import progress_bar
from phonetk.model.analysis import ANALYSIS_STEPS
from phonetk.model.api import Labels, Model, Speaker
from phonetk.recogniser.voice import Filterbank
from phonetk.steps.jobs import Jobs

R = TypeVar("R")

_FILES_PER_JOB = 8
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Item:
    """`stem` is where its outputs go, less a suffix: a name of its own under the output folder."""

    audio: Path
    stem: Path
    speaker: Speaker

    def output(self, suffix: str) -> Path:
        return self.stem.with_name(self.stem.name + suffix)


@lru_cache(maxsize=1)
def _load(folder: Path, labels: Labels, channel: int | None) -> Model:
    return Model.load(folder, labels, channel)


def _output_stems(files: Sequence[Path]) -> list[Path]:
    """Plain names; where two would clash, the folders that tell them apart, then the audio's suffix, then a number."""
    absolute = [Path(os.path.abspath(file)) for file in files]
    common = Path(os.path.commonpath([file.parent for file in absolute]))

    def keys(stems: Sequence[Path]) -> list[str]:
        return [composed(str(stem)).casefold() for stem in stems]

    stems = [Path(file.stem) for file in absolute]
    if len(set(keys(stems))) < len(stems):
        stems = [file.parent.relative_to(common) / file.stem for file in absolute]
    taken: set[str] = set()
    # A folder with one name in two formats gives the plain name to the usual one.
    for place in sorted(range(len(files)), key=lambda place: files[place].suffix.lower() != ".wav"):
        plain, number = stems[place], 1
        while keys([stems[place]])[0] in taken:
            stems[place] = plain.with_name(plain.name + files[place].suffix + f".{number}" * (number > 1))
            number += 1
        taken.update(keys([stems[place]]))
    return stems


@dataclass
class Batch:
    """`failures` has a line for each file that could not be done."""

    model_folder: Path
    paths: Sequence[Path]
    out: Path
    labels: Labels = "model"
    channel: int | None = None
    speakers: Literal["folder", "file"] = "folder"
    jobs: int | None = None
    failures: list[str] = field(default_factory=list)

    @property
    def model(self) -> Model:
        return _load(self.model_folder, self.labels, self.channel)

    def fail(self, message: str) -> None:
        self.failures.append(message)

    def finish(self) -> int:
        """Names the failures last, where no progress bar can hide them. Returns the exit status."""
        for message in self.failures:
            log.error("%s", message)
        return int(bool(self.failures))

    def _files(self) -> list[Path]:
        files, out = [], self.out.resolve()
        for path in self.paths:
            found = [f for f in files_under(path) if f.suffix.lower() in AUDIO_SUFFIXES] if path.is_dir() else [path]
            # An earlier run's clips, in an output folder inside the input, are no recordings.
            if path.is_dir() and out != path.resolve() and out.is_relative_to(path.resolve()):
                found = [file for file in found if not file.resolve().is_relative_to(out)]
            if not found:
                self.fail(f"{path}: no audio files here")
            files += found
        return list({os.path.abspath(file): file for file in files}.values())

    def _voice(self, files: Sequence[Path]) -> np.ndarray | None:
        voices: list[np.ndarray] = []
        # A recording kept in two formats counts once.
        for file in one_per_name(files, AUDIO_SUFFIXES):
            try:
                voices.append(Filterbank.of(read_audio(file, self.channel)).voice)
            except (PhonetkError, OSError):
                continue  # named when its own turn comes
        return np.sum(voices, axis=0) if voices else None

    def _items(self, files: list[Path], jobs: Jobs) -> list[Item]:
        by_folder = self.speakers == "folder"
        owners = [Path(os.path.abspath(file)).parent if by_folder else file.with_suffix("") for file in files]
        groups: dict[Path, list[Path]] = {}
        for owner, file in zip(owners, files, strict=True):
            groups.setdefault(owner, []).append(file)
        shared = {owner: own for owner, own in groups.items() if by_folder and len(own) > 1}
        voices = dict(zip(shared, jobs.map(self._voice, list(shared.values()), "speakers"), strict=True))
        stems = _output_stems(files)
        return [
            Item(f, self.out / s, Speaker(o.name, voices.get(o))) for f, s, o in zip(files, stems, owners, strict=True)
        ]

    def _attempt(self, work: Callable[[Model, Item], R], alone: bool, items: Sequence[Item]) -> list[R | PhonetkError]:
        results: list[R | PhonetkError] = []
        with progress_bar(len(items) * (ANALYSIS_STEPS + 1), items[0].audio.name, shown=alone) as bar:
            for item in items:
                try:
                    results.append(work(replace(self.model, progress=bar.update), item))
                except (PhonetkError, OSError) as error:
                    message = describe(error)
                    results.append(PhonetkError(message if str(item.audio) in message else f"{item.audio}: {message}"))
                bar.update()
        return results

    def run(
        self, work: Callable[[Model, Item], R], check: Callable[[list[Item]], None] = lambda items: None
    ) -> Iterator[R]:
        """`check` sees all items before anything is written."""
        _ = self.model  # a bad model is one error, not one for each file
        files = self._files()
        if not files:
            return
        with Jobs(1 if len(files) == 1 else self.jobs) as jobs:
            items = self._items(files, jobs)
            check(items)
            size = min(_FILES_PER_JOB, -(-len(items) // (4 * jobs.count)))
            groups = [items[first : first + size] for first in range(0, len(items), size)]
            for results in jobs.map(partial(self._attempt, work, len(items) == 1), groups, "recordings"):
                for result in results:
                    if isinstance(result, PhonetkError):
                        self.fail(str(result))
                    else:
                        yield result
