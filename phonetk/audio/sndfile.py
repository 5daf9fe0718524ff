"""The formats that libsndfile reads exactly, and can seek in."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import soundfile

from phonetk.audio.containers import Rest, is_chained_ogg, unlisted_samples
from phonetk.audio.stream import AudioStream, bytes_at, counted, declared_sphere_frames, finite, truncated
from phonetk.errors import PhonetkError

_BLOCK_FRAMES = 2**20
_UNKNOWN_FRAMES = 2**62
_PLAIN_SAMPLES = ("PCM_", "FLOAT", "DOUBLE", "ULAW", "ALAW")


def _opened(file: IO[bytes], name: str) -> soundfile.SoundFile | None:
    # It would take raw G.722 for something else, only estimates an MP3's length, and stops after an Ogg's first stream.
    if (
        name.lower().endswith(".g722")
        or bytes_at(file, 0, 2) in (b"ID", b"\xff\xfb", b"\xff\xf3")
        or is_chained_ogg(file, name)
    ):
        return None
    unlisted = unlisted_samples(file, name)
    file.seek(0)
    try:
        # Through a descriptor libsndfile reads by itself, not by calling back into Python. It closes its copy.
        sound = soundfile.SoundFile(file if isinstance(file, io.BytesIO) else os.dup(file.fileno()))
    except soundfile.LibsndfileError:
        return None
    if (
        sound.subtype.startswith("MPEG")
        or sound.frames > _UNKNOWN_FRAMES
        or (sound.format == "FLAC" and not sound.frames)
    ):
        sound.close()
        return None
    if unlisted is None:
        return sound
    with sound:
        if not sound.subtype.startswith(_PLAIN_SAMPLES):
            raise PhonetkError(f"{name}: the header declares less audio than the file has; save it again")
        endian = "LITTLE" if unlisted.little_endian else "BIG"
        return soundfile.SoundFile(
            Rest(file, unlisted.offset), "r", sound.samplerate, sound.channels, sound.subtype, endian, "RAW"
        )


def _blocks(sound: soundfile.SoundFile, first: int, last: int, dtype: str, name: str) -> Iterator[np.ndarray]:
    try:
        if first:
            sound.seek(first)
        for position in range(first, last, _BLOCK_FRAMES):
            count = min(_BLOCK_FRAMES, last - position)
            if sound.subtype == "PCM_16":  # numpy converts these several times as fast
                yield sound.read(count, "int16", always_2d=True) * np.float32(2**-15)
            else:
                yield finite(sound.read(count, dtype, always_2d=True), name)
    except soundfile.LibsndfileError as error:
        raise PhonetkError(f"{name}: truncated or corrupt audio ({error.error_string})") from None


@contextmanager
def sndfile_stream(file: IO[bytes], name: str, span: slice, dtype: str) -> Iterator[AudioStream | None]:
    """The seconds in `span`; or None for a file that is better left to FFmpeg."""
    declared = declared_sphere_frames(file)
    if (sound := _opened(file, name)) is None:
        yield None
        return
    with sound:
        if declared and sound.frames < declared:
            raise truncated(name, sound.frames, declared, "samples")
        if sound.format in ("W64", "AU") and "should be" in sound.extra_info:
            raise PhonetkError(f"{name}: truncated audio, or a header that disagrees with the file's size")
        first = min(round((span.start or 0) * sound.samplerate), sound.frames)
        last = sound.frames if span.stop is None else min(round(span.stop * sound.samplerate), sound.frames)
        blocks = counted(_blocks(sound, first, last, dtype, name), last - first, name)
        yield AudioStream(sound.samplerate, last - first, sound.subtype, blocks)
