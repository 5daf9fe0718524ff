"""The annotate and align commands: a TextGrid for each recording, and two tables for all."""

import logging
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from phonetk.commands.batch import Batch, Item, Result
from phonetk.commands.catalogue import Output
from phonetk.commands.textgrids import TEXTGRIDS, encode_written
from phonetk.errors import PhonetkError, some
from phonetk.io.files import beside, composed
from phonetk.io.labels import check_labels
from phonetk.io.textgrid import WORD_TIERS, TextGrid, find_tiers, read_textgrid
from phonetk.io.tsv import Cell
from phonetk.model import Annotation, Event, Model, Token
from phonetk.model.corrections import Written
from phonetk.model.records import Word
from phonetk.segments import Segment
from phonetk.text.transcript_files import TRANSCRIPT_SUFFIXES, read_tracks, speakers_tracks, tracks_in_tiers
from phonetk.text.turns import Turn

TOKENS, EVENTS, WORDS, UNKNOWN_WORDS = "tokens.tsv", "events.tsv", "words.tsv", "unknown_words.txt"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Given:
    """A recording, and the user's TextGrid beside it if there is one."""

    item: Item
    grid_path: Path | None
    grid: TextGrid | None

    def tiers(self, chosen: Sequence[str], usual: Sequence[str] = ()) -> dict[str, list[Segment]]:
        """The labelled intervals of the chosen tiers, or of those with a usual name."""
        if self.grid is None:
            if chosen:
                raise PhonetkError(f"no TextGrid beside it, so no tier '{chosen[0]}'")
            return {}
        if chosen:
            return {
                tier.name: tier.labelled for name in chosen for tier in find_tiers(self.grid, name, (), self.grid_path)
            }
        of_kind = (tier for tier in reversed(self.grid.tiers) if tier.kind in usual and not tier.points)
        return {tier.name: tier.labelled for tier in of_kind if tier.labelled}


def given_for(item: Item, language: str | None, reads_tiers: bool = True) -> Given:
    """Unless its tiers are asked for, our own TextGrid from an earlier run into this folder does not count."""
    source = beside(item.audio, ".TextGrid")
    if source and not reads_tiers and item.out.is_unedited(item.entry.group(TEXTGRIDS), source):
        source = None
    return Given(item, source, read_textgrid(source, language) if source else None)


def annotate_one(tiers: Sequence[str], window_tiers: Sequence[str], model: Model, given: Given) -> Annotation:
    """With `tiers`, the events are the stops that those mark; with `window_tiers`, their every interval."""
    marked, windows = given.tiers(tiers), given.tiers(window_tiers)
    annotation = model.annotate(given.item.audio, given.item.speaker, marked, given.tiers((), WORD_TIERS), windows)
    for name, segments in (marked | windows).items():
        check_labels(segments, annotation.duration, given.grid_path)
        if not any(event.tier == name for event in annotation.events):
            log.warning("%s: the tier '%s' marks no stop", given.grid_path, name)
    return annotation


@dataclass(frozen=True)
class Aligning:
    """The options of `align`, and how they align one recording. `whisper` is a size, if it may supply the words."""

    text: str | None
    tiers: Sequence[str]
    phones: bool
    lexicon: Path | None
    g2p_voice: str | None
    whisper: str | None = None

    def _sources(self, given: Given, language: str | None) -> Iterator[list[list[Turn]]]:
        """Each place where a transcript may be, in the order in which they count."""
        if self.text is not None:
            yield [[Turn(composed(self.text))]]
        if given.grid or given.tiers(self.tiers):
            assert given.grid
            yield tracks_in_tiers(given.grid, self.tiers, given.grid_path)
        for suffixes in () if self.tiers else TRANSCRIPT_SUFFIXES:
            if suffixes == (".TextGrid",):
                yield speakers_tracks(given.grid) if given.grid else []
            elif path := beside(given.item.audio, *suffixes):
                yield read_tracks(path, language)

    def __call__(self, model: Model, given: Given) -> Annotation:
        item = given.item
        if tracks := next(filter(None, self._sources(given, model.language)), None):
            return model.align(item.audio, tracks, item.speaker, self.phones, self.lexicon, self.g2p_voice)
        if self.whisper:
            return model.transcribe(item.audio, item.speaker, self.whisper, self.lexicon, self.g2p_voice)
        raise PhonetkError(
            "no transcript: put a .txt, .TextGrid, .eaf, .srt or .vtt file beside it, or use --transcribe"
        )


def _problems(annotation: Annotation) -> list[str]:
    runs = [
        f"'{textwrap.shorten(run.label, 60, placeholder='…')}' near {run.start:.2f} s" for run in annotation.not_found
    ]
    spans = some(f"{start:.2f} to {end:.2f} s" for start, end in annotation.misfits)
    where = f"; not found: {some(runs)}" if runs else f" from {spans}"
    return [f"the transcript does not fit the audio{where}"] if spans else []


def _write_one(make: Callable[[Model, Given], Annotation], reads_tiers: bool, model: Model, item: Item) -> Result:
    given = given_for(item, model.language, reads_tiers)
    annotation, name = make(model, given), item.entry.shown
    tiers = annotation.write_textgrid(item.output(".TextGrid"), given.grid)
    rows: dict[str, Sequence[Sequence[Cell]]] = {
        TOKENS: [token._replace(file=name) for token in annotation.tokens],
        EVENTS: [event._replace(file=name) for event in annotation.events],
        WORDS: [word._replace(file=name) for word in annotation.word_rows],
        UNKNOWN_WORDS: [(word, " ".join(phones)) for word, phones in annotation.unknown_words.items()],
    }
    return Result(
        rows,
        _problems(annotation),
        given.grid_path,
        encode_written(Written(tiers, annotation.tokens, annotation.events)),
    )


def write_annotations(batch: Batch, make: Callable[[Model, Given], Annotation], reads_tiers: bool) -> int:
    """Returns the exit status."""
    tables = [Output(TOKENS, Token._fields), Output(EVENTS, Event._fields)]
    tables += [Output(WORDS, Word._fields, isinstance(make, Aligning)), Output(UNKNOWN_WORDS, None, always=False)]
    return batch.run(partial(_write_one, make, reads_tiers), TEXTGRIDS, tables)
