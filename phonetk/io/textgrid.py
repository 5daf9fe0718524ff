"""Praat TextGrids, long or short.

praatio writes them. Its reader drops minus signs, fails on times such as 6.25e-05 and reads a
truncated file short, so reading follows Praat's own rule: only strings and numbers count.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from praatio.utilities.textgrid_io import getTextgridAsStr

from phonetk.errors import PhonetkError
from phonetk.io.files import parse_time, read_text, write_text
from phonetk.segments import Segment

PHONE_TIERS = (
    "phones",
    "phone",
    "phonemes",
    "phoneme",
    "phn",
    "segments",
    "segment",
    "mau",
    "phon",
    "phonèmes",
)
WORD_TIERS = ("words", "word", "wrd", "mots", "ort-mau")
UTTERANCE_TIERS = (
    "utterances",
    "utterance",
    "sentences",
    "sentence",
    "utt",
    "ipu",
    "ipus",
    "phrases",
    "phrase",
)
_TOKEN = re.compile(r'"((?:[^"]|"")*+)"|!.*|(?<![^\s=])([-+]?\.?\d[^\s"]*)')


@dataclass(frozen=True)
class Tier:
    """A point tier's entries start and end at the same time."""

    name: str
    entries: list[Segment]
    points: bool = False

    @property
    def labelled(self) -> list[Segment]:
        return [entry._replace(label=entry.label.strip()) for entry in self.entries if entry.label.strip()]


@dataclass(frozen=True)
class TextGrid:
    start: float
    end: float
    tiers: list[Tier]


def parse_textgrid(text: str, name: object) -> TextGrid:
    tokens = (match for match in _TOKEN.finditer(text) if match.lastindex)

    def take(group: int) -> str:
        token = next(tokens, None)
        if token is None:
            raise PhonetkError(f"{name}: truncated TextGrid")
        if token[group] is None:
            line = text.count("\n", 0, token.start()) + 1
            raise PhonetkError(f"{name}:{line}: corrupt TextGrid: expected {'a text' if group == 1 else 'a number'}")
        return token[group].replace('""', '"')

    def number() -> float:
        return parse_time(take(2), str(name))

    if "ooTextFile" not in text[:100] or (take(1), take(1))[1] != "TextGrid":
        raise PhonetkError(f"{name}: not a TextGrid saved as text")
    start, end = number(), number()
    tiers = []
    for _ in range(0 if "<absent>" in text[:300] else int(number())):
        points, tier_name, _, _ = take(1) == "TextTier", take(1), number(), number()
        entries = []
        for _ in range(int(number())):
            first = number()
            entries.append(Segment(first, first if points else number(), take(1)))
        tiers.append(Tier(tier_name, entries, points))
    if next(tokens, None):
        raise PhonetkError(f"{name}: corrupt TextGrid: it holds more than its sizes declare")
    return TextGrid(start, end, tiers)


def read_textgrid(path: Path) -> TextGrid:
    return parse_textgrid(read_text(path), path)


def find_tier(grid: TextGrid, chosen: str | None, usual: Sequence[str], name: object) -> Tier | None:
    """The chosen tier (by name, or by number from 1), or the interval tier with a usual name, or None."""
    listing = ", ".join(f"{number} '{tier.name}'" for number, tier in enumerate(grid.tiers, 1))
    if chosen is None:
        # Aligners name tiers such as 'speaker - phones'.
        plain = [(tier.name.rpartition(" - ")[2].strip().casefold(), tier) for tier in grid.tiers if not tier.points]
        matches = next(filter(None, ([tier for key, tier in plain if key == wanted] for wanted in usual)), [])
    else:
        matches = [tier for tier in grid.tiers if tier.name == chosen]
        matches = matches or [tier for tier in grid.tiers if tier.name.strip().casefold() == chosen.casefold()]
        matches = matches or [tier for number, tier in enumerate(grid.tiers, 1) if str(number) == chosen]
        if not matches:
            raise PhonetkError(f"{name}: no tier '{chosen}' among {listing}")
    filled = [tier for tier in matches if tier.labelled] or matches[:1]
    if any(tier.entries != filled[0].entries for tier in filled):
        raise PhonetkError(f"{name}: several tiers could be '{filled[0].name}'; choose one by number: {listing}")
    return filled[0] if filled else None


def _covering(entries: Iterable[Segment], start: float, end: float) -> list[tuple[float, float, str]]:
    intervals = []
    for entry in entries:
        if entry.start > start:
            intervals.append((start, entry.start, ""))
        intervals.append((entry.start, entry.end, entry.label))
        start = entry.end
    return [*intervals, (start, end, "")] if start < end else intervals


def write_textgrid(path: Path, grid: TextGrid) -> None:
    end = max(grid.end, grid.start + 0.001)  # Praat refuses an empty time domain
    tiers = [
        {
            "class": "TextTier" if tier.points else "IntervalTier",
            "name": tier.name,
            "xmin": grid.start,
            "xmax": end,
            "entries": [(e.start, e.label) for e in tier.entries]
            if tier.points
            else _covering(tier.entries, grid.start, end),
        }
        for tier in grid.tiers
    ]
    write_text(path, getTextgridAsStr({"xmin": grid.start, "xmax": end, "tiers": tiers}, "long_textgrid", False))
