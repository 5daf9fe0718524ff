"""What each stage's outputs were made from, and whether that still holds."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from phonetk.io.files import files_under, write_text


class Stamp(msgspec.Struct):
    """Left by a finished stage. Files map to digests: `inputs` are all outputs of the stages that it needs.

    For stage 0, `corpus` is the folder read and `sources` are its files and any others that it used.
    """

    run: int
    settings: dict[str, Any]
    inputs: dict[str, str]
    outputs: dict[str, str]
    corpus: str | None = None
    sources: dict[str, str] = {}
    format_version: int = 1


class Digests:
    """Content hashes, remembered for as long as a file's size and times stay the same."""

    def __init__(self, root: Path, cache: Path) -> None:
        self._root, self._cache = root, cache
        try:
            self._known: dict[str, list[str]] = msgspec.json.decode(cache.read_bytes())
        except (FileNotFoundError, msgspec.DecodeError):
            self._known = {}

    def of(self, name: str) -> str | None:
        """`name` is absolute or relative to the work directory. None if the file is missing."""
        path = self._root / name
        try:
            status = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        signature = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if self._known.get(name, [""])[0] != signature:
            with path.open("rb") as file:
                if path.suffix == ".scp":  # the same wherever the work directory is
                    digest = hashlib.sha256(file.read().replace(os.fsencode(f"{self._root}/"), b""))
                else:
                    digest = hashlib.file_digest(file, "sha256")
            self._known[name] = [signature, digest.hexdigest()[:20]]
        return self._known[name][1]

    def of_all(self, names: Iterable[str]) -> dict[str, str]:
        """The digest of each of these files that exists."""
        return {name: digest for name in names if (digest := self.of(name))}

    def name(self, path: Path) -> str:
        """Relative to the work directory if inside it, so that it can move."""
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def of_corpus(self, corpus: str, suffixes: Iterable[str], others: Iterable[str]) -> dict[str, str]:
        """Of a corpus's files that have these suffixes or none, and of some others."""
        wanted = {"", *suffixes}
        inside = (self.name(file) for file in files_under(self._root / corpus) if file.suffix.lower() in wanted)
        return self.of_all([*inside, *others])

    def save(self) -> None:
        """For the next run."""
        write_text(self._cache, msgspec.json.encode(self._known).decode())


def changed_setting(then: Any, now: Any, name: str = "") -> str | None:
    """The first setting that differs. One that only a later phonetk knows does not count."""
    if not (isinstance(then, dict) and isinstance(now, dict)):
        return name if then != now else None
    if name.count(".") and then.keys() != now.keys():
        return name
    changes = (changed_setting(then[key], now.get(key), f"{name}.{key}".lstrip(".")) for key in then)
    return next(filter(None, changes), None)


def changed_file(then: dict[str, str], now: dict[str, str]) -> str | None:
    """The first file that was added, removed or changed."""
    return min((name for name in then.keys() | now.keys() if then.get(name) != now.get(name)), default=None)
