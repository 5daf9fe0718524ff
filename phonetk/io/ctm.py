"""CTM files ('utt 1 start duration phone [confidence]') and event files ('utt time score')."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.io.files import numbered_lines, parse_time, read_text
from phonetk.segments import Segment

Labels = dict[str, list[Segment]]


def parse_ctm(text: str, name: object) -> Labels:
    labels: Labels = {}
    for number, line in numbered_lines(text):
        if line.startswith(";;"):
            continue
        fields = line.split()
        where = f"{name}:{number}"
        if len(fields) not in (5, 6):
            raise PhonetkError(f"{where}: expected 'utterance channel start duration label [confidence]'")
        start, duration = parse_time(fields[2], where), parse_time(fields[3], where)
        if start < 0 or duration < 0:
            raise PhonetkError(f"{where}: a negative time")
        confidence = parse_time(fields[5], where) if len(fields) == 6 else None
        labels.setdefault(fields[0], []).append(Segment(start, round(start + duration, 7), fields[4], confidence))
    for segments in labels.values():
        segments.sort(key=lambda segment: segment.start)
    return labels


def read_ctm(path: Path) -> Labels:
    return parse_ctm(read_text(path), path)


def format_ctm(utterance: str, segments: Iterable[Segment], decimals: int = 4) -> str:
    lines = []
    for segment in segments:
        start, end = round(segment.start, decimals), round(segment.end, decimals)
        confidence = "" if segment.confidence is None else f" {segment.confidence:.6f}"
        lines.append(f"{utterance} 1 {start:.{decimals}f} {end - start:.{decimals}f} {segment.label}{confidence}\n")
    return "".join(lines)


class CtmSpan(NamedTuple):
    """Where one utterance's lines are, so that a job reads only its own part of a large CTM."""

    path: Path
    offset: int
    size: int

    def read(self) -> list[Segment]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            (segments,) = parse_ctm(file.read(self.size).decode(), self.path).values()
        return segments


def index_ctm(path: Path) -> dict[str, CtmSpan]:
    """For the UTF-8 files that the stages write, where an utterance's lines are together."""
    spans: dict[str, CtmSpan] = {}
    current, start, position = b"", 0, 0
    with path.open("rb") as file:
        for line in file:
            key = line.split(None, 1)[0] if line.strip() else current
            if key != current:
                if current:
                    spans[current.decode()] = CtmSpan(path, start, position - start)
                if key.decode() in spans:
                    raise PhonetkError(f"{path}: the lines of {key.decode()} are not together; sort the file")
                current, start = key, position
            position += len(line)
    if current:
        spans[current.decode()] = CtmSpan(path, start, position - start)
    return spans


def read_events(path: Path) -> dict[str, np.ndarray]:
    """Rows of (time, value) for each utterance. An empty value, as in a .vot file, is NaN."""
    rows: dict[str, list[float]] = {}
    for number, line in numbered_lines(read_text(path)):
        key, *fields = line.split()
        where = f"{path}:{number}"
        if len(fields) != 2:
            raise PhonetkError(f"{where}: expected 'utterance time score'")
        rows.setdefault(key, []).extend(parse_time(field, where) for field in fields)
    return {key: np.array(values).reshape(-1, 2) for key, values in rows.items()}


def format_events(utterance: str, times: np.ndarray, values: np.ndarray) -> str:
    pairs = zip(times.tolist(), values.tolist(), strict=True)
    return "".join(f"{utterance} {time:.4f} {value:.6g}\n" for time, value in pairs)
