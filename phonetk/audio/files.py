"""Audio files of any common format, checked against their headers."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO

import numpy as np
import soundfile
import soxr

from phonetk.audio.ffmpeg import ffmpeg_stream
from phonetk.audio.sndfile import sndfile_stream
from phonetk.audio.stream import AudioStream, finite
from phonetk.errors import PhonetkError
from phonetk.io.files import atomic
from phonetk.io.matrices import read_exactly
from phonetk.io.streams import is_command, open_input
from phonetk.segments import SAMPLE_RATE

# Where a folder has one recording in several formats, the earliest of these stands for it.
AUDIO_SUFFIXES = (
    ".wav", ".flac", ".sph", ".nist", ".wv1", ".wv2", ".aiff", ".aif", ".aifc", ".au", ".rf64", ".w64", ".bwf", ".caf",
    ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".wma", ".amr", ".g722",
    ".mp4", ".m4v", ".mov", ".webm", ".weba", ".mkv", ".mka", ".3gp", ".avi", ".wmv", ".mts", ".mpg",
)  # fmt: skip
MAX_RECORDING_HOURS = 6
_LOWEST_RATE, _HIGHEST_RATE = 1000, 1_000_000
_ARK_ENTRY = re.compile(r"(.+):(\d{1,15})")


@dataclass(frozen=True)
class WavEntry:
    """A WAV file out of an ark."""

    name: str
    data: bytes

    def __str__(self) -> str:
        return self.name


def read_wav_entry(stream: IO[bytes], where: str) -> WavEntry:
    """The next WAV file on an ark's stream."""
    head = read_exactly(stream, 8, where)
    if head[:4] != b"RIFF":
        raise PhonetkError(f"{where}: not a WAV file")
    return WavEntry(where, head + read_exactly(stream, struct.unpack("<I", head[4:])[0], where))


@lru_cache(maxsize=1)
def _command_output(command: str) -> bytes:
    # Cached, because the segments of one recording are read one after another.
    with open_input(command) as stream:
        return stream.read()


def _open_source(source: Path | str | WavEntry) -> IO[bytes]:
    if isinstance(source, WavEntry):
        return io.BytesIO(source.data)
    if isinstance(source, str) and is_command(source):
        return io.BytesIO(_command_output(source))
    if isinstance(source, str) and (entry := _ARK_ENTRY.fullmatch(source)) and Path(entry[1]).is_file():
        with open(entry[1], "rb") as ark:
            ark.seek(int(entry[2]))
            return io.BytesIO(read_wav_entry(ark, source).data)
    return open(source, "rb", buffering=0)


@contextmanager
def open_audio(
    source: Path | str | WavEntry, span: slice = slice(None), dtype: str = "float32"
) -> Iterator[AudioStream]:
    """A Path is a file; a str is a wav.scp entry, so it may be a command. `span` is in seconds.

    Compressed formats cannot seek exactly: they ignore `span`, and say so by `frames=None`.
    """
    name = str(source)
    with _open_source(source) as file:
        if not file.read(1):
            raise PhonetkError(f"{name}: the file is empty")
        with sndfile_stream(file, name, span, dtype) as stream:
            if stream is not None:
                yield stream
                return
        with ffmpeg_stream(file, name) as stream:
            yield stream


def mix_down(channels: np.ndarray, channel: int | None, name: object) -> np.ndarray:
    """One channel (counted from 1), or a mix that leaves out silent channels and turns inverted ones over."""
    if channel is not None and not 1 <= channel <= channels.shape[1]:
        raise PhonetkError(f"{name}: no channel {channel}: the audio has {channels.shape[1]}")
    if channel is not None or channels.shape[1] == 1:
        return np.ascontiguousarray(channels[:, (channel or 1) - 1])
    offsets = channels.mean(axis=0, dtype=np.float64) if len(channels) else np.zeros(channels.shape[1])
    products = channels.T @ channels - len(channels) * np.outer(offsets, offsets)
    energies = np.diag(products)
    loudest = int(energies.argmax())
    weights = np.where(products[loudest] < 0, -1, 1) * (energies >= 1e-3 * energies[loudest])
    return channels @ (weights / np.abs(weights).sum()).astype(np.float32)


def _resampled_blocks(stream: AudioStream, rate: int, name: object) -> Iterator[np.ndarray]:
    if not _LOWEST_RATE <= stream.rate <= _HIGHEST_RATE:
        raise PhonetkError(f"{name}: a rate of {stream.rate} Hz is outside {_LOWEST_RATE} to {_HIGHEST_RATE}")
    limit = MAX_RECORDING_HOURS * 3600 * stream.rate
    resampler = None
    frames = 0
    for block in stream.blocks:
        frames += len(block)
        if max(frames, stream.frames or 0) > limit:
            raise PhonetkError(f"{name}: longer than the limit of {MAX_RECORDING_HOURS} hours; split it")
        if stream.rate != rate:
            resampler = resampler or soxr.ResampleStream(stream.rate, rate, block.shape[1])
            block = resampler.resample_chunk(np.ascontiguousarray(block))
        yield block
    if resampler:
        yield resampler.resample_chunk(block[:0], last=True)


def _resampled(stream: AudioStream, rate: int, name: object) -> np.ndarray:
    parts = list(_resampled_blocks(stream, rate, name))
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts) if parts else np.zeros((0, 1), np.float32)


def stream_channels(source: Path, rate: int = SAMPLE_RATE) -> Iterator[np.ndarray]:
    """Blocks of float32 (frames, channels) at `rate`, as the file is read."""
    with open_audio(source) as stream:
        yield from _resampled_blocks(stream, rate, source)


def read_channels(source: Path | str | WavEntry, rate: int = SAMPLE_RATE) -> np.ndarray:
    """Float32 samples in [-1, 1] at `rate`, shape (frames, channels)."""
    with open_audio(source) as stream:
        return _resampled(stream, rate, source)


# Or a recording that cannot seek would be decoded once for each of its segments.
_decoded_whole = lru_cache(maxsize=1)(read_channels)


def read_audio(
    source: Path | str | WavEntry, channel: int | None = None, span: slice = slice(None), rate: int = SAMPLE_RATE
) -> np.ndarray:
    """Mono float32 samples in [-1, 1] at `rate`."""
    with open_audio(source, span) as stream:
        if stream.frames is not None or span == slice(None):
            return mix_down(_resampled(stream, rate, source), channel, source)
    wanted = slice(round((span.start or 0) * rate), span.stop and round(span.stop * rate))
    return mix_down(_decoded_whole(source, rate)[wanted].copy(), channel, source)


def as_floats(samples: np.ndarray) -> np.ndarray:
    """Integers scaled to [-1, 1]. Python's and numpy's default integers are wide, but hold 16 or 24-bit samples."""
    if samples.dtype.kind not in "iu":
        return samples
    limits = np.iinfo(samples.dtype)
    if limits.bits <= 16:
        half = 2 ** (limits.bits - 1)
        return (samples.astype(np.float32) - (limits.min + half)) / half
    peak = max(int(samples.max(initial=0)), -int(samples.min(initial=0)))
    return samples / next(2.0**bits for bits in (15, 23, 31, 64) if peak <= 2**bits)


def channels_from_array(samples: np.ndarray, rate: int, new_rate: int = SAMPLE_RATE) -> np.ndarray:
    """What `read_channels` would give for these samples: shape (frames,) or (frames, channels)."""
    if samples.dtype.kind not in "iuf":
        raise PhonetkError(f"audio array: samples must be real numbers, not {samples.dtype}")
    if samples.ndim not in (1, 2) or (samples.ndim == 2 and not 0 < samples.shape[1] <= 64):
        raise PhonetkError(f"audio array: shape {samples.shape} is not (frames,) or (frames, channels)")
    block = as_floats(samples[:, None] if samples.ndim == 1 else samples).astype(np.float32)
    stream = AudioStream(rate, len(block), "FLOAT", [finite(block, "audio array")])
    return _resampled(stream, new_rate, "audio array")


def audio_duration(source: Path | str) -> float:
    """Seconds. A compressed file is decoded to find them."""
    with open_audio(source) as stream:
        return (sum(map(len, stream.blocks)) if stream.frames is None else stream.frames) / stream.rate


def wav_subtype(path: Path) -> str:
    """The WAV sample format that holds a file's samples without loss."""
    with open_audio(path) as stream:
        return stream.subtype if stream.subtype in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE") else "PCM_16"


def read_original(path: Path) -> tuple[np.ndarray, int]:
    """Samples (frames, channels) at the file's own rate and precision, and the rate."""
    with open_audio(path, dtype="float64" if wav_subtype(path) in ("PCM_32", "DOUBLE") else "float32") as stream:
        blocks = list(stream.blocks)
    return np.concatenate(blocks) if blocks else np.zeros((0, 1), np.float32), stream.rate


def write_wav(path: Path, samples: np.ndarray, rate: int = SAMPLE_RATE, subtype: str = "PCM_16") -> None:
    """Samples (frames,) or (frames, channels); the file is whole or absent."""
    with atomic(path) as temporary, temporary.open("wb") as file:
        file.write(wav_bytes(samples, rate, subtype))


def wav_bytes(samples: np.ndarray, rate: int = SAMPLE_RATE, subtype: str = "PCM_16") -> bytes:
    """A WAV file of samples (frames,) or (frames, channels)."""
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format="WAV")
    return buffer.getvalue()
