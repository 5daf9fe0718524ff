"""A packaged model over many recordings: one bad file is named, and the rest finish."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from phonetk.audio.files import AUDIO_SUFFIXES
from phonetk.commands.catalogue import Catalogue, Entry, Output
from phonetk.commands.output_folder import PRIVATE, OutputFolder, short_key
from phonetk.commands.resuming import Progress
from phonetk.corpora.pairing import one_per_name
from phonetk.errors import INPUT_ERRORS, PhonetkError, describe, describe_for
from phonetk.io.files import files_under, real_path
from phonetk.io.progress import progress_bar
from phonetk.io.tsv import Cell
from phonetk.jobs.pool import Jobs
from phonetk.jobs.slurm import cancel_leftovers
from phonetk.model.analysis import ANALYSIS_STEPS
from phonetk.model.api import Labels, Model, Speaker
from phonetk.model.speakers import spectra_of
from phonetk.phonetics.alphabets import Alphabet
from phonetk.recogniser.speaker import pooled_spectra
from phonetk.settings import SlurmSettings

_FILES_PER_JOB = 8

log = logging.getLogger(__name__)


class ModelOptions(NamedTuple):
    """The arguments of Model.load."""

    folder: Path
    labels: Labels = "model"
    channel: int | None = None
    language: str | None = None
    alphabet: Alphabet | None = None
    inventory: Path | None = None


@lru_cache(maxsize=1)
def load_model(options: ModelOptions) -> Model:
    """Once in each process."""
    return Model.load(*options)


@dataclass(frozen=True)
class Item:
    """One recording of a batch. Its files are written under `draft`, and then placed in `out`."""

    audio: Path
    entry: Entry
    speaker: Speaker
    draft: Path
    out: OutputFolder

    def output(self, suffix: str) -> Path:
        """Where to write its file that ends so."""
        return self.draft / (self.entry.stem + suffix)


@dataclass(frozen=True)
class Result:
    """What was made of one recording, beside its files. A cell that is a Path names one of those.

    `problems` make the exit status 1. `spared` is an earlier output that was the input here, and must stay.
    `original` is a hidden copy of what its files say, against which a person's edits will show.
    """

    rows: Mapping[str, Sequence[Sequence[Cell | Path]]] = field(default_factory=dict)
    problems: Sequence[str] = ()
    spared: Path | None = None
    original: bytes = b""


Work = Callable[[Model, Item], Result]


def recordings_under(folder: Path, out: Path) -> list[Path]:
    """Without the clips and louder copies that phonetk has written among them."""
    found = [file for file in files_under(folder) if file.suffix.lower() in AUDIO_SUFFIXES]
    below = {parent for file in found for parent in file.parents if parent != folder and parent.is_relative_to(folder)}
    outputs = [parent for parent in below if (parent / PRIVATE).is_dir()] + [folder] * (
        real_path(out) == real_path(folder)
    )
    ours = {file for parent in outputs for file in OutputFolder(parent).written()}
    return [file for file in found if file not in ours]


def _speaker_spectra(channel: int | None, files: Sequence[Path]) -> np.ndarray | None:
    spectra = []
    for file in one_per_name(files, AUDIO_SUFFIXES):  # a recording kept in two formats counts once
        try:
            spectra += spectra_of(file, channel)
        except INPUT_ERRORS:
            continue  # named when its own turn comes
    return pooled_spectra(np.array(spectra)) if spectra else None


def _attempt(
    options: ModelOptions, helpers: Jobs | None, tasks: Sequence[tuple[Work, Item]]
) -> list[Result | PhonetkError]:
    results: list[Result | PhonetkError] = []
    with progress_bar(len(tasks) * (ANALYSIS_STEPS + 1), tasks[0][1].audio.name, shown=helpers is not None) as bar:
        model = replace(load_model(options), progress=bar.update, mapper=helpers.stream if helpers else map)
        for work, item in tasks:
            try:
                results.append(work(model, item))
            except INPUT_ERRORS as error:
                results.append(PhonetkError(describe_for(item.audio, error)))
            bar.update()
    return results


@dataclass
class Batch:
    """`failures` has a line for each file that could not be done. Not every job `recognises` phones.

    Given its `command`, as Progress takes it, an interrupted run resumes.
    """

    options: ModelOptions
    paths: Sequence[Path]
    out: Path
    speakers: Literal["folder", "file"] = "folder"
    jobs: int | None = None
    recognises: bool = True
    slurm: SlurmSettings | None = None
    command: str | None = None
    failures: list[str] = field(default_factory=list)

    @property
    def model(self) -> Model:
        """Loaded once in each process."""
        return load_model(self.options)

    @cached_property
    def files(self) -> list[Path]:
        """The recordings, each once."""
        files: dict[Path, Path] = {}
        for path in self.paths:
            found = recordings_under(path, self.out) if path.is_dir() else [path]
            if not found:
                self.failures.append(f"{path}: no audio files here")
            for file in found:
                try:
                    file.stat()
                    files.setdefault(real_path(file), file)
                except OSError as error:
                    self.failures.append(describe(error))
        return list(files.values())

    def speaker_name(self, file: Path) -> str:
        """For tiers and transcripts that name none."""
        return file.stem if self.speakers == "file" else Path(os.path.abspath(file)).parent.name

    def workers(self) -> Jobs:
        """On Slurm, an interrupted run's jobs are cancelled first."""
        logs = real_path(self.out / PRIVATE / "slurm")
        if self.slurm:
            cancel_leftovers(logs)
        return Jobs(self.jobs, self.slurm, logs)

    def _speakers(self, files: list[Path], jobs: Jobs) -> list[Speaker]:
        if self.speakers == "file":
            return [Speaker(self.speaker_name(file)) for file in files]
        folders = [Path(os.path.abspath(file)).parent for file in files]
        groups: dict[Path, list[Path]] = {}
        for folder, file in zip(folders, files, strict=True):
            groups.setdefault(folder, []).append(file)
        needed = self.recognises and self.model.package.recogniser.normalises_speakers
        shared = {folder: group for folder, group in groups.items() if len(group) > 1 and needed}
        measured = jobs.map(partial(_speaker_spectra, self.options.channel), list(shared.values()), "speakers")
        spectra = dict(zip(shared, measured, strict=True))
        return [
            Speaker(self.speaker_name(file), spectra.get(folder)) for file, folder in zip(files, folders, strict=True)
        ]

    def _results(
        self, items: list[Item], work_for: Callable[[Path], Work], jobs: Jobs
    ) -> Iterator[tuple[Item, Result]]:
        size = min(_FILES_PER_JOB, len(items) // (4 * jobs.count) + 1)
        groups = [items[first : first + size] for first in range(0, len(items), size)]
        tasks = [[(work_for(item.audio), item) for item in group] for group in groups]
        done = jobs.map(
            partial(_attempt, self.options, jobs if len(items) == 1 and not self.slurm else None), tasks, "recordings"
        )
        for group, results in zip(groups, done, strict=True):
            for item, result in zip(group, results, strict=True):
                if isinstance(result, PhonetkError):
                    self.failures.append(str(result))
                else:
                    self.failures += [f"{item.audio}: {problem}" for problem in result.problems]
                    yield item, result

    def run(self, work: Work, kind: str, tables: Sequence[Output]) -> int:
        """Replaces the files of this `kind`, and the rows of these tables, for each recording that can be done.

        Failures are named last, where no progress bar can hide them. Returns the exit status.
        """
        return self.run_each(lambda _: work, kind, tables)

    def run_each(self, work_for: Callable[[Path], Work], kind: str, tables: Sequence[Output]) -> int:
        """The same, where each recording has work of its own."""
        recogniser = self.model.package.recogniser  # a bad model is one error, not one for each file
        if self.recognises:
            recogniser.prepare()
        if self.files:
            self._run(self.files, work_for, kind, tables)
        for message in self.failures:
            log.error("%s", message)
        return int(bool(self.failures))

    def _run(self, files: list[Path], work_for: Callable[[Path], Work], kind: str, tables: Sequence[Output]) -> None:
        folder = OutputFolder(self.out)
        catalogue = Catalogue(folder)
        with folder.scratch() as scratch, self.workers() as jobs:
            described = zip(files, catalogue.register(files), self._speakers(files, jobs), strict=True)
            items = [Item(file, entry, who, scratch / short_key(entry.stem), folder) for file, entry, who in described]
            progress = Progress(folder, kind, self.command)
            keys = {item.audio: progress.key(item.audio, item.speaker.spectra) for item in items}
            left = [item for item in items if not progress.has(keys[item.audio])]
            if any_done := len(left) < len(items):
                log.warning("Resuming: %d of %d recordings are done", len(items) - len(left), len(items))
            try:
                for item, result in self._results(left, work_for, jobs):
                    any_done = True
                    _keep(item, result, kind, tables, catalogue)
                    if not result.problems:
                        progress.add(keys[item.audio])
                progress.finish()
            finally:
                with folder.locked():
                    for table in tables if any_done else ():
                        catalogue.write_table(table, scratch / "tables")


def _keep(item: Item, result: Result, kind: str, tables: Sequence[Output], catalogue: Catalogue) -> None:
    with item.out.locked():
        placed = item.out.place(item.entry.group(kind), item.draft, result.spared, result.original)

        def final(cell: Cell | Path) -> Cell:
            return str(placed[cell.relative_to(item.draft).as_posix()]) if isinstance(cell, Path) else cell

        for table in tables:
            catalogue.set_rows(item.entry, table, [[*map(final, row)] for row in result.rows[table.name]])
