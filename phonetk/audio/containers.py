"""Where a container's audio really ends. libsndfile believes the header, which a recorder may have left stale."""

import io
import re
import struct
from typing import IO, Any, NamedTuple

from phonetk.audio.stream import bytes_at, truncated
from phonetk.errors import PhonetkError

# Programs that write a WAV to a pipe cannot know its size, and put a huge one.
_UNKNOWN_SIZE = 0x7FFF0000
_CHUNK_NAME = re.compile(rb"[A-Za-z_][ -~]{3}")
_TAGS = (b"ID3", b"TAG", b"APET")
_STRAY_BYTES = 64
_MOST_CHUNKS = 1000
_LONGEST_OGG_PAGE = 65307


class Unlisted(NamedTuple):
    """Samples that run from `offset` to the end of the file, past what its header says.

    That size may be 0, left from the last time that the recorder saved, or wrapped around at 4 GB.
    """

    offset: int
    little_endian: bool


def _is_metadata(file: IO[bytes], offset: int, order: str, length: int) -> bool:
    head = bytes_at(file, offset, 8)
    chunk = len(head) == 8 and _CHUNK_NAME.match(head) and offset + struct.unpack(f"{order}I", head[4:])[0] <= length
    return bool(chunk) or head.startswith(_TAGS)


def unlisted_samples(file: IO[bytes], name: str) -> Unlisted | None:
    """For WAV, RF64 and AIFF: None if the header is right, and an error if the file is truncated."""
    head, length = bytes_at(file, 0, 36), file.seek(0, io.SEEK_END)
    if head[:4] not in (b"RIFF", b"RF64", b"FORM") or len(head) < 36:
        return None
    order, offset = ">" if head[:4] == b"FORM" else "<", 12
    for _ in range(_MOST_CHUNKS):
        if len(chunk := bytes_at(file, offset, 8)) < 8:
            return None
        kind, size = struct.unpack(f"{order}4sI", chunk)
        offset += 8
        if kind in (b"data", b"SSND"):
            break
        offset += size + size % 2
    else:
        return None

    if head[:4] == b"RF64":
        (size,) = struct.unpack("<Q", head[28:36])
    elif size >= _UNKNOWN_SIZE and length - offset < size:
        return None
    if length - offset < size:
        raise truncated(name, length - offset, size, "bytes")
    ends = offset + size, offset + size + size % 2
    if any(length - end < _STRAY_BYTES or _is_metadata(file, end, order, length) for end in ends):
        return None
    skipped = 8 if kind == b"SSND" else 0
    return Unlisted(offset + skipped, order == "<" or b"sowt" in bytes_at(file, 0, min(offset, 4096)))


def is_chained_ogg(file: IO[bytes], name: str) -> bool:
    """Whether another stream follows the first. An Ogg file that ends inside a page is an error."""
    head, length = bytes_at(file, 0, 18), file.seek(0, io.SEEK_END)
    if not head.startswith(b"OggS"):
        return False
    tail = bytes_at(file, max(0, length - 2 * _LONGEST_OGG_PAGE), 2 * _LONGEST_OGG_PAGE)
    page = tail[max(tail.rfind(b"OggS\0"), 0) :]
    size = 27 + page[26] + sum(page[27 : 27 + page[26]]) if len(page) > 26 else length
    last_of_its_stream = len(page) > 5 and page[5] & 4
    if len(page) < size or not (last_of_its_stream or len(page) == size):
        raise PhonetkError(f"{name}: truncated audio: it ends inside an Ogg page")
    return page[14:18] != head[14:18]


class Rest(io.RawIOBase):
    """A file from some offset on, as a file of its own."""

    def __init__(self, file: IO[bytes], offset: int) -> None:
        self._file, self._offset = file, offset
        file.seek(offset)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Offsets count from the rest's start."""
        return self._file.seek(offset + self._offset * (whence == io.SEEK_SET), whence) - self._offset

    def tell(self) -> int:
        """From the rest's start."""
        return self._file.tell() - self._offset

    def readinto(self, buffer: Any) -> int:
        """Returns the number of bytes read."""
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
