"""Compressed audio and the sound of videos, through FFmpeg. An MP3 is put on the clock on which Praat shows it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from phonetk.audio.stream import AudioStream, bytes_at, counted, declared_sphere_frames
from phonetk.errors import PhonetkError

# Playlist formats would make FFmpeg open other files or URLs.
_FORMATS = "mp3,mov,aac,ogg,matroska,nistsphere,wav,g722,shn,asf,amr,flac,avi,mpegts,mpeg"
_CODEC_PADDING_SECONDS = 0.25
_PRAAT_SKIPS = 625  # samples at the start of any MP3
_LENGTH_HEADERS = (b"Xing", b"Info", b"VBRI")


def _decoded(container: Any, track: Any) -> Iterator[np.ndarray]:
    """At the track's first rate and layout, even if a later part has others."""
    import av

    rate, layout = track.rate, track.layout.name
    resampler: Any = None
    made_for = None
    for frame in container.decode(track):
        if (kind := (frame.rate, frame.layout.name, frame.format.name)) != made_for:
            yield from (part.to_ndarray().T for part in (resampler.resample(None) if resampler else ()))
            resampler, made_for = av.AudioResampler("fltp", layout, rate, frame_size=2**16), kind
        yield from (part.to_ndarray().T for part in resampler.resample(frame))
    yield from (part.to_ndarray().T for part in (resampler.resample(None) if resampler else ()))


def _praat_delay(file: IO[bytes], track: Any) -> int:
    """How many samples later Praat shows a sound than FFmpeg does.

    Praat plays the frame that holds an encoder's header as silence, and ignores the delay that the header states.
    """
    tag = bytes_at(file, 0, 10)
    tag_size = 10 + sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1])) if tag.startswith(b"ID3") else 0
    first_frame = bytes_at(file, tag_size, 4096).lstrip(b"\0")[:64]
    has_header = any(mark in first_frame for mark in _LENGTH_HEADERS)
    stated = round((track.start_time or 0) * track.time_base * track.rate)
    return stated + has_header * (1152 if track.rate >= 32000 else 576) - _PRAAT_SKIPS


def _delayed(blocks: Iterable[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    for number, block in enumerate(blocks):
        yield block if number else np.pad(block, [(max(samples, 0), 0), (0, 0)])[max(-samples, 0) :]


def _declared_frames(container: Any, track: Any) -> int | None:
    """A little under what the container says, if it says; a length that FFmpeg only guessed does not count."""
    kind = container.format.name
    seconds = track.duration and track.duration * track.time_base
    if kind.startswith("matroska"):  # a browser's recording has no length; a video's may be its picture's
        seconds = container.duration / 1e6 if container.duration and len(container.streams) == 1 else None
    elif not (kind.startswith(("mov", "flac")) or (kind == "mp3" and track.start_time)):
        return None
    return int((seconds - _CODEC_PADDING_SECONDS) * track.rate) if seconds else None


@contextmanager
def ffmpeg_stream(file: IO[bytes], name: str) -> Iterator[AudioStream]:
    """The first audio track, whole."""
    import av

    declared = declared_sphere_frames(file)
    if declared and b"ulaw,embedded-shorten" in bytes_at(file, 0, 1024).replace(b"mu-law", b"ulaw"):
        raise PhonetkError(f"{name}: µ-law compressed with shorten cannot be decoded; convert it with sph2pipe")
    raw_format = "g722" if name.lower().endswith(".g722") else None
    file.seek(0)
    try:
        with av.open(file, "r", raw_format, {"format_whitelist": _FORMATS}, metadata_errors="ignore") as container:
            if container.streams.video and not container.streams.audio:
                raise PhonetkError(f"{name}: a video with no sound")
            track, *_ = (track for track in container.streams.audio if track.codec_context and track.format)
            blocks = counted(_decoded(container, track), declared or _declared_frames(container, track), name)
            if container.format.name == "mp3":
                position = file.tell()
                blocks = _delayed(blocks, _praat_delay(file, track))
                file.seek(position)
            yield AudioStream(track.rate, None, "PCM_24" if track.format.name.startswith("s32") else "PCM_16", blocks)
    except (av.FFmpegError, ValueError):
        raise PhonetkError(f"{name}: not audio in a known format, or truncated") from None
