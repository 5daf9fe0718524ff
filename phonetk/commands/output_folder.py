"""The one way into a user's folder. Nothing is replaced or deleted unless phonetk wrote it and it has not been edited.

Files are written in groups: one recording's TextGrid, its clips, the tables. A group is drafted in a hidden folder and
then placed, under a lock. Its record has each file's digest, and is saved before the files move, so a run may be
killed at any moment.
"""

import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from phonetk.errors import PhonetkError
from phonetk.io.files import atomic, read_json, write_json

PRIVATE = ".phonetk"

log = logging.getLogger(__name__)


class _Group(msgspec.Struct):
    """The digests that each file may have and still be ours. Names are relative to the folder."""

    files: dict[str, list[str]] = {}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]


def short_key(text: str) -> str:
    """A file name that stands for any text."""
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]


def _names_beside(name: str) -> Iterator[str]:
    """a.tsv, a.phonetk.tsv, a.phonetk2.tsv and so on."""
    stem, suffix = os.path.splitext(name)
    yield name
    for number in count(1):
        yield f"{stem}.phonetk{number if number > 1 else ''}{suffix}"


class OutputFolder:
    """Any number of runs may write to one at a time."""

    def __init__(self, root: Path) -> None:
        self.root, self.private = root, root / PRIVATE

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other runs out. It cannot be nested."""
        self.private.mkdir(parents=True, exist_ok=True)
        with FileLock(self.private / "lock"):
            yield

    def _record_path(self, group: str) -> Path:
        return self.private / "groups" / f"{short_key(group)}.json"

    def _record(self, group: str) -> _Group:
        return read_json(self._record_path(group), _Group) or _Group()

    def _is_ours(self, record: _Group, name: str) -> bool:
        path = self.root / name
        return name in record.files and path.is_file() and not path.is_symlink() and _digest(path) in record.files[name]

    def is_unedited(self, group: str, path: Path) -> bool:
        """Whether this is one of a group's files, as it was written."""
        record = self._record(group)
        return any(self._is_ours(record, name) and path.samefile(self.root / name) for name in record.files)

    def files_of(self, group: str) -> list[Path]:
        """The files that were written for a group and are still there, edited or not."""
        return [path for name in self._record(group).files if (path := self.root / name).is_file()]

    def _original_path(self, group: str, digest: str) -> Path:
        return self.private / "originals" / f"{short_key(group)}-{digest}"

    def original_of(self, group: str, path: Path) -> Path | None:
        """The hidden copy that was placed with one of a group's files, however that has been edited since."""
        digests = self._record(group).files.get(path.relative_to(self.root).as_posix(), [])
        originals = (self._original_path(group, digest) for digest in [_digest(path), *digests])
        return next((original for original in originals if original.exists()), None)

    def written(self) -> set[Path]:
        """Every file that was written here, edited or not."""
        records = (read_json(path, _Group) for path in self.private.glob("groups/*.json"))
        return {self.root / name for record in records if record for name in record.files}

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A hidden folder for one run's drafts. Those of killed runs are cleared away."""
        with self.locked():
            for old in self.private.glob("drafts-*"):
                with suppress(Timeout, OSError):
                    FileLock(old / "lock").acquire(blocking=False).lock.release()
                    shutil.rmtree(old)
            folder = Path(tempfile.mkdtemp(prefix="drafts-", dir=self.private))
            (in_use := FileLock(folder / "lock")).acquire()
        try:
            yield folder
        finally:
            in_use.release()
            shutil.rmtree(folder, ignore_errors=True)

    def _free_name(self, record: _Group, wanted: str, spared: Path | None) -> str:
        def is_free(name: str) -> bool:
            path = self.root / name
            return not os.path.lexists(path) or (self._is_ours(record, name) and not (spared and path.samefile(spared)))

        return next(filter(is_free, _names_beside(wanted)))

    def place(self, group: str, draft: Path, spared: Path | None = None, original: bytes = b"") -> dict[str, Path]:
        """Moves a draft's files in, in place of the group's earlier ones, and says where each went. Hold the lock.

        A file whose name is taken goes beside it. `spared` is a file of the group that must stay: the run's input.
        `original` is kept, hidden, for as long as the file that it came with.
        """
        record = self._record(group)
        drafted = {file.relative_to(draft).as_posix(): file for file in sorted(draft.rglob("*")) if file.is_file()}
        names = {wanted: self._free_name(record, wanted, spared) for wanted in drafted}
        digests = {names[wanted]: [_digest(file)] for wanted, file in drafted.items()}
        for (digest,) in digests.values() if original else ():
            with atomic(self._original_path(group, digest)) as temporary:
                temporary.write_bytes(original)
        write_json(
            self._record_path(group),
            _Group(record.files | {name: new + record.files.get(name, []) for name, new in digests.items()}),
        )
        for wanted, file in drafted.items():
            (self.root / names[wanted]).parent.mkdir(parents=True, exist_ok=True)
            file.replace(self.root / names[wanted])
        kept = {}
        for name in record.files.keys() - digests.keys():
            if self._is_ours(record, name) and not (spared and (self.root / name).samefile(spared)):
                (self.root / name).unlink()
            elif (self.root / name).exists():
                kept[name] = record.files[name]
        if record.files:
            write_json(self._record_path(group), _Group(kept | digests))
            for digest in {*chain(*record.files.values())} - {*chain(*kept.values(), *digests.values())}:
                self._original_path(group, digest).unlink(missing_ok=True)
        return {wanted: self.root / name for wanted, name in names.items()}

    def place_and_tell(self, group: str, draft: Path) -> dict[str, Path]:
        """As `place`, with a line for each file that had to go beside another."""
        placed = self.place(group, draft)
        for wanted, path in placed.items():
            if path != self.root / wanted:
                log.warning(
                    "%s is not as phonetk wrote it, and stays: the new one is %s", self.root / wanted, path.name
                )
        return placed

    @contextmanager
    def writing(self, group: str, exact_names: Iterable[str] = ()) -> Iterator[Path]:
        """A folder whose files are placed if the block ends well.

        Where other programs look for `exact_names`, nothing can go beside them, so a user's file there is an error.
        """
        record = self._record(group)
        for name in exact_names:
            if os.path.lexists(self.root / name) and not self._is_ours(record, name):
                raise PhonetkError(f"{self.root / name}: not as phonetk wrote it; move it, or choose another folder")
        with self.scratch() as scratch:
            (draft := scratch / "files").mkdir()
            yield draft
            with self.locked():
                self.place_and_tell(group, draft)


@contextmanager
def output_file(path: Path) -> Iterator[Path]:
    """Where to write a single file that a user has named."""
    if path.parts[:2] == ("/", "dev") or path.is_fifo():
        yield path
        return
    with OutputFolder(path.parent).writing(path.name) as draft:
        yield draft / path.name
