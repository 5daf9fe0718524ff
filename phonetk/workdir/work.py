"""A work directory: its remembered options, and which of its stages are up to date."""

import fcntl
import hashlib
import logging
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from phonetk.audio.files import AUDIO_SUFFIXES
from phonetk.errors import PhonetkError
from phonetk.io.config import Tree, load_settings, read_override, recipe_overrides, validated
from phonetk.io.files import read_json, real_path
from phonetk.settings import Settings
from phonetk.workdir import format1, layout
from phonetk.workdir.provenance import Digests, Stamp, changed_file, changed_setting
from phonetk.workdir.stage_list import STAGES

_SOURCE_SUFFIXES = (*AUDIO_SUFFIXES, ".textgrid", ".phn", ".lab", ".txt", ".ctm", ".scp", ".ort", ".pt", ".ptx")


log = logging.getLogger(__name__)


class Options(msgspec.Struct):
    """What run.sh was given, over all runs so far. `run` counts runs; an interrupted one keeps its number."""

    format_version: int
    root: str
    corpus: str | None = None
    config: str | None = None
    config_contents: Tree = {}
    backend: str = "pomegranate"
    features: str | None = None
    nj: int | None = None
    cmd: str = "local"
    test_speakers: list[str] | None = None
    run: int = 0
    first_stage: int = 0
    last_stage: int = 0

    def settings(self, recipe: Path) -> Settings:
        """The defaults, the recipe's, those of --config, then the options themselves."""
        given: Tree = {}
        if self.features:
            given["features"] = {"front_end": self.features}
        if self.test_speakers:
            given["corpus"] = {"test_speakers": self.test_speakers}
        layers = [(str(path), read_override(path)) for path in recipe_overrides(recipe)]
        return load_settings(*layers, (self.config or "", self.config_contents), ("the options", given))


def lock(root: Path, descriptor: int) -> None:
    """The lock lasts until every process that shares the open file has closed it or died."""
    for _ in range(20):  # a run that was just killed takes a moment to die
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.1)
    raise PhonetkError(f"{root}: another run is using this work directory")


class Work:
    """A work directory with its options and settings."""

    def __init__(self, root: Path, options: Options, settings: Settings) -> None:
        self.root, self.options, self.settings = root, options, settings
        self.digests = Digests(root, root / layout.DIGESTS)

    @staticmethod
    def open(folder: Path) -> "Work":
        """As the last run.sh left it."""
        root = real_path(folder)
        options, settings = read_json(root / layout.OPTIONS, Options), read_json(root / layout.SETTINGS, dict)
        if options is None or settings is None:
            raise PhonetkError(f"{folder}: not a work directory; start with a recipe's run.sh")
        if options.format_version == 1:
            format1.upgrade_settings(settings)
        return Work(root, options, validated(settings, str(root / layout.SETTINGS)))

    def stamp(self, number: int) -> Stamp | None:
        """None if the stage has not finished."""
        stamp = read_json(self.root / layout.stamp(number), Stamp)
        if stamp and stamp.format_version == 1:
            format1.upgrade_settings(stamp.settings)
        return stamp

    def settings_of(self, number: int) -> dict[str, Any]:
        """The sections that a stage depends on, as plain values."""
        chosen = {name: msgspec.to_builtins(getattr(self.settings, name)) for name in STAGES[number].settings}
        if number == 0:
            corpus = self.options.corpus and self.digests.name(Path(self.options.corpus))
            chosen |= {"--corpus": corpus}
        return chosen

    def inputs_of(self, number: int) -> dict[str, str]:
        """The digests of the outputs of the stages that it needs."""
        stamps = filter(None, map(self.stamp, STAGES[number].needs))
        inputs: dict[str, str] = {}
        for stamp in stamps:
            inputs |= self.digests.of_all(stamp.outputs)
            if stamp.corpus:
                contents = msgspec.json.encode(sorted(stamp.sources.values()))
                inputs["the corpus"] = hashlib.sha256(contents).hexdigest()[:20]
        return inputs

    def sources(self, corpus: str, others: Iterable[str]) -> dict[str, str]:
        """The digests of a corpus's audio and labels, and of other files that stage 0 read."""
        return self.digests.of_corpus(corpus, _SOURCE_SUFFIXES, others)

    def problem(self, number: int) -> str | None:
        """Why a stage's outputs cannot be used, if they cannot."""
        stamp = self.stamp(number)
        if stamp is None:
            return f"the outputs of stage {number} ({STAGES[number].name}) are missing"
        if missing := [name for name in stamp.outputs if self.digests.of(name) is None]:
            return f"{self.root / min(missing)} is missing"
        change = changed_setting(stamp.settings, self.settings_of(number))
        change = change or changed_file(stamp.inputs, self.inputs_of(number))
        if not change and stamp.corpus:
            change = changed_file(stamp.sources, self.sources(stamp.corpus, stamp.sources))
        # Data directories may be edited by hand, which outdates the stages after; nothing else may.
        if not change and number > 0:
            change = changed_file(stamp.outputs, self.digests.of_all(stamp.outputs))
        return change and f"{change} has changed since stage {number} ({STAGES[number].name}) ran"

    def edited(self, number: int) -> list[str]:
        """A stage's outputs that have been changed since it wrote them."""
        stamp = self.stamp(number)
        now = self.digests.of_all(stamp.outputs) if stamp else {}
        return [name for name, digest in now.items() if stamp and digest != stamp.outputs[name]]

    def require(self, numbers: Iterable[int]) -> None:
        """An error that names the stage to rerun, unless all of these are up to date."""
        for number in sorted(numbers):
            if problem := self.problem(number):
                raise PhonetkError(f"{problem}: rerun with --stage {number}")

    def retire(self, number: int) -> None:
        """Moves a stage's outputs out of sight. The last set retired is kept, in case it was wanted."""
        stamp, attic = self.stamp(number), self.root / layout.attic(number)
        if stamp:
            for name in self.edited(number):
                kept = self.root / layout.EDITED / f"{name}.{self.digests.of(name)}"
                os.renames(self.root / name, kept)
                log.warning("%s was edited and is now outdated: it is kept as %s", self.root / name, kept)
            for name in stamp.outputs:
                if (self.root / name).exists():
                    os.renames(self.root / name, attic / name)
            (self.root / layout.stamp(number)).unlink()
