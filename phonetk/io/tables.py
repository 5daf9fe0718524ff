"""Kaldi tables: 'ark:' and 'scp:' specifiers with their options, read and written as streams."""

import re
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

import numpy as np

from phonetk.errors import PhonetkError, describe
from phonetk.io.files import atomic, composed, decode_text
from phonetk.io.matrices import encode_matrix, read_matrix
from phonetk.io.streams import is_command, open_input, open_output

T = TypeVar("T")

_OPTIONS = {"ark", "scp", "t", "b", "s", "ns", "cs", "ncs", "o", "no", "p", "np", "bg", "f", "nf"}
_MAX_KEY_BYTES = 4096
_SCP_BLOCK_BYTES = 2**20
_LOCATION = re.compile(r"(?P<name>.*?)(?::(?P<offset>\d+))?(?:\[(?P<range>[\d:,]*)\])?", re.DOTALL)
# Kaldi lets a row range run this far past the end, to absorb rounding in segment times.
_ROW_RANGE_SLACK = 2


@dataclass(frozen=True)
class Specifier:
    """An rspecifier or wspecifier: the options before the colon, and the rest."""

    options: frozenset[str]
    target: str

    @staticmethod
    def parse(text: str) -> "Specifier":
        """An error if it is not one."""
        head, colon, target = text.partition(":")
        options = frozenset(head.split(","))
        if not (colon and target and options & {"ark", "scp"}) or options - _OPTIONS:
            raise PhonetkError(f"'{text}' is not a Kaldi specifier, such as ark:FILE, scp:FILE or ark,t:-")
        return Specifier(options, target)


def _apply_range(matrix: np.ndarray, text: str, where: str) -> np.ndarray:
    parts = text.split(",")
    slices = []
    for axis, part in enumerate(parts):
        bounds = re.fullmatch(r"(\d{1,12}):(\d{1,12})|:", part)
        if not bounds or axis >= matrix.ndim:
            raise PhonetkError(f"{where}: bad range [{text}]")
        first, last = (0, matrix.shape[axis] - 1) if part == ":" else map(int, bounds.groups())
        slack = _ROW_RANGE_SLACK if axis == 0 else 0
        if first > last or first >= matrix.shape[axis] or last >= matrix.shape[axis] + slack + (axis == 0):
            raise PhonetkError(f"{where}: range [{text}] does not fit a matrix of shape {matrix.shape}")
        slices.append(slice(first, last + 1))
    return np.ascontiguousarray(matrix[tuple(slices)])


def load_matrix(location: str) -> np.ndarray:
    """The matrix that an scp line points at: 'file', 'file:offset' or 'command |', then an optional range."""
    parts = _LOCATION.fullmatch(location)
    assert parts
    with open_input(parts["name"]) as stream:
        if parts["offset"]:
            if is_command(parts["name"]) or len(parts["offset"]) > 15:
                raise PhonetkError(f"{location}: bad offset")
            stream.seek(int(parts["offset"]))
        matrix = read_matrix(stream, location)
    return matrix if parts["range"] is None else _apply_range(matrix, parts["range"], location)


def _read_key(stream: IO[bytes], name: str) -> str | None:
    key = bytearray()
    while (byte := stream.read(1)) and not (byte.isspace() and key):
        if not byte.isspace():
            key += byte
        if len(key) > _MAX_KEY_BYTES or (byte < b" " and not byte.isspace()):
            raise PhonetkError(f"{name}: corrupt ark: expected a key")
    if key and not byte:
        raise PhonetkError(f"{name}: truncated ark: it ends inside a key")
    return key.decode(errors="surrogateescape") or None


def _scp_lines(name: str) -> Iterator[tuple[str, str]]:
    with open_input(name) as stream:
        while block := stream.read(_SCP_BLOCK_BYTES):
            if len(block) == _SCP_BLOCK_BYTES:
                block += stream.readline()
            for line in decode_text(block, name).split("\n"):
                fields = line.strip().split(None, 1)
                if len(fields) == 1:
                    raise PhonetkError(f"{name}: the line for '{fields[0]}' names no file")
                if fields:
                    yield composed(fields[0]), fields[1]


def _entries(spec: Specifier, read: Callable[[IO[bytes], str], T], load: Callable[[str], T]) -> Iterator[tuple[str, T]]:
    permissive = "p" in spec.options
    if "scp" in spec.options:
        for key, location in _scp_lines(spec.target):
            try:
                value = load(location)
            except (PhonetkError, OSError) as error:
                if not permissive:
                    raise PhonetkError(f"{key}: {describe(error)}") from None
                print(f"skipping {key}: {describe(error)}", file=sys.stderr)
            else:
                yield key, value
        return
    name = "standard input" if spec.target == "-" else spec.target
    with open_input(spec.target) as stream:
        try:
            while (found := _read_key(stream, name)) is not None:
                yield found, read(stream, f"{name}: {found}")
        except PhonetkError as error:
            if not permissive:
                raise
            print(f"stopping early: {error}", file=sys.stderr)


def read_table(
    rspecifier: str, read: Callable[[IO[bytes], str], T], load: Callable[[str], T]
) -> Iterator[tuple[str, T]]:
    """`read` takes one value off an ark's stream; `load` fetches what an scp line points at."""
    spec = Specifier.parse(rspecifier)
    if {"ark", "scp"} <= spec.options:
        raise PhonetkError(f"'{rspecifier}': read from ark: or from scp:, not both")
    previous = ""
    # A temporary database spills to disk, where a set of the keys would grow with the table.
    with closing(sqlite3.connect("", check_same_thread=False)) as seen:
        seen.execute("create table keys (key blob primary key) without rowid")
        for key, value in _entries(spec, read, load):
            try:
                seen.execute("insert into keys values (?)", [key.encode(errors="surrogateescape")])
            except sqlite3.IntegrityError:
                raise PhonetkError(f"{spec.target}: '{key}' is listed twice") from None
            except sqlite3.OperationalError as error:
                raise PhonetkError(f"{spec.target}: cannot keep its keys in the temporary folder: {error}") from None
            if "s" in spec.options and key < previous:
                raise PhonetkError(f"{spec.target}: the 's' option is given, but '{key}' follows '{previous}'")
            previous = key
            yield key, value


def read_matrices(rspecifier: str) -> Iterator[tuple[str, np.ndarray]]:
    """(key, matrix) for each entry, streamed."""
    return read_table(rspecifier, read_matrix, load_matrix)


class MatrixLookup:
    """Random access to a table, reading no further and keeping no more than its options allow."""

    def __init__(self, rspecifier: str) -> None:
        self._spec = Specifier.parse(rspecifier)
        self._unread = read_matrices(rspecifier)
        self._kept: dict[str, np.ndarray] = {}
        self._last_read = ""

    def get(self, key: str) -> np.ndarray | None:
        """None if the table lacks the key."""
        if "cs" in self._spec.options:
            self._kept = {kept: matrix for kept, matrix in self._kept.items() if kept >= key}
        while key not in self._kept and not ("s" in self._spec.options and self._last_read > key):
            entry = next(self._unread, None)
            if entry is None:
                break
            self._last_read, self._kept[entry[0]] = entry
        return self._kept.get(key)


class ArkWriter:
    """Writes entries to an open ark."""

    def __init__(self, stream: IO[bytes], text: bool = False, compress: bool = False) -> None:
        self._stream, self._text, self._compress = stream, text, compress
        self._position = 0

    def write(self, key: str, matrix: np.ndarray) -> int:
        """Returns the offset for an scp line."""
        if key.split() != [key]:
            raise PhonetkError(f"'{key}' cannot be a table key: keys hold no white space")
        head = key.encode(errors="surrogateescape") + b" "
        body = encode_matrix(matrix, self._text, self._compress)
        self._stream.write(head)
        self._stream.write(body)
        self._position += len(head) + len(body)
        return self._position - len(body)


@contextmanager
def write_matrices(wspecifier: str, compress: bool = False) -> Iterator[Callable[[str, np.ndarray], None]]:
    """Yields a function that writes one entry to 'ark:', 'ark,t:', 'ark,scp:ARK,SCP' or 'scp:'."""
    spec = Specifier.parse(wspecifier)
    text = "t" in spec.options
    if "ark" not in spec.options:
        destinations = dict(_scp_lines(spec.target))

        def write_own_file(key: str, matrix: np.ndarray) -> None:
            if key in destinations:
                with open_output(destinations[key]) as stream:
                    stream.write(encode_matrix(matrix, text, compress))
            elif "p" not in spec.options:
                raise PhonetkError(f"{spec.target}: no line says where to write '{key}'")

        yield write_own_file
        return
    ark, _, scp = spec.target.partition(",") if "scp" in spec.options else (spec.target, "", "")
    if "scp" in spec.options and (not scp or ark == "-" or ark.lstrip().startswith("|")):
        raise PhonetkError(f"'{wspecifier}': ark,scp: needs 'ARK,SCP', and ARK must be a file")
    with ExitStack() as stack:
        index = stack.enter_context(open_output(scp)) if scp else None
        stream = stack.enter_context(open_output(ark))
        writer = ArkWriter(stream, text, compress)

        def write(key: str, matrix: np.ndarray) -> None:
            offset = writer.write(key, matrix)
            if index:
                index.write(f"{key} {ark}:{offset}\n".encode(errors="surrogateescape"))
            if "f" in spec.options:
                stream.flush()

        yield write


def write_ark(path: Path, entries: Iterable[tuple[str, np.ndarray]]) -> dict[str, int]:
    """Returns each key's offset."""
    with atomic(path) as temporary, temporary.open("wb") as file:
        writer = ArkWriter(file)
        return {key: writer.write(key, matrix) for key, matrix in entries}
