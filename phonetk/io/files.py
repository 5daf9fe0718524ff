"""Reading text as people save it, and writing files so that they are whole or absent."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import charset_normalizer
import msgspec

from phonetk.errors import PhonetkError
from phonetk.languages import code_page

T = TypeVar("T")
_LINE_END = re.compile(r"\r\n?")


def decode_text(data: bytes, name: object, language: str | None = None) -> str:
    """Text with plain line ends. If it is not Unicode, it is in the language's Windows code page."""
    page = code_page(language)
    # With almost nothing to sample, validity alone decides: IPA such as θ looks messy to the heuristics.
    best = charset_normalizer.from_bytes(data, steps=1, chunk_size=1, cp_isolation=["utf_8", "utf_16", page]).best()
    if best is None or "\0" in (text := str(best)):
        raise PhonetkError(f"{name}: not text in UTF-8, UTF-16 or {page}; save it as UTF-8, or give its language")
    return _LINE_END.sub("\n", text.lstrip("\ufeff"))


def composed(text: str) -> str:
    """One spelling for each accented letter."""
    return unicodedata.normalize("NFC", text)


def read_text(path: Path, language: str | None = None) -> str:
    """The file's text, with composed accents. `language` chooses the code page if it is not Unicode."""
    text = decode_text(path.read_bytes(), path, language)
    return text if path.suffix == ".scp" else composed(text)  # file names must keep their own spelling


def numbered_lines(text: str, first: int = 1) -> Iterator[tuple[int, str]]:
    """Non-empty lines, stripped, with their numbers."""
    for number, line in enumerate(text.split("\n"), first):
        if stripped := line.strip():
            yield number, stripped


def parse_pairs(text: str, name: object) -> dict[str, str]:
    """Kaldi's 'key value' lines; the value is the rest of the line."""
    pairs: dict[str, str] = {}
    for number, line in numbered_lines(text):
        key, *rest = line.split(None, 1)
        key = composed(key)
        if key in pairs:
            raise PhonetkError(f"{name}:{number}: '{key}' is listed twice")
        pairs[key] = "".join(rest)
    return pairs


def read_pairs(path: Path) -> dict[str, str]:
    """A file of Kaldi's 'key value' lines."""
    return parse_pairs(read_text(path), path)


def parse_time(field: str, where: str) -> float:
    """A finite number. `where` is named in an error."""
    try:
        value = float(field)
    except ValueError:
        raise PhonetkError(f"{where}: '{field}' is not a number") from None
    if not abs(value) < 1e15:
        raise PhonetkError(f"{where}: '{field}' is not a finite number")
    return value


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A temporary name that replaces `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Random, because jobs on different machines share folders and may share a process id.
    temporary = path.with_name(f".{os.urandom(6).hex()}.part{path.suffix[:16]}")
    try:
        temporary.touch()
        yield temporary
        temporary.replace(path)
    except OSError as error:
        if error.filename in (None, str(temporary)) and error.strerror:
            error.filename = str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str | Iterable[str]) -> None:
    """As UTF-8; the file is whole or absent."""
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", errors="surrogateescape") as file:
        file.writelines([text] if isinstance(text, str) else text)


def write_pairs(path: Path, pairs: dict[str, str]) -> None:
    """Sorted by code point, which for UTF-8 is Kaldi's byte order in any locale."""
    write_text(path, (f"{key} {pairs[key]}".rstrip() + "\n" for key in sorted(pairs)))


def read_json(path: Path, kind: type[T]) -> T | None:
    """None if there is no such file."""
    try:
        return msgspec.convert(json.loads(path.read_bytes()), kind)
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise PhonetkError(f"{path}: corrupt ({error}); delete it and run again") from None


def write_json(path: Path, value: object) -> None:
    """Through the standard library, which can store file names that are not UTF-8."""
    write_text(path, json.dumps(msgspec.to_builtins(value), indent=1) + "\n")


def real_path(path: str | Path) -> Path:
    """Absolute, with links followed. Unlike Path.resolve, it leaves a loop of links for opening to report."""
    return Path(os.path.realpath(path))


def files_under(root: Path) -> Iterator[Path]:
    """Every visible file in a tree, in a fixed order, following links and skipping work directories."""
    seen: set[Path] = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        real = real_path(folder)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        ours = {"data", "exp", "log"} if ".run" in folders else set()
        folders[:] = sorted(f for f in folders if not f.startswith(".") and f not in {"__MACOSX", *ours})
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


@lru_cache(maxsize=4)
def _listing(folder: Path) -> dict[str, Path]:
    return {composed(file.name).casefold(): file for file in sorted(folder.iterdir())} if folder.is_dir() else {}


def beside(audio: Path, *suffixes: str) -> Path | None:
    """The file of the same name, in any letter case."""
    exact = (audio.with_suffix(suffix) for suffix in suffixes)
    loose = (_listing(audio.parent).get(composed(audio.stem + suffix).casefold()) for suffix in suffixes)
    return next((path for path in exact if path.exists()), None) or next(filter(None, loose), None)
