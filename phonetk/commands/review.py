"""The review command: Praat opens on each doubtful stop or token of an output folder, least confident first."""

import logging
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from phonetk.audio.files import write_wav
from phonetk.commands.catalogue import Catalogue, Entry
from phonetk.commands.output_folder import OutputFolder, short_key
from phonetk.commands.textgrids import TEXTGRIDS, Paired, recorded_textgrid
from phonetk.errors import INPUT_ERRORS, PhonetkError, describe
from phonetk.io.files import read_text, real_path, write_text
from phonetk.model.corrections import Labelling, at_time
from phonetk.model.excerpts import cut_out
from phonetk.model.inputs import rate_of
from phonetk.model.speakers import channels_of
from phonetk.phonetics.alphabets import is_pause
from phonetk.segments import Segment

_SCRIPT = Path(__file__).with_name("review.praat")
_MAC_PRAAT = "/Applications/Praat.app/Contents/MacOS/Praat"
_ITEMS_AT_A_TIME = 100
_CONTEXT = 3.0

log = logging.getLogger(__name__)


class Doubt(NamedTuple):
    """`key` names it in the list of those reviewed. `tier` is the number of the one that takes a rejection, or 0."""

    confidence: float
    key: str
    what: str
    span: Segment
    tier: int
    audio: Path
    channel: int | None
    textgrid: Path


class Wanted(NamedTuple):
    """Which rows are doubtful: of these kinds and phones (or any), and under this confidence."""

    kinds: Collection[str]
    phones: Collection[str]
    below: float


def _candidates(labelling: Labelling) -> Iterator[tuple[str, float, str, Segment, str]]:
    """(kind, confidence, description, span, tier to reject on) for each row that no person has touched."""
    for event, rejected in labelling.stops or ():
        if event.source != "corrected" and not rejected:
            if event.time is not None and event.vot:
                span = Segment(
                    min(event.time, event.time + event.vot), max(event.time, event.time + event.vot), event.phone or ""
                )
                yield "stops", event.vot_confidence or 0, f"VOT {1000 * event.vot:.0f} ms", span, "vot"
            elif event.start is not None and event.end is not None:
                span = Segment(event.start, event.end, event.phone or "")
                yield "stops", event.score or 0, event.reason or "VOT 0 ms", span, "confidence"
    for token in labelling.tokens:
        if token.source == "model" and not is_pause(token.phone):
            yield "tokens", token.confidence, "phone", token.segment, "confidence"


def _doubts_in(folder: OutputFolder, entry: Entry, paired: Paired, wanted: Wanted) -> Iterator[Doubt]:
    audio = Path(entry.path) if Path(entry.path).exists() else folder.root / entry.relative
    audio.stat()
    labellings = paired.read("", None).labellings()
    for labelling, channel in zip(labellings, channels_of(audio, labellings), strict=True):
        for kind, confidence, what, span, tier in _candidates(labelling):
            is_wanted = kind in wanted.kinds and (not wanted.phones or span.label in wanted.phones)
            if is_wanted and confidence < wanted.below and not at_time(labelling.rejected, (span.start + span.end) / 2):
                key = short_key(f"{entry.stem} {labelling.speaker} {kind} {span.start:.4f} {span.end:.4f}")
                number = labelling.tier_numbers.get(tier, 0)
                yield Doubt(confidence, key, what, span, number, audio, channel, real_path(paired.textgrid))


def doubts(folder: OutputFolder, wanted: Wanted, failures: list[str]) -> list[Doubt]:
    """Those not yet reviewed, the least confident first. A recording that cannot be read gets a line in `failures`."""
    found: list[Doubt] = []
    pairs = [(entry, recorded_textgrid(folder, entry.group(TEXTGRIDS))) for entry in Catalogue(folder).entries()]
    if not any(paired and paired.original for _, paired in pairs):
        raise PhonetkError(f"{folder.root}: no TextGrids from annotate or align here")
    for entry, paired in pairs:
        try:
            if paired and "\n" in str(real_path(paired.textgrid)):
                raise PhonetkError(f"{paired.textgrid}: Praat cannot be given a name with a line break")
            found += _doubts_in(folder, entry, paired, wanted) if paired else ()
        except INPUT_ERRORS as error:
            failures.append(describe(error))
    reviewed = set(read_text(_reviewed(folder)).split()) if _reviewed(folder).exists() else set()
    return sorted((doubt for doubt in found if doubt.key not in reviewed), key=lambda doubt: doubt[:2])


def _reviewed(folder: OutputFolder) -> Path:
    return real_path(folder.private / "reviewed")


def _origin(doubt: Doubt) -> float:
    return max(round(doubt.span.start - _CONTEXT, 2), 0)


def _prepare(queue: Sequence[Doubt], left: int, folder: OutputFolder, scratch: Path) -> None:
    """Praat gets a clip around each item, so it needs to read no format but WAV."""
    by_source = sorted(queue, key=lambda doubt: (doubt.audio, doubt.channel or 0, doubt.span))
    for (audio, channel), run in groupby(by_source, lambda doubt: (doubt.audio, doubt.channel)):
        items, rate = list(run), rate_of(audio)
        spans = [Segment(_origin(doubt), doubt.span.end + _CONTEXT, "") for doubt in items]
        for doubt, samples in zip(items, cut_out(audio, spans, channel, rate), strict=True):
            write_wav(scratch / f"{doubt.key}.wav", samples, rate, "FLOAT")
    lines: list[object] = [_reviewed(folder)]
    for place, doubt in enumerate(queue):
        caption = f"{doubt.span.label}: {doubt.what}, confidence {doubt.confidence:.2f}. {left - place} left"
        lines += [doubt.key, " ".join(caption.split()), doubt.textgrid, _origin(doubt), *doubt.span[:2], doubt.tier]
        lines.append(f"{doubt.key}.wav")
    write_text(scratch / "queue.txt", (f"{line}\n" for line in lines))
    shutil.copyfile(_SCRIPT, scratch / _SCRIPT.name)


def review(root: Path, wanted: Wanted, praat: str | None) -> int:
    """Until the person quits or nothing is left. Returns the exit status."""
    program = shutil.which(praat or (_MAC_PRAAT if sys.platform == "darwin" else "praat"))
    if not program:
        raise PhonetkError(f"{praat or 'praat'}: no such program; install Praat, or name it with --praat")
    folder, failures = OutputFolder(root), list[str]()
    while queue := doubts(folder, wanted, failures):
        with folder.scratch() as scratch:
            _prepare(queue[:_ITEMS_AT_A_TIME], len(queue), folder, scratch)
            command = [program, "--new-send", str(real_path(scratch / _SCRIPT.name))]
            ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
            if ended.returncode:
                raise PhonetkError(f"Praat stopped: {' '.join(ended.stderr.split())[:200] or ended.returncode}")
            if not (scratch / "finished").exists():
                break
    else:
        print("Nothing doubtful is left to review.")
    for message in dict.fromkeys(failures):
        log.error("%s", message)
    return int(bool(failures))
