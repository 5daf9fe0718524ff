"""The recordings that an output folder holds results for, and their rows. A run replaces only its own recordings'."""

import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import msgspec

from phonetk.commands.output_folder import OutputFolder, short_key
from phonetk.io.files import composed, read_json, real_path, write_json, write_text
from phonetk.io.tsv import Table, format_tsv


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

    def set_rows(self, entry: Entry, table: str, rows: Table) -> None:
        """Replaces one recording's rows of a table. Hold the lock."""
        write_text(self._rows_path(entry, table), format_tsv(rows))

    def write_table(self, table: str, header: Sequence[str], draft: Path) -> None:
        """Every recording's rows, joined. Rows from before a column was added get it empty. Hold the lock."""

        def parts() -> Iterator[str]:
            yield format_tsv(Table(header, []))
            for path in (self._rows_path(entry, table) for entry in self.entries()):
                if path.exists():
                    names, _, rows = path.read_text("utf-8", "surrogateescape").partition("\n")
                    yield rows.replace("\n", "\t" * (len(header) - len(names.split("\t"))) + "\n")

        write_text(draft / table, parts())
        self.folder.place_and_tell(table, draft)
