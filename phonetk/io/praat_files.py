"""The numbers and strings of a Praat file, in order, whether it was saved as text or as binary.

praatio's reader drops minus signs, fails on times such as 6.25e-05 and reads a truncated file short. So text is read by
Praat's own rule: only strings and numbers count.
"""

import io
import re
import struct
from typing import Protocol

from phonetk.errors import PhonetkError
from phonetk.io.files import composed, parse_time

BINARY_MARK = b"ooBinaryFile"
_TOKEN = re.compile(r'"(?P<text>(?:[^"]|"")*+)"|!.*|(?<![^\s=])(?P<number>[-+]?\.?\d[^\s"]*)|<(?P<flag>exists|absent)>')
_WIDE = 0xFFFF  # in place of a length: UTF-16 follows


class Values(Protocol):
    """Each call takes the next value."""

    def class_name(self) -> str:
        """The name of a Praat class."""
        ...

    def text(self) -> str:
        """A string."""
        ...

    def number(self) -> float:
        """A finite number."""
        ...

    def count(self) -> int:
        """A whole number."""
        ...

    def exists(self) -> bool:
        """Whether an optional part follows."""
        ...

    def at_end(self) -> bool:
        """Whether all has been taken."""
        ...


class TextValues:
    """The Values of a file saved as long, short or chronological text."""

    def __init__(self, text: str, name: object) -> None:
        self._text, self._name = text, name
        self._tokens = (match for match in _TOKEN.finditer(text) if match.lastgroup)
        self._next = next(self._tokens, None)

    def _take(self, kind: str) -> str:
        token, self._next = self._next, next(self._tokens, None)
        if token is None:
            raise PhonetkError(f"{self._name}: truncated TextGrid")
        if token[kind] is None:
            line = self._text.count("\n", 0, token.start()) + 1
            raise PhonetkError(f"{self._name}:{line}: corrupt TextGrid: expected a {kind}")
        return token[kind]

    def text(self) -> str:
        return self._take("text").replace('""', '"')

    class_name = text

    def number(self) -> float:
        return parse_time(self._take("number"), str(self._name))

    def count(self) -> int:
        return int(self.number())

    def exists(self) -> bool:
        return not (self._next and self._next["flag"]) or self._take("flag") == "exists"

    def at_end(self) -> bool:
        return self._next is None


class BinaryValues:
    """The Values of a binary file, which is big-endian."""

    def __init__(self, data: bytes, name: object) -> None:
        self._file, self._size, self._name = io.BytesIO(data), len(data), name
        self._file.seek(len(BINARY_MARK))

    def _bytes(self, size: int) -> bytes:
        if len(data := self._file.read(size)) < size:
            raise PhonetkError(f"{self._name}: truncated TextGrid")
        return data

    def class_name(self) -> str:
        return self._bytes(self._bytes(1)[0]).decode("latin-1")

    def text(self) -> str:
        if (length := int.from_bytes(self._bytes(2))) != _WIDE:
            return self._bytes(length).decode("latin-1")
        units = b""
        for _ in range(int.from_bytes(self._bytes(2))):
            unit = self._bytes(2)
            units += unit + self._bytes(2) if 0xD8 <= unit[0] <= 0xDB else unit  # a surrogate pair counts once
        return composed(units.decode("utf-16-be", "replace"))

    def number(self) -> float:
        return parse_time(repr(struct.unpack(">d", self._bytes(8))[0]), str(self._name))

    def count(self) -> int:
        return int.from_bytes(self._bytes(4))

    def exists(self) -> bool:
        return self._bytes(1) != b"\0"

    def at_end(self) -> bool:
        return self._file.tell() == self._size
