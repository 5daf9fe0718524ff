"""CTM files ('utt 1 start duration phone [confidence]') and event files ('utt time score')."""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.io.files import numbered_lines, parse_time, read_text
from phonetk.segments import Segment

Labels = dict[str, list[Segment]]


def parse_ctm(text: str, name: object, first_line: int = 1) -> Labels:
    """Each utterance's segments, in time order."""
    labels: Labels = {}
    for number, line in numbered_lines(text, first_line):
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
        labels.setdefault(fields[0], []).append(
            Segment(start, round(start + duration, 7), sys.intern(fields[4]), confidence)
        )
    for segments in labels.values():
        segments.sort(key=lambda segment: segment.start)
    return labels


def read_ctm(path: Path) -> Labels:
    """Each utterance's segments, in time order."""
    return parse_ctm(read_text(path), path)


def format_ctm(utterance: str, segments: Iterable[Segment], decimals: int = 4) -> str:
    """One utterance's lines."""
    lines = []
    layout, unit = f"%s 1 %.{decimals}f %.{decimals}f %s%s\n", 10**decimals
    for start, end, label, confidence in segments:
        first, last = round(start * unit), round(end * unit)
        ending = "" if confidence is None else f" {confidence:.6f}"
        lines.append(layout % (utterance, first / unit, (last - first) / unit, label, ending))
    return "".join(lines)


def parse_events(text: str, name: object, first_line: int = 1) -> dict[str, np.ndarray]:
    """Rows of (time, value) for each utterance."""
    rows: dict[str, list[float]] = {}
    for number, line in numbered_lines(text, first_line):
        fields, where = line.split(), f"{name}:{number}"
        if len(fields) != 3:
            raise PhonetkError(f"{where}: expected 'utterance time score'")
        rows.setdefault(fields[0], []).extend((parse_time(fields[1], where), parse_time(fields[2], where)))
    return {key: np.array(values).reshape(-1, 2) for key, values in rows.items()}


def read_events(path: Path) -> dict[str, np.ndarray]:
    """Rows of (seconds, value) for each utterance."""
    return parse_events(read_text(path), path)


def format_events(utterance: str, times: np.ndarray, values: np.ndarray) -> str:
    """One utterance's lines, from arrays of one length."""
    pairs = zip(times.tolist(), values.tolist(), strict=True)
    return "".join(f"{utterance} {time:.4f} {value:.6g}\n" for time, value in pairs)
