"""Audio files of any common format, checked against their headers."""

import io
import os
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO

import numpy as np
import soundfile
import soxr

from phonetk.errors import PhonetkError
from phonetk.io.files import atomic
from phonetk.io.matrices import read_exactly
from phonetk.io.streams import is_command, open_input
from phonetk.segments import SAMPLE_RATE

AUDIO_SUFFIXES = (
    ".wav",
    ".flac",
    ".sph",
    ".nist",
    ".wv1",
    ".aiff",
    ".aif",
    ".au",
    ".ogg",
    ".opus",
    ".mp3",
    ".m4a",
    ".g722",
)
MAX_RECORDING_HOURS = 6
_LOWEST_RATE, _HIGHEST_RATE = 1000, 1_000_000
_BLOCK_FRAMES = 2**20
# Programs that write a WAV to a pipe cannot know its size, and put a huge one.
_UNKNOWN_WAV_SIZE = 0x7FFF0000
_CODEC_PADDING_SECONDS = 0.25
_ARK_ENTRY = re.compile(r"(.+):(\d{1,15})")


@dataclass(frozen=True)
class AudioStream:
    """Blocks of float samples in [-1, 1], shape (frames, channels). `frames` is None if not declared."""

    rate: int
    frames: int | None
    subtype: str
    blocks: Iterable[np.ndarray]


@dataclass(frozen=True)
class WavEntry:
    """A WAV file out of an ark."""

    name: str
    data: bytes

    def __str__(self) -> str:
        return self.name


def _declared_sphere_frames(head: bytes) -> int | None:
    count = re.search(rb"sample_count -i (\d+)", head) if head.startswith(b"NIST_1A") else None
    return int(count[1]) if count else None


def _truncated(name: str, found: int, declared: int, unit: str) -> PhonetkError:
    return PhonetkError(f"{name}: truncated audio: the header declares {declared} {unit}, the file has {found}")


def _finite(block: np.ndarray, name: str) -> np.ndarray:
    if not np.isfinite(block).all():
        raise PhonetkError(f"{name}: the audio holds NaN or infinite samples")
    return block


def _checked(blocks: Iterable[np.ndarray], declared: int | None, name: str) -> Iterator[np.ndarray]:
    found = 0
    for block in blocks:
        found += len(block)
        yield block
    if declared is not None and found < declared:
        raise _truncated(name, found, declared, "samples")


def _sndfile_stream(sound: soundfile.SoundFile, head: bytes, name: str, span: slice, dtype: str) -> AudioStream:
    short = re.search(r"(?:data|SSND)\s*: (\d+) \(should be (\d+)\)", sound.extra_info)
    if short and int(short[2]) < int(short[1]) < _UNKNOWN_WAV_SIZE:
        raise _truncated(name, int(short[2]), int(short[1]), "bytes")
    declared = _declared_sphere_frames(head)
    if declared and sound.frames < declared:
        raise _truncated(name, sound.frames, declared, "samples")
    first = min(round((span.start or 0) * sound.samplerate), sound.frames)
    last = sound.frames if span.stop is None else min(round(span.stop * sound.samplerate), sound.frames)

    def blocks() -> Iterator[np.ndarray]:
        try:
            if first:
                sound.seek(first)
            for position in range(first, last, _BLOCK_FRAMES):
                count = min(_BLOCK_FRAMES, last - position)
                if sound.subtype == "PCM_16":  # numpy converts these several times as fast
                    yield sound.read(count, "int16", always_2d=True) * np.float32(2**-15)
                else:
                    yield _finite(sound.read(count, dtype, always_2d=True), name)
        except soundfile.LibsndfileError as error:
            raise PhonetkError(f"{name}: truncated or corrupt audio ({error.error_string})") from None

    return AudioStream(sound.samplerate, last - first, sound.subtype, _checked(blocks(), last - first, name))


@contextmanager
def _ffmpeg_stream(file: IO[bytes], head: bytes, name: str) -> Iterator[AudioStream]:
    import av

    def blocks() -> Iterator[np.ndarray]:
        to_float = av.AudioResampler(format="fltp", frame_size=2**16)
        for frame in container.decode(track):
            yield from (part.to_ndarray().T for part in to_float.resample(frame))
        yield from (part.to_ndarray().T for part in to_float.resample(None))

    # Playlist formats would make FFmpeg open other files or URLs.
    options = {"format_whitelist": "mp3,mov,aac,ogg,matroska,nistsphere,wav,g722,shn,asf,amr"}
    raw_format = "g722" if name.lower().endswith(".g722") else None
    try:
        with av.open(file, "r", format=raw_format, options=options, metadata_errors="ignore") as container:
            decodable = [track for track in container.streams.audio if track.codec_context]
            track = decodable[0]
            declared = _declared_sphere_frames(head)
            # An MP3 knows its length only from an encoder's header, which also delays its start.
            if track.duration and (container.format.name.startswith("mov") or track.start_time):
                declared = int((track.duration * track.time_base - _CODEC_PADDING_SECONDS) * track.rate)
            yield AudioStream(track.rate, None, "PCM_16", _checked(blocks(), declared, name))
    except (av.FFmpegError, IndexError):
        raise PhonetkError(f"{name}: not audio in a known format, or truncated") from None


def read_wav_entry(stream: IO[bytes], where: str) -> WavEntry:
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


def _open_sndfile(file: IO[bytes]) -> soundfile.SoundFile:
    # Through a descriptor libsndfile reads by itself, not by calling back into Python. It closes its copy.
    return soundfile.SoundFile(file if isinstance(file, io.BytesIO) else os.dup(file.fileno()))


@contextmanager
def open_audio(
    source: Path | str | WavEntry, span: slice = slice(None), dtype: str = "float32"
) -> Iterator[AudioStream]:
    """A Path is a file; a str is a wav.scp entry, so it may be a command. `span` is in seconds.

    Compressed formats cannot seek exactly: they ignore `span`, and say so by `frames=None`.
    """
    name = str(source)
    with _open_source(source) as file:
        head = file.read(1024)
        file.seek(0)
        if not head:
            raise PhonetkError(f"{name}: the file is empty")
        try:
            # libsndfile would take raw G.722 for something else, and only estimates an MP3's length.
            sound = None if name.lower().endswith((".g722", ".mp3")) else _open_sndfile(file)
        except soundfile.LibsndfileError:
            sound = None
        if sound is None:
            file.seek(0)
            with _ffmpeg_stream(file, head, name) as stream:
                yield stream
        else:
            with sound:
                yield _sndfile_stream(sound, head, name, span, dtype)


def mix_down(channels: np.ndarray, channel: int | None, name: object) -> np.ndarray:
    """One channel (counted from 1), or a mix that leaves out silent channels and turns inverted ones over."""
    if channel is not None and not 1 <= channel <= channels.shape[1]:
        raise PhonetkError(f"{name}: no channel {channel}: the audio has {channels.shape[1]}")
    if channel is not None or channels.shape[1] == 1:
        return np.ascontiguousarray(channels[:, (channel or 1) - 1])
    products = channels.T @ channels
    energies = np.diag(products)
    loudest = int(energies.argmax())
    weights = np.where(products[loudest] < 0, -1, 1) * (energies >= 1e-3 * energies[loudest])
    return channels @ (weights / np.abs(weights).sum()).astype(np.float32)


def _resampled(stream: AudioStream, rate: int, name: object) -> np.ndarray:
    if not _LOWEST_RATE <= stream.rate <= _HIGHEST_RATE:
        raise PhonetkError(f"{name}: a rate of {stream.rate} Hz is outside {_LOWEST_RATE} to {_HIGHEST_RATE}")
    limit = MAX_RECORDING_HOURS * 3600 * stream.rate
    parts = []
    resampler = None
    frames = 0
    for block in stream.blocks:
        frames += len(block)
        if max(frames, stream.frames or 0) > limit:
            raise PhonetkError(f"{name}: longer than the limit of {MAX_RECORDING_HOURS} hours; split it")
        if stream.rate != rate:
            resampler = resampler or soxr.ResampleStream(stream.rate, rate, block.shape[1])
            block = resampler.resample_chunk(np.ascontiguousarray(block))
        parts.append(block)
    if resampler:
        parts.append(resampler.resample_chunk(parts[0][:0], last=True))
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts) if parts else np.zeros((0, 1), np.float32)


@lru_cache(maxsize=1)
def _decoded_whole(source: Path | str | WavEntry, rate: int) -> np.ndarray:
    # Cached, or a recording that cannot seek would be decoded once for each of its segments.
    with open_audio(source) as stream:
        return _resampled(stream, rate, source)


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
    """Integers scaled from their type's range to [-1, 1]."""
    if samples.dtype.kind not in "iu":
        return samples
    limits = np.iinfo(samples.dtype)
    half = (int(limits.max) - int(limits.min) + 1) / 2
    return (samples - (limits.min + half)) / half


def samples_from_array(samples: np.ndarray, rate: int, channel: int | None = None) -> np.ndarray:
    """What `read_audio` would give for these samples: shape (frames,) or (frames, channels)."""
    if samples.ndim not in (1, 2) or (samples.ndim == 2 and not 0 < samples.shape[1] <= 64):
        raise PhonetkError(f"audio array: shape {samples.shape} is not (frames,) or (frames, channels)")
    block = as_floats(samples[:, None] if samples.ndim == 1 else samples).astype(np.float32)
    stream = AudioStream(rate, len(block), "FLOAT", [_finite(block, "audio array")])
    return mix_down(_resampled(stream, SAMPLE_RATE, "audio array"), channel, "audio array")


def audio_duration(source: Path | str) -> float:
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
    with atomic(path) as temporary, temporary.open("wb") as file:
        file.write(wav_bytes(samples, rate, subtype))


def wav_bytes(samples: np.ndarray, rate: int = SAMPLE_RATE, subtype: str = "PCM_16") -> bytes:
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format="WAV")
    return buffer.getvalue()
