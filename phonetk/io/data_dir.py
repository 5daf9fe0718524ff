"""Kaldi data directories."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonetk.audio.files import audio_duration, read_audio
from phonetk.errors import PhonetkError, some
from phonetk.io.ctm import parse_ctm
from phonetk.io.files import parse_time, read_pairs, write_pairs
from phonetk.io.line_index import LineSpan, index_lines
from phonetk.io.tables import load_matrix
from phonetk.segments import FRAME_SHIFT, Segment

# Those that must list every utterance, if they exist; then all that have a line for each.
COMPLETE_TABLES = ("utt2spk", "text", "segments", "feats.scp", "multitaper.scp", "utt2dur")
UTTERANCE_TABLES = (*COMPLETE_TABLES, "utt2name", "utt2num_frames")
PHONES, BURSTS = "phones.ctm", "bursts.ctm"
SOME_PHONES = "phones.partial.ctm"  # in place of phones.ctm, where not every utterance has phone times
SEGMENT_OVERSHOOT = 0.5  # seconds that Kaldi lets a segment run past its audio
SPEAKER_TABLES = ("spk2gender", "cmvn.scp")
RECORDING_TABLES = ("wav.scp", "reco2channel", "reco2dur", "reco2file_and_channel")


@dataclass(frozen=True, slots=True)
class Utterance:
    """Says where everything about an utterance is; small enough to send to a job."""

    id: str
    speaker: str
    duration: float
    audio: str | None = None
    span: tuple[float, float] | None = None
    channel: int | None = None
    text: str | None = None
    feats: str | None = None
    multitaper: str | None = None
    alignment: str | None = None
    labels: LineSpan | None = None
    bursts: LineSpan | None = None

    def samples(self) -> np.ndarray:
        """Mono float32 at 16 kHz."""
        if self.audio is None:
            raise PhonetkError(f"{self.id}: this needs audio, but there is no wav.scp")
        return read_audio(self.audio, self.channel, slice(*self.span) if self.span else slice(None))

    def _matrix(self, location: str | None, table: str) -> np.ndarray:
        if location is None:
            raise PhonetkError(f"{self.id}: not in {table}")
        matrix = load_matrix(location)
        if not np.isfinite(matrix).all():
            raise PhonetkError(f"{location}: the matrix of {self.id} holds NaN or infinite values")
        return matrix.astype(np.float32, copy=False)

    def features(self) -> np.ndarray:
        """The front end's, shape (frames, columns)."""
        return self._matrix(self.feats, "feats.scp")

    def stream(self) -> np.ndarray:
        """The 1 ms stream, shape (milliseconds, 3)."""
        return self._matrix(self.multitaper, "multitaper.scp")

    def states(self) -> np.ndarray:
        """Each frame's aligned state."""
        return self._matrix(self.alignment, "ali.scp").astype(np.int32)

    def phones(self) -> list[Segment]:
        """Its timed labels, if it has any, in the corpus's spelling."""
        return self.labels.read(parse_ctm) if self.labels else []

    def burst_times(self) -> np.ndarray:
        """Seconds."""
        return np.array([burst.start for burst in self.bursts.read(parse_ctm)] if self.bursts else [])


def optional_pairs(path: Path) -> dict[str, str]:
    """A table that may be missing."""
    return read_pairs(path) if path.exists() else {}


class Cut(NamedTuple):
    """A line of `segments`, in seconds. With no `end`, it runs to the recording's. `channel` counts from 1."""

    recording: str
    start: float = 0.0
    end: float | None = None
    channel: int | None = None


def read_segments(path: Path) -> dict[str, Cut]:
    """By utterance. As in Kaldi, an end of -1 is the recording's, and a fifth column is the channel, from 0."""
    segments = {}
    for key, value in read_pairs(path).items():
        fields, where = value.split(), f"{path}: {key}"
        if len(fields) not in (3, 4) or not all(field.isdecimal() and len(field) < 4 for field in fields[3:]):
            raise PhonetkError(f"{where}: expected 'utterance recording start end [channel]'")
        start, end = parse_time(fields[1], where), parse_time(fields[2], where)
        if start < 0 or (end <= start and end != -1):
            raise PhonetkError(f"{where}: the segment from {start} to {end} is empty or negative")
        segments[key] = Cut(fields[0], start, None if end == -1 else end, int(fields[3]) + 1 if fields[3:] else None)
    return segments


def require_keys(table: Collection[str], keys: Iterable[str], path: Path) -> None:
    """An error that names the keys which the table at `path` lacks."""
    if missing := sorted(set(keys) - set(table)):
        raise PhonetkError(f"{path}: no line for {some(missing)}")


def read_speakers(path: Path) -> dict[str, str]:
    """An utt2spk table."""
    speakers = read_pairs(path)
    if bad := [key for key, speaker in speakers.items() if len(speaker.split()) != 1]:
        raise PhonetkError(f"{path}: expected 'utterance speaker' for {some(bad)}")
    return speakers


def read_data_dir(folder: Path) -> list[Utterance]:
    """Sorted by id. Tables that are there must agree on the utterances."""
    speakers = read_speakers(folder / "utt2spk")
    tables = {name: read_pairs(folder / name) for name in COMPLETE_TABLES if (folder / name).exists()}
    if "feats.scp" not in tables or (folder / "wav.scp").exists():
        tables["wav.scp"] = read_pairs(folder / "wav.scp")
    segments = read_segments(folder / "segments") if "segments" in tables else {}
    for name, table in tables.items():
        if name == "wav.scp" and segments:
            require_keys(table, (cut.recording for cut in segments.values()), folder / name)
        else:
            require_keys(table, speakers, folder / name)
            require_keys(speakers, table, folder / "utt2spk")
    channels = optional_pairs(folder / "reco2channel")
    utterances = []
    for key in sorted(speakers):
        recording, start, end, channel = segments.get(key, Cut(key))
        audio, text, feats, multitaper, duration = (
            tables.get(name, {}).get(recording if name == "wav.scp" else key)
            for name in ("wav.scp", "text", "feats.scp", "multitaper.scp", "utt2dur")
        )
        if end is None and duration is not None:
            end = start + parse_time(duration, f"{folder / 'utt2dur'}: {key}")
        elif end is None:
            end = (len(load_matrix(feats or "")) + 1.5) * FRAME_SHIFT if audio is None else audio_duration(audio)
        if channel is None and recording in channels:
            channel = int(parse_time(channels[recording], str(folder / "reco2channel")))
        span = (start, end) if segments else None
        utterances.append(Utterance(key, speakers[key], end - start, audio, span, channel, text, feats, multitaper))
    return utterances


def with_labels(utterances: list[Utterance], phones: Path, bursts: Path | None = None) -> list[Utterance]:
    """The utterances, pointing at their lines in these CTM files."""
    labels, marks = index_lines(phones), index_lines(bursts) if bursts and bursts.exists() else {}
    require_keys(labels, (utterance.id for utterance in utterances), phones)
    return [replace(u, labels=labels[u.id], bursts=marks.get(u.id)) for u in utterances]


def utterances_by_speaker(speakers: dict[str, str]) -> dict[str, list[str]]:
    """spk2utt from utt2spk."""
    groups: dict[str, list[str]] = {}
    for key in sorted(speakers):
        groups.setdefault(speakers[key], []).append(key)
    return groups


def write_tables(folder: Path, tables: dict[str, dict[str, str]]) -> None:
    """Writes those that have lines, and spk2utt."""
    for name, table in tables.items():
        if table or name == "utt2spk":
            write_pairs(folder / name, table)
    groups = utterances_by_speaker(tables["utt2spk"])
    write_pairs(folder / "spk2utt", {speaker: " ".join(keys) for speaker, keys in groups.items()})
