"""The annotate and align commands: a TextGrid for each recording, and two tables for all."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

from phonetk.errors import PhonetkError, some
from phonetk.io.files import composed, numbered_lines, read_text, write_text
from phonetk.io.labels import check_labels, read_lab, read_transcript
from phonetk.io.textgrid import UTTERANCE_TIERS, WORD_TIERS, TextGrid, find_tier, read_textgrid
from phonetk.io.tsv import tsv_writer
from phonetk.model import Annotation, Event, Model, Token
from phonetk.segments import Segment
from phonetk.steps.batch import Batch, Item

_LEDGER = ".phonetk-written"
log = logging.getLogger(__name__)


@lru_cache(maxsize=4)
def _listing(folder: Path) -> dict[str, Path]:
    return {composed(file.name).casefold(): file for file in sorted(folder.iterdir())} if folder.is_dir() else {}


def _beside(audio: Path, *suffixes: str) -> Path | None:
    """The file of the same name, in any letter case."""
    exact = (audio.with_suffix(suffix) for suffix in suffixes)
    loose = (_listing(audio.parent).get(composed(audio.stem + suffix).casefold()) for suffix in suffixes)
    return next((path for path in exact if path.exists()), None) or next(filter(None, loose), None)


class _Ledger:
    """The TextGrids that we wrote to a folder. One that was there before, or was edited since, is never replaced."""

    def __init__(self, out: Path) -> None:
        self._path = out / _LEDGER
        self.digests = {line for _, line in numbered_lines(read_text(self._path))} if self._path.exists() else set()

    @staticmethod
    def digest(path: Path) -> str:
        return hashlib.sha256(path.read_bytes()).hexdigest()[:20]

    def is_users(self, path: Path) -> bool:
        return path.exists() and self.digest(path) not in self.digests

    def free_name(self, item: Item, source: Path | None) -> Path:
        path, number = item.output(".TextGrid"), 1
        while self.is_users(path) or (source and path.exists() and path.samefile(source)):
            path = item.output(f".phonetk{number if number > 1 else ''}.TextGrid")
            number += 1
        return path

    def add(self, digest: str) -> None:
        self.digests.add(digest)

    def save(self) -> None:
        if self.digests:
            write_text(self._path, (f"{digest}\n" for digest in sorted(self.digests)))


@dataclass(frozen=True)
class Given:
    """A recording, and the user's TextGrid beside it if there is one."""

    item: Item
    grid_path: Path | None
    grid: TextGrid | None

    def tier(self, chosen: str | None, usual: Sequence[str] = ()) -> list[Segment] | None:
        if self.grid is None:
            if chosen:
                raise PhonetkError(f"no TextGrid beside it, so no tier '{chosen}'")
            return None
        tier = find_tier(self.grid, chosen, usual, self.grid_path)
        return tier.labelled if tier else None


def annotate_one(tier: str | None, model: Model, given: Given) -> Annotation:
    marked = given.tier(tier)
    word_tiers = (
        t for t in (given.grid.tiers if given.grid else ()) if t.name.strip().casefold() in WORD_TIERS and not t.points
    )
    words = next(filter(None, (own.labelled for own in word_tiers)), [])
    annotation = model.annotate(given.item.audio, given.item.speaker, marked, words)
    check_labels(marked or [], annotation.duration, given.grid_path)
    if marked and not annotation.events:
        log.warning("%s: the tier '%s' marks no stop", given.grid_path, tier)
    return annotation


@dataclass(frozen=True)
class Aligning:
    text: str | None
    tier: str | None
    phones: bool
    lexicon: Path | None
    g2p_voice: str | None

    def _transcript(self, given: Given) -> str | list[Segment]:
        if self.text is not None:
            return composed(self.text)
        if utterances := given.tier(self.tier, UTTERANCE_TIERS):
            return utterances
        path = _beside(given.item.audio, ".txt", ".lab")
        if self.tier or path is None or (path.suffix.lower() == ".lab" and read_lab(path)):
            raise PhonetkError(
                "no transcript: put a .txt file or a TextGrid with an utterance tier beside it, or use --tier"
            )
        return read_transcript(path)

    def __call__(self, model: Model, given: Given) -> Annotation:
        item = given.item
        return model.align(item.audio, self._transcript(given), item.speaker, self.phones, self.lexicon, self.g2p_voice)


def _write_one(
    make: Callable[[Model, Given], Annotation], ledger: _Ledger, tier: str | None, model: Model, item: Item
) -> tuple[Annotation, str]:
    source = _beside(item.audio, ".TextGrid")
    if source and not (tier or ledger.is_users(source)):
        source = None  # our own, from an earlier run into this folder
    given = Given(item, source, read_textgrid(source) if source else None)
    annotation, path = make(model, given), ledger.free_name(item, source)
    annotation.write_textgrid(path, given.grid)
    return annotation, ledger.digest(path)


def _spans(spans: Iterable[tuple[float, float]]) -> str:
    return some(f"{start:.2f} to {end:.2f} s" for start, end in spans)


def write_annotations(batch: Batch, make: Callable[[Model, Given], Annotation], tier: str | None) -> None:
    """If no recording can be done, earlier tables stay as they are."""
    ledger = _Ledger(batch.out)
    results = batch.run(partial(_write_one, make, _Ledger(batch.out), tier))
    if (first := next(results, None)) is None:
        return
    with (
        tsv_writer(batch.out / "tokens.tsv", Token._fields) as tokens,
        tsv_writer(batch.out / "events.tsv", Event._fields) as events,
    ):
        try:
            for annotation, digest in chain([first], results):
                ledger.add(digest)
                tokens(annotation.tokens)
                events(annotation.events)
                if annotation.misfits:
                    batch.fail(
                        f"{annotation.file}: the transcript does not fit the audio from {_spans(annotation.misfits)}"
                    )
        finally:
            ledger.save()
