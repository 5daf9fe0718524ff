"""What every corpus reader yields, and how a recording becomes checked utterances."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from phonetk.audio.files import audio_duration, open_audio
from phonetk.errors import PhonetkError
from phonetk.io.data_dir import SEGMENT_OVERSHOOT
from phonetk.io.files import composed
from phonetk.io.labels import check_labels, read_lab, read_phn, read_transcript
from phonetk.io.textgrid import PHONE_TIERS, UTTERANCE_TIERS, WORD_TIERS, TextGrid, find_tier, read_textgrid
from phonetk.phonetics.alphabets import read_labels
from phonetk.segments import Segment
from phonetk.settings import CorpusSettings

_CUT_ABOVE_SECONDS = 20


@dataclass(frozen=True)
class Recording:
    """`audio` is a wav.scp entry. Labels come from a file, or are given as `phones` or `text`.

    `sets` is the corpus's own split, if it has one. `key` and `span` come from a Kaldi data directory.
    `channel` counts from 1.
    """

    speaker: str
    name: str
    audio: str
    label_file: Path | None = None
    phones: list[Segment] | None = None
    text: str | None = None
    sets: tuple[str, ...] = ()
    sex: str | None = None
    key: str | None = None
    span: tuple[float, float] | None = None
    channel: int | None = None


@dataclass(frozen=True)
class Corpus:
    """`files` are those outside the corpus's folder that it rests on.

    `left_out` gives the reason for each file unused.
    """

    recordings: list[Recording]
    files: list[Path] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Spoken:
    """One utterance. `span` is its place in the recording, if not all of it; other times are its own."""

    duration: float
    span: tuple[float, float] | None = None
    phones: list[Segment] | None = None
    text: str | None = None
    bursts: list[float] | None = None


def key_part(name: str) -> str:
    """Only characters that sort after the '-' between speaker and name, so that Kaldi's two orders agree."""
    return re.sub(r"\W", "_", composed(name))


def _inside(segments: list[Segment], start: float, end: float) -> list[Segment]:
    first, last = (bisect_left(segments, time, key=lambda s: (s.start + s.end) / 2) for time in (start, end))
    inside = segments[first:last]
    return [Segment(max(s.start, start) - start, min(s.end, end) - start, s.label) for s in inside]


def _lone_tier_holds(grid: TextGrid, path: Path) -> Literal["phones", "words", "utterances"]:
    """For a TextGrid with no usual name for its phones or its utterances."""
    labels = [entry.label for tier in grid.tiers if not tier.points for entry in tier.labelled]
    if len(grid.tiers) == 1 and labels:
        if any(" " in label for label in labels):
            return "utterances"
        if find_tier(grid, None, WORD_TIERS, path):
            return "words"
        classes = read_labels(labels).classes
        if np.mean([label in classes for label in labels]) >= 0.9 and "vowel" in classes.values():
            return "phones"
    names = ", ".join(f"'{tier.name}'" for tier in grid.tiers)
    raise PhonetkError(f"{path}: set corpus.phone_tier or corpus.utterance_tier to one of {names}")


def _from_textgrid(path: Path, duration: float, settings: CorpusSettings) -> list[Spoken]:
    grid = read_textgrid(path, settings.language)
    tier = find_tier(grid, settings.phone_tier, PHONE_TIERS, path)
    cuts = None
    # A short file's utterance tier only marks where its speech is; cutting would lose the silence around it.
    if tier is None or settings.utterance_tier or duration > _CUT_ABOVE_SECONDS:
        cuts = find_tier(grid, settings.utterance_tier, UTTERANCE_TIERS, path)
    if tier is None and cuts is None:
        holds, (lone,) = _lone_tier_holds(grid, path), grid.tiers
        if holds == "words":
            return [Spoken(duration, text=" ".join(word.label for word in lone.labelled))]
        tier, cuts = (lone, None) if holds == "phones" else (None, lone)
    phones = check_labels(tier.labelled, duration, path) if tier else None
    marks = find_tier(grid, settings.burst_tier, (), path, required=False)  # bursts may be marked in some files only
    bursts = [mark.start for mark in (marks.entries if marks.points else marks.labelled)] if marks else None
    if cuts is None:
        return [Spoken(duration, None, phones, None, bursts)]
    spoken = []
    for (start, end, _, _), cut in zip(check_labels(cuts.labelled, duration, path), cuts.labelled, strict=True):
        cut_bursts = bursts and [time - start for time in bursts if start <= time < end]
        spoken.append(Spoken(end - start, (start, end), phones and _inside(phones, start, end), cut.label, cut_bursts))
    return spoken


# Segments of one recording follow each other, and a compressed one is measured by decoding it.
_shared_duration = lru_cache(maxsize=1)(audio_duration)


def read_utterances(recording: Recording, settings: CorpusSettings) -> list[Spoken]:
    """A recording's utterances, with their labels checked against the audio."""
    span = recording.span
    duration = (_shared_duration if span else audio_duration)(recording.audio)
    if span:
        if span[0] >= duration or span[1] > duration + SEGMENT_OVERSHOOT:
            raise PhonetkError(f"{recording.name}: the segment ends at {span[1]} s, past the audio's {duration:.3f} s")
        span = span[0], min(span[1], duration)
        duration = span[1] - span[0]
    phones, text, path = recording.phones, recording.text, recording.label_file
    suffix = path.suffix.lower() if path else ""
    if path and suffix == ".textgrid":
        return _from_textgrid(path, duration, settings)
    if path and suffix == ".phn":
        with open_audio(recording.audio) as stream:
            phones = read_phn(path, stream.rate)
    elif path and phones is None:
        phones = read_lab(path, settings.language) if suffix == ".lab" else None
        text = read_transcript(path, settings.language) if phones is None else None
    if phones is not None:
        phones = check_labels(phones, duration, path or recording.name)
        if phones and phones[-1].end < duration / 100:
            raise PhonetkError(
                f"{path}: the labels end at {phones[-1].end:.4f} s of {duration:.2f} s; check their time unit"
            )
    return [Spoken(duration, span, phones, text)]
