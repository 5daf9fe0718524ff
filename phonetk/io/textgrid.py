"""Praat TextGrids: read in each of the four ways that Praat saves them, and written as long text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from praatio.utilities.textgrid_io import getTextgridAsStr

from phonetk.errors import PhonetkError, some
from phonetk.io.files import composed, decode_text, write_text
from phonetk.io.praat_files import BINARY_MARK, BinaryValues, TextValues, Values
from phonetk.segments import Segment

PHONE_TIERS = ("phones", "phone", "phonemes", "phoneme", "phn", "segments", "segment", "mau", "phon", "phonèmes")
WORD_TIERS = ("words", "word", "wrd", "mots", "ort-mau")
UTTERANCE_TIERS = ("utterances", "utterance", "sentences", "sentence", "utt", "ipu", "ipus", "phrases", "phrase")


@dataclass(frozen=True)
class Tier:
    """A point tier's entries start and end at the same time."""

    name: str
    entries: list[Segment]
    points: bool = False

    @property
    def speaker(self) -> str:
        """Whose it is, if it is named as aligners name them: 'Anna - phones'."""
        return self.name.rpartition(" - ")[0].strip().removeprefix("phonetk-")

    @property
    def kind(self) -> str:
        """Its name without a speaker's, in lower case."""
        return self.name.rpartition(" - ")[2].strip().casefold()

    @property
    def labelled(self) -> list[Segment]:
        """The entries that have text, stripped."""
        return [entry._replace(label=entry.label.strip()) for entry in self.entries if entry.label.strip()]


@dataclass(frozen=True)
class TextGrid:
    """Times are seconds."""

    start: float
    end: float
    tiers: list[Tier]


def _empty_tier(values: Values) -> Tier:
    points, name = values.class_name() == "TextTier", values.text()
    values.number(), values.number()
    return Tier(name, [], points)


def _add_entry(tier: Tier, values: Values) -> None:
    start = values.number()
    tier.entries.append(Segment(start, start if tier.points else values.number(), values.text()))


def _tier_by_tier(values: Values, name: object) -> TextGrid:
    if values.class_name() != "TextGrid":
        raise PhonetkError(f"{name}: a Praat file, but not a TextGrid")
    grid = TextGrid(values.number(), values.number(), [])
    for _ in range(values.count() if values.exists() else 0):
        grid.tiers.append(tier := _empty_tier(values))
        for _ in range(values.count()):
            _add_entry(tier, values)
    if not values.at_end():
        raise PhonetkError(f"{name}: corrupt TextGrid: it holds more than its sizes declare")
    return grid


def _chronological(values: Values, name: object) -> TextGrid:
    grid = TextGrid(values.number(), values.number(), [])
    grid.tiers.extend(_empty_tier(values) for _ in range(values.count()))
    while not values.at_end():
        if not 1 <= (number := values.count()) <= len(grid.tiers):
            raise PhonetkError(f"{name}: corrupt TextGrid: it has no tier {number}")
        _add_entry(grid.tiers[number - 1], values)
    return grid


def read_textgrid(path: Path, language: str | None = None) -> TextGrid:
    """`language` chooses the code page of a file that is not Unicode."""
    data = path.read_bytes()
    if data.startswith(BINARY_MARK):
        return _tier_by_tier(BinaryValues(data, path), path)
    text = composed(decode_text(data, path, language))
    if "ooTextFile" not in text[:100] and "Praat chronological TextGrid" not in text[:100]:
        raise PhonetkError(f"{path}: not a TextGrid")
    values = TextValues(text, path)
    return (_chronological if "chronological" in values.text() else _tier_by_tier)(values, path)


def find_tiers(
    grid: TextGrid, chosen: str | None, usual: Sequence[str], name: object, required: bool = True
) -> list[Tier]:
    """The chosen tier (by name, or by number from 1), or the interval tier with a usual name.

    Where each speaker has one of that kind, such as 'Anna - phones' for 'phones', it is all of those.
    """
    listing = ", ".join(f"{number} '{tier.name}'" for number, tier in enumerate(grid.tiers, 1))
    if chosen is None:
        of_kind = ([tier for tier in grid.tiers if tier.kind == wanted and not tier.points] for wanted in usual)
        matches = next(filter(None, of_kind), [])
    else:
        matches = [tier for tier in grid.tiers if tier.name == chosen]
        matches = matches or [tier for tier in grid.tiers if tier.name.strip().casefold() == chosen.casefold()]
        matches = matches or [tier for number, tier in enumerate(grid.tiers, 1) if str(number) == chosen]
        matches = matches or [tier for tier in grid.tiers if tier.kind == chosen.casefold()]
        if required and not matches:
            raise PhonetkError(f"{name}: no tier '{chosen}' among {listing}")
    filled = [tier for tier in matches if tier.labelled] or matches[:1]
    # After a rerun a speaker has a user's tier and one of ours, and the user's comes first.
    filled = [tier for tier in filled if not tier.name.startswith("phonetk-")] or filled
    by_speaker = {tier.speaker: tier for tier in reversed(filled)}
    if any(tier.entries != by_speaker[tier.speaker].entries for tier in filled):
        raise PhonetkError(f"{name}: several tiers could be '{filled[0].name}'; choose one by number: {listing}")
    return [tier for tier in filled if by_speaker[tier.speaker] is tier]


def find_tier(
    grid: TextGrid, chosen: str | None, usual: Sequence[str], name: object, required: bool = True
) -> Tier | None:
    """As `find_tiers`, where there must be no more than one."""
    tiers = find_tiers(grid, chosen, usual, name, required)
    if len(tiers) > 1:
        raise PhonetkError(
            f"{name}: several tiers could be '{tiers[0].kind}'; choose one of {some(tier.name for tier in tiers)}"
        )
    return tiers[0] if tiers else None


def _covering(entries: Iterable[Segment], start: float, end: float) -> list[tuple[float, float, str]]:
    intervals = []
    for entry in entries:
        if entry.start > start:
            intervals.append((start, float(entry.start), ""))
        start = float(entry.end)
        intervals.append((float(entry.start), start, entry.label))
    return [*intervals, (start, end, "")] if start < end else intervals


def write_textgrid(path: Path, grid: TextGrid) -> None:
    """Gaps between intervals are filled with empty ones."""
    # praatio writes each number's repr, which for one of numpy's is no number.
    start, end = float(grid.start), float(max(grid.end, grid.start + 0.001))  # Praat refuses an empty time domain
    tiers = [
        {
            "class": "TextTier" if tier.points else "IntervalTier",
            "name": tier.name,
            "xmin": start,
            "xmax": end,
            "entries": [(float(e.start), e.label) for e in tier.entries]
            if tier.points
            else _covering(tier.entries, start, end),
        }
        for tier in grid.tiers
    ]
    write_text(path, getTextgridAsStr({"xmin": start, "xmax": end, "tiers": tiers}, "long_textgrid", False))
