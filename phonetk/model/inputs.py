"""What callers pass to a Model, checked. Whatever is wrong with it, the error is a PhonetkError."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from numbers import Real
from pathlib import Path
from typing import ParamSpec, TypeVar

import numpy as np

from phonetk.audio.files import as_floats, channels_from_array, open_audio, read_original, stream_channels
from phonetk.errors import PhonetkError, describe
from phonetk.io.files import composed
from phonetk.segments import SAMPLE_RATE, Segment

P = ParamSpec("P")
R = TypeVar("R")

# A path, or samples with their rate: shape (frames,) or (frames, channels), floats in [-1, 1] or integers.
Audio = str | Path | tuple[np.ndarray, int]
# One tier's intervals, or several tiers by name.
Tiers = Sequence[Segment] | Mapping[str, Sequence[Segment]]


def only_our_errors(function: Callable[P, R]) -> Callable[P, R]:
    """A missing file or a lack of memory is raised as a PhonetkError."""

    @wraps(function)
    def guarded(*arguments: P.args, **options: P.kwargs) -> R:
        try:
            return function(*arguments, **options)
        except (OSError, MemoryError) as error:
            raise PhonetkError(describe(error)) from error

    return guarded


def require_one_of(name: str, value: object, allowed: Collection[object]) -> None:
    """An error that lists the choices."""
    if value not in allowed:
        raise PhonetkError(f"{name} is {value!r}; choose from {', '.join(map(repr, allowed))}")


def _array_and_rate(audio: object) -> tuple[np.ndarray, int]:
    if not (
        isinstance(audio, tuple | list) and len(audio) == 2 and isinstance(audio[1], Real) and math.isfinite(audio[1])
    ):
        raise PhonetkError("audio is a path, or samples with their rate: pass (samples, rate)")
    try:
        return np.asarray(audio[0]), round(float(audio[1]))
    except ValueError as error:
        raise PhonetkError(f"audio array: {error}") from None


def name_of(audio: Audio) -> str:
    """Its path, or nothing for an array."""
    return str(audio) if isinstance(audio, str | os.PathLike) else ""


def rate_of(audio: Audio) -> int:
    """Its own, in Hz."""
    if isinstance(audio, str | os.PathLike):
        with open_audio(Path(audio)) as stream:
            return stream.rate
    return _array_and_rate(audio)[1]


def channel_blocks(audio: Audio, rate: int = SAMPLE_RATE) -> Iterator[np.ndarray]:
    """Float32 (frames, channels) at `rate`, a block at a time."""
    if isinstance(audio, str | os.PathLike):
        yield from stream_channels(Path(audio), rate)
    else:
        yield channels_from_array(*_array_and_rate(audio), rate)


def original_samples(audio: Audio) -> tuple[np.ndarray, int]:
    """Floats with all their channels, and their own rate."""
    if isinstance(audio, str | os.PathLike):
        return read_original(Path(audio))
    samples, rate = _array_and_rate(audio)
    return as_floats(samples), rate


def in_order(intervals: Iterable[Segment]) -> list[Segment]:
    """Segments, or plain (start, end, label) tuples, sorted by time."""
    try:
        segments = [Segment(float(start), float(end), composed(label).strip()) for start, end, label, *_ in intervals]
    except (TypeError, ValueError):
        raise PhonetkError("intervals are Segments, or tuples of (start, end, label)") from None
    for segment in segments:
        if not -1e9 <= segment.start <= segment.end <= 1e9:
            raise PhonetkError(f"the interval '{segment.label}' runs from {segment.start} to {segment.end} s")
    return sorted(segments, key=lambda segment: (segment.start, segment.end))


def named_tiers(tiers: Tiers | None) -> dict[str | None, list[Segment]]:
    """Each tier in order. A lone one has no name."""
    if isinstance(tiers, Mapping):
        return {name: in_order(tier) for name, tier in tiers.items()}
    return {} if tiers is None else {None: in_order(tiers)}
