"""Phone labels in columns (.phn, HTK and Festival .lab), and plain transcripts."""

import re
from pathlib import Path

from phonetk.errors import PhonetkError
from phonetk.io.files import numbered_lines, parse_time, read_text
from phonetk.segments import Segment

_NUMBER = r"[-+]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
_TIMED_LINE = re.compile(rf"{_NUMBER}\s+{_NUMBER}(\s|$)")
_HTK_UNITS = 1e7
# Past the audio's end or into the next label, this much is rounding.
ROUNDING = 0.02


def _columns(lines: list[tuple[int, str]], path: Path) -> list[Segment]:
    segments = []
    for number, line in lines:
        fields, where = line.split(), f"{path}:{number}"
        if len(fields) < 2:
            raise PhonetkError(f"{where}: expected two numbers and a label")
        times = (parse_time(field.replace(",", "."), where) for field in fields[:2])
        segments.append(Segment(next(times), next(times), "".join(fields[2:3])))
    return segments


def _in_seconds(segments: list[Segment], per_second: float) -> list[Segment]:
    return [Segment(start / per_second, end / per_second, label) for start, end, label, _ in segments]


def read_phn(path: Path, sample_rate: int) -> list[Segment]:
    """'start end label' lines in samples, as segments in seconds."""
    segments = _columns(list(numbered_lines(read_text(path))), path)
    if not all(time.is_integer() for segment in segments for time in (segment.start, segment.end)):
        raise PhonetkError(f"{path}: a .phn file's times are whole samples; for seconds, name it .lab")
    return _in_seconds(segments, sample_rate)


def read_lab(path: Path, language: str | None = None) -> list[Segment] | None:
    """Festival's end times after a '#' line, HTK's 100 ns units, or seconds. None if it is a plain transcript."""
    lines = list(numbered_lines(read_text(path, language)))
    header = next((index for index, (_, line) in enumerate(lines[:20]) if line == "#"), None)
    if header is not None:
        ends = _columns(lines[header + 1 :], path)
        starts = [0.0, *(end.start for end in ends)]
        return [Segment(start, end.start, end.label) for start, end in zip(starts, ends, strict=False)]
    if sum(bool(_TIMED_LINE.match(line)) for _, line in lines) < 2:
        return None
    segments = _columns(lines, path)
    whole = all(time.is_integer() for segment in segments for time in (segment.start, segment.end))
    return _in_seconds(segments, _HTK_UNITS if whole and segments[-1].end >= 1000 else 1)


def read_transcript(path: Path, language: str | None = None, keep_lines: bool = False) -> str:
    """The text, on one line unless its lines are kept."""
    # TIMIT's transcripts start with their first and last sample.
    text = re.sub(r"\A\s*0\s+\d{4,}\s", "", read_text(path, language))
    return text if keep_lines else " ".join(text.split())


def check_labels(segments: list[Segment], duration: float, name: object) -> list[Segment]:
    """Labels in order, inside the audio, with rounding errors taken out."""
    checked: list[Segment] = []
    for segment in segments:
        start, end, label, _ = segment
        reached = checked[-1].end if checked else 0.0
        if end > duration + ROUNDING:
            raise PhonetkError(f"{name}: the label '{label}' ends at {end:.3f} s, past the audio's {duration:.3f} s")
        if end < start or start < reached - ROUNDING:
            raise PhonetkError(f"{name}: the label '{label}' at {start:.3f} s is out of order or overlaps another")
        if label:
            start = min(max(start, reached), duration)
            checked.append(Segment(start, min(max(end, start), duration), "_".join(label.split())))
    return checked
