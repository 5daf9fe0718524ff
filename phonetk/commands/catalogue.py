"""The recordings that an output folder holds results for, and their rows. A run replaces only its own recordings'."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import msgspec

from phonetk.commands.output_folder import OutputFolder, short_key
from phonetk.io.files import composed, read_json, real_path, write_json, write_text
from phonetk.io.tsv import Cell, Table, format_tsv


class Entry(msgspec.Struct):
    """`stem` is the name of its outputs, less a suffix, and `shown` its name in the tables. Both are its alone.

    It is known by `path`, with links followed; or, if it has moved along with the folder, by `relative` and `size`.
    """

    path: str
    relative: str
    size: int
    stem: str
    shown: str

    def group(self, kind: str) -> str:
        """The name of its files of one kind in the output folder."""
        return f"{kind} {self.stem}"


class Output(NamedTuple):
    """A file that has rows for each recording. With no `header` it is a sorted list, with each line once.

    Unless it is `always` written, it is there only while it has rows.
    """

    name: str
    header: Sequence[str] | None
    always: bool = True


def _folded(stem: str) -> str:
    """Names that some file systems would take for one."""
    return composed(stem).casefold()


def _stems_for(file: Path, preferred: Path) -> Iterator[str]:
    """The preferred name; then with the folder's name, then with the audio's suffix, then with a number."""
    yield preferred.as_posix()
    folder = Path(os.path.abspath(file)).parent.name
    if folder and len(preferred.parts) == 1 and file.suffix.lower() == ".wav":
        yield f"{folder}/{file.stem}"
    for number in count(1):
        yield preferred.as_posix() + file.suffix + f".{number}" * (number > 1)


def _preferred_stems(files: Sequence[Path]) -> list[Path]:
    """Plain names, or if two would clash, the folders that tell them apart."""
    absolute = [Path(os.path.abspath(file)) for file in files]
    if len({_folded(file.stem) for file in files}) == len(files):
        return [Path(file.stem) for file in files]
    common = Path(os.path.commonpath([file.parent for file in absolute]))
    return [file.parent.relative_to(common) / file.stem for file in absolute]


class Catalogue:
    """The record that an output folder keeps of its recordings."""

    def __init__(self, folder: OutputFolder) -> None:
        self.folder = folder
        self._path = folder.private / "recordings.json"

    def entries(self) -> list[Entry]:
        """In the order in which they first came."""
        return read_json(self._path, list[Entry]) or []

    def _described(self, file: Path) -> Entry:
        path = real_path(file)
        same_drive = path.anchor == real_path(self.folder.root).anchor
        relative = os.path.relpath(path, real_path(self.folder.root)) if same_drive else ""
        return Entry(str(path), relative, path.stat().st_size, "", str(file))

    def find(self, files: Sequence[Path], entries: Sequence[Entry]) -> list[Entry | None]:
        """Each recording's entry among these, if it has one."""
        by_path = {entry.path: entry for entry in entries}
        by_place = {(entry.relative, entry.size): entry for entry in entries}
        return [by_path.get(new.path) or by_place.get((new.relative, new.size)) for new in map(self._described, files)]

    def register(self, files: Sequence[Path]) -> list[Entry]:
        """Each recording's entry: the one that it had, or a new one. Names are settled before any work is done."""
        with self.folder.locked():
            entries = self.entries()
            known = self.find(files, entries)
            stems, shown = {_folded(entry.stem) for entry in entries}, {entry.shown for entry in entries}
            result = [self._described(file) for file in files]
            preferred = _preferred_stems(files)
            # A folder with one name in two formats gives the plain name to the usual one.
            for place in sorted(range(len(files)), key=lambda place: files[place].suffix.lower() != ".wav"):
                entry, earlier = result[place], known[place]
                if earlier:
                    entry.stem = earlier.stem
                    entry.shown = earlier.shown if entry.shown in shown else entry.shown
                else:
                    names = _stems_for(files[place], preferred[place])
                    entry.stem = next(stem for stem in names if _folded(stem) not in stems)
                    entry.shown = entry.path if entry.shown in shown else entry.shown
                stems.add(_folded(entry.stem))
                shown.add(entry.shown)
            write_json(self._path, list({entry.stem: entry for entry in [*entries, *result]}.values()))
        return result

    def _rows_path(self, entry: Entry, table: str) -> Path:
        return self.folder.private / "rows" / f"{short_key(entry.stem)}.{table}"

    def set_rows(self, entry: Entry, table: Output, rows: Sequence[Sequence[Cell]]) -> None:
        """Replaces one recording's rows of a table. Hold the lock."""
        path = self._rows_path(entry, table.name)
        if not rows:
            path.unlink(missing_ok=True)
        elif table.header:
            write_text(path, format_tsv(Table(table.header, rows)))
        else:
            write_text(path, ("\t".join(map(str, row)) + "\n" for row in rows))

    def _texts(self, table: Output) -> Iterator[str]:
        paths = (self._rows_path(entry, table.name) for entry in self.entries())
        return (path.read_text("utf-8", "surrogateescape") for path in paths if path.exists())

    def write_table(self, table: Output, draft: Path) -> None:
        """Every recording's rows, joined. Rows from before a column was added get it empty. Hold the lock."""
        header = table.header or ()

        def padded(text: str) -> str:
            names, _, rows = text.partition("\n")
            return rows.replace("\n", "\t" * (len(header) - len(names.split("\t"))) + "\n")

        draft.mkdir(exist_ok=True)
        if table.always or next(self._texts(table), None):
            if header:
                write_text(draft / table.name, chain([format_tsv(Table(header, []))], map(padded, self._texts(table))))
            else:
                write_text(
                    draft / table.name, sorted({line for text in self._texts(table) for line in text.splitlines(True)})
                )
        self.folder.place_and_tell(table.name, draft)
