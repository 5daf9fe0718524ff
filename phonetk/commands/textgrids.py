"""Which TextGrid stands for a recording, and the hidden copy of what the model wrote into it."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from phonetk.commands.catalogue import Catalogue
from phonetk.commands.output_folder import PRIVATE, OutputFolder
from phonetk.errors import PhonetkError
from phonetk.io.files import beside, real_path
from phonetk.io.textgrid import read_textgrid
from phonetk.model.corrections import Readback, Written

TEXTGRIDS = "textgrid"


class Paired(NamedTuple):
    """A recording's TextGrid. `original` holds what the model wrote there, if an output folder has a record of it."""

    textgrid: Path
    original: Path | None = None

    def read(self, speaker: str, language: str | None) -> Readback:
        """`speaker` stands for tiers that name none."""
        try:
            written = msgspec.msgpack.decode(self.original.read_bytes(), type=Written) if self.original else None
        except msgspec.DecodeError as error:
            raise PhonetkError(f"{self.original}: corrupt record of {self.textgrid.name} ({error})") from None
        return Readback(read_textgrid(self.textgrid, language), written, str(self.textgrid), speaker)


def encode_written(written: Written) -> bytes:
    """For OutputFolder.place."""
    return msgspec.msgpack.encode(written, enc_hook=lambda number: number.item())


def recorded_textgrid(folder: OutputFolder, group: str) -> Paired | None:
    """The one that a person edited, never a rerun's in its place. If none was edited, the latest."""
    files = sorted(folder.files_of(group), key=lambda path: (len(path.name), path.name))
    edited = [path for path in files if not folder.is_unedited(group, path)]
    chosen = edited[0] if edited else max(files, key=lambda path: path.stat().st_mtime_ns, default=None)
    return Paired(chosen, folder.original_of(group, chosen)) if chosen else None


def _recorded(files: Sequence[Path], root: Path) -> dict[Path, Paired]:
    if not (root / PRIVATE).is_dir():
        return {}
    catalogue = Catalogue(OutputFolder(root))
    entries = zip(files, catalogue.find(files, catalogue.entries()), strict=True)
    found = ((file, recorded_textgrid(catalogue.folder, entry.group(TEXTGRIDS))) for file, entry in entries if entry)
    return {file: paired for file, paired in found if paired}


def _by_relative_path(file: Path, given: Collection[Path], textgrids: Path) -> Path | None:
    """`given` are absolute."""
    absolute = Path(os.path.abspath(file))
    roots = [root for root in reversed(absolute.parents) if root in given]
    places = [textgrids / within / absolute.relative_to(root) for root in roots for within in (root.name, "")]
    return next(filter(None, (beside(place, ".TextGrid") for place in places or [textgrids / file.name])), None)


def pair_textgrids(
    files: Sequence[Path], given: Sequence[Path], textgrids: Path | None, out: Path
) -> dict[Path, Paired]:
    """For each recording that has one: in `textgrids`, or else beside it, or else in `out`.

    `given` are the files and folders that the user named.
    """
    if textgrids:
        if not textgrids.is_dir():
            raise PhonetkError(f"{textgrids}: no such folder")
        named = {Path(os.path.abspath(path)) for path in given}
        found = {file: Paired(path) for file in files if (path := _by_relative_path(file, named, textgrids))}
        recorded = _recorded(files, textgrids)
        taken = {real_path(paired.textgrid) for paired in recorded.values()}
        return {file: paired for file, paired in found.items() if real_path(paired.textgrid) not in taken} | recorded
    pairs = _recorded(files, out) | {file: Paired(path) for file in files if (path := beside(file, ".TextGrid"))}
    under: dict[Path, list[Path]] = {root: [] for root in (*given, *(file.parent for file in files))}
    for file in files:
        for root in filter(under.__contains__, file.parents):
            under[root].append(file)
    for root, inside in under.items():
        for file, paired in _recorded(inside, root).items():
            # Ours holds a copy of the user's tiers, which goes stale if they have edited their own since.
            users = pairs.get(file, paired).textgrid
            pairs[file] = paired if paired.textgrid.stat().st_mtime_ns >= users.stat().st_mtime_ns else pairs[file]
    return pairs
