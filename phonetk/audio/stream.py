"""What every decoder gives, and the checks that they share."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from phonetk.errors import PhonetkError


@dataclass(frozen=True)
class AudioStream:
    """Blocks of float samples in [-1, 1], shape (frames, channels). `frames` is None if not declared."""

    rate: int
    frames: int | None
    subtype: str
    blocks: Iterable[np.ndarray]


def bytes_at(file: IO[bytes], offset: int, size: int) -> bytes:
    """Fewer at the end of the file."""
    file.seek(offset)
    return file.read(size)


def declared_sphere_frames(file: IO[bytes]) -> int | None:
    """None if the file is not SPHERE."""
    head = bytes_at(file, 0, 1024)
    count = re.search(rb"sample_count -i (\d+)", head) if head.startswith(b"NIST_1A") else None
    return int(count[1]) if count else None


def truncated(name: str, found: int, declared: int, unit: str) -> PhonetkError:
    """The error for a file that holds less than it says."""
    return PhonetkError(f"{name}: truncated audio: the header declares {declared} {unit}, the file has {found}")


def finite(block: np.ndarray, name: str) -> np.ndarray:
    """The block itself, unless it holds NaN or infinity."""
    if not np.isfinite(block).all():
        raise PhonetkError(f"{name}: the audio holds NaN or infinite samples")
    return block


def counted(blocks: Iterable[np.ndarray], declared: int | None, name: str) -> Iterator[np.ndarray]:
    """The blocks, and an error after them if they fell short."""
    found = 0
    for block in blocks:
        found += len(block)
        yield block
    if declared is not None and found < declared:
        raise truncated(name, found, declared, "samples")
