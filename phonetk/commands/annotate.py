"""The annotate and align commands: a TextGrid for each recording, and two tables for all."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from phonetk.commands.batch import Batch, Item, Result
from phonetk.errors import PhonetkError, some
from phonetk.io.files import composed
from phonetk.io.labels import check_labels, read_lab, read_transcript
from phonetk.io.textgrid import UTTERANCE_TIERS, WORD_TIERS, TextGrid, find_tier, read_textgrid
from phonetk.io.tsv import Cell
from phonetk.model import Annotation, Event, Model, Token
from phonetk.segments import Segment

TEXTGRIDS = "textgrid"
_TABLES = {"tokens.tsv": Token._fields, "events.tsv": Event._fields}
log = logging.getLogger(__name__)


@lru_cache(maxsize=4)
def _listing(folder: Path) -> dict[str, Path]:
    return {composed(file.name).casefold(): file for file in sorted(folder.iterdir())} if folder.is_dir() else {}


def _beside(audio: Path, *suffixes: str) -> Path | None:
    """The file of the same name, in any letter case."""
    exact = (audio.with_suffix(suffix) for suffix in suffixes)
    loose = (_listing(audio.parent).get(composed(audio.stem + suffix).casefold()) for suffix in suffixes)
    return next((path for path in exact if path.exists()), None) or next(filter(None, loose), None)


@dataclass(frozen=True)
class Given:
    """A recording, and the user's TextGrid beside it if there is one."""

    item: Item
    grid_path: Path | None
    grid: TextGrid | None

    def tier(self, chosen: str | None, usual: Sequence[str] = ()) -> list[Segment] | None:
        """The labelled intervals of the chosen tier, or of the one with a usual name; None if there is none."""
        if self.grid is None:
            if chosen:
                raise PhonetkError(f"no TextGrid beside it, so no tier '{chosen}'")
            return None
        tier = find_tier(self.grid, chosen, usual, self.grid_path)
        return tier.labelled if tier else None


def annotate_one(tiers: Sequence[str], model: Model, given: Given) -> Annotation:
    """With `tiers`, the events are the stops that those mark."""
    all_tiers = given.grid.tiers if given.grid else ()
    word_tiers = (tier for tier in all_tiers if tier.name.strip().casefold() in WORD_TIERS and not tier.points)
    words = next(filter(None, (tier.labelled for tier in word_tiers)), [])
    marked = {name: given.tier(name) or [] for name in tiers}
    annotation = model.annotate(given.item.audio, given.item.speaker, marked or None, words)
    for name, segments in marked.items():
        check_labels(segments, annotation.duration, given.grid_path)
        if not any(event.tier == name for event in annotation.events):
            log.warning("%s: the tier '%s' marks no stop", given.grid_path, name)
    return annotation


@dataclass(frozen=True)
class Aligning:
    """The options of `align`, and how they align one recording."""

    text: str | None
    tiers: Sequence[str]
    phones: bool
    lexicon: Path | None
    g2p_voice: str | None

    def _transcript(self, given: Given, language: str | None) -> str | list[Segment]:
        if self.text is not None:
            return composed(self.text)
        tiers = [given.tier(name) for name in self.tiers] or [given.tier(None, UTTERANCE_TIERS)]
        if utterances := [utterance for tier in tiers for utterance in tier or ()]:
            return utterances
        path = _beside(given.item.audio, ".txt", ".lab")
        if self.tiers or path is None or (path.suffix.lower() == ".lab" and read_lab(path, language)):
            raise PhonetkError(
                "no transcript: put a .txt file or a TextGrid with an utterance tier beside it, or use --tier"
            )
        return read_transcript(path, language)

    def __call__(self, model: Model, given: Given) -> Annotation:
        item, transcript = given.item, self._transcript(given, model.language)
        return model.align(item.audio, transcript, item.speaker, self.phones, self.lexicon, self.g2p_voice)


def _write_one(make: Callable[[Model, Given], Annotation], reads_tiers: bool, model: Model, item: Item) -> Result:
    source = _beside(item.audio, ".TextGrid")
    if source and not reads_tiers and item.out.is_unedited(item.entry.group(TEXTGRIDS), source):
        source = None  # our own, from an earlier run into this folder
    given = Given(item, source, read_textgrid(source, model.language) if source else None)
    annotation = make(model, given)
    annotation.write_textgrid(item.output(".TextGrid"), given.grid)
    name = item.entry.shown
    rows: dict[str, Sequence[Sequence[Cell]]] = {
        "tokens.tsv": [token._replace(file=name) for token in annotation.tokens],
        "events.tsv": [event._replace(file=name) for event in annotation.events],
    }
    spans = some(f"{start:.2f} to {end:.2f} s" for start, end in annotation.misfits)
    return Result(rows, [f"the transcript does not fit the audio from {spans}"] if spans else [], source)


def write_annotations(batch: Batch, make: Callable[[Model, Given], Annotation], reads_tiers: bool) -> int:
    """Returns the exit status."""
    return batch.run(partial(_write_one, make, reads_tiers), TEXTGRIDS, _TABLES)
