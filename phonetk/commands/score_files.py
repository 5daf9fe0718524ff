"""Scoring a user's own files, inside a work directory or outside one."""

import re
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from phonetk.commands.new_recipe import recipe_folders
from phonetk.commands.output_folder import OutputFolder, output_file
from phonetk.errors import PhonetkError, some
from phonetk.events.targets import label_starts
from phonetk.io.config import recipe_overrides, settings_from
from phonetk.io.ctm import Labels, parse_ctm, read_ctm, read_events
from phonetk.io.data_dir import PHONES
from phonetk.io.files import numbered_lines, parse_pairs, read_text, real_path, write_text
from phonetk.io.tsv import Table, format_tsv, write_tsv
from phonetk.phonetics.phone_set import PhoneSet, demotion_mark
from phonetk.scoring import roc, tokens
from phonetk.scoring.error_rate import error_rate
from phonetk.scoring.outputs import (
    Detections,
    Measure,
    Outputs,
    boundary_measures,
    detection_measures,
    joined,
)
from phonetk.scoring.triggers import trigger_tables
from phonetk.segments import Segment
from phonetk.workdir import layout

_CTM_LINE = re.compile(r"\S+\s+\S+\s+[-\d.,e]*\d[-\d.,e]*\s+[-\d.,e]*\d[-\d.,e]*\s+\S+(\s+\S+)?")
_SYSTEM = "hypothesis"


def _read_labels(path: Path) -> Labels:
    """A CTM, or Kaldi text, whose tokens get no times."""
    text = read_text(path)
    lines = [line for _, line in numbered_lines(text) if not line.startswith(";;")]
    timed = sum(bool(_CTM_LINE.fullmatch(line)) for line in lines)
    keys = {line.split()[0] for line in lines}
    # Text whose phones are numbers can look like a CTM, but has no decimals and one line an utterance.
    if 2 * timed > len(lines) and (len(keys) < len(lines) or "." in text):
        return parse_ctm(text, path)
    return {key: [Segment(0, 0, label) for label in value.split()] for key, value in parse_pairs(text, path).items()}


def _work_of(reference: Path) -> Path | None:
    return next((up for up in real_path(reference).parents[2:4] if (up / layout.PHONE_SETTINGS).exists()), None)


def _phone_settings(reference: Path, labels: Collection[str], config: str | None) -> list[Path]:
    """From --config, else the reference's work directory, else a recipe that knows its labels."""
    if config:
        return [] if config == "none" else [Path(config)]
    if work := _work_of(reference):
        return [work / layout.PHONE_SETTINGS]
    for files in map(recipe_overrides, recipe_folders().values()):
        if settings_from(*files).phones.signature in labels:
            print(f"Using the phone maps in {files[0]}; --config none turns them off.", file=sys.stderr)
            return files
    return []


def _outputs(reference_path: Path, reference: Labels, config: str | None) -> tuple[Outputs, bool]:
    """Also whether any settings describe the reference's labels."""
    if not reference:
        raise PhonetkError(f"{reference_path}: no utterances")
    labels = {token.label for phones in reference.values() for token in phones}
    sources = _phone_settings(reference_path, labels, config)
    phones = settings_from(*sources).phones
    return Outputs(phones.restricted_to(sorted({*labels, *phones.inventory})), demotion_mark(labels), reference), bool(
        sources
    )


def _require_same(outputs: Outputs, given: Collection[str], path: Path, complete: bool = True) -> None:
    if strangers := sorted(set(given) - outputs.reference.keys()):
        raise PhonetkError(f"{path}: not in the reference: {some(strangers)}")
    if complete and (missing := sorted(outputs.scored.keys() - set(given))):
        raise PhonetkError(f"{path}: no line for {some(missing)}")
    if complete and not outputs.scored:
        raise PhonetkError(f"{path}: phones.unscored_utterances leaves out every utterance")


def _as_trained(hypothesis: Labels, phones: PhoneSet) -> Labels:
    """A model's output is in training labels already. One with a label that only the corpus has is mapped."""
    corpus_only = phones.training_map.keys() - set(phones.training_map.values())
    if not any(token.label in corpus_only for tokens in hypothesis.values() for token in tokens):
        return hypothesis
    return {key: phones.for_training(tokens) for key, tokens in hypothesis.items()}


def _compared(reference: Path, hypothesis: Path, config: str | None, timed: bool) -> Outputs:
    read = read_ctm if timed else _read_labels
    outputs, _ = _outputs(reference, read(reference), config)
    outputs.hypotheses[_SYSTEM] = outputs.alignments[_SYSTEM] = _as_trained(read(hypothesis), outputs.phones)
    _require_same(outputs, outputs.hypotheses[_SYSTEM], hypothesis)
    return outputs


def _print(measures: Sequence[Measure]) -> None:
    print(*(f"{measure.name} {measure.value:.2f}" for measure in measures), sep="\n")


def score_per(reference: Path, hypothesis: Path, config: str | None) -> None:
    """Prints the phone error rate as compute-wer does."""
    counts = joined(_compared(reference, hypothesis, config, timed=False).error_rows(_SYSTEM))
    total, inserted, deleted, substituted = counts.sum(axis=0)
    errors = inserted + deleted + substituted
    print(f"%PER {error_rate(counts):.2f} [ {errors} / {total}, {inserted} ins, {deleted} del, {substituted} sub ]")


def export_sclite(reference: Path, hypothesis: Path, out: Path, config: str | None) -> None:
    """sclite reads brackets, slashes and some other marks as syntax, and ignores case, so labels are escaped."""

    def line(key: str, labels: list[str]) -> str:
        safe = (re.sub(r"[^a-z0-9]", lambda match: f"_{ord(match[0]):x}_", label) for label in labels)
        return f"{' '.join(safe)} ({key if '-' in key else f'all-{key}'})\n"

    pairs = list(_compared(reference, hypothesis, config, timed=False).labels(_SYSTEM))
    with OutputFolder(out).writing("sclite", exact_names=["ref.trn", "hyp.trn"]) as draft:
        write_text(draft / "ref.trn", (line(key, labels) for key, labels, _ in pairs))
        write_text(draft / "hyp.trn", (line(key, labels) for key, _, labels in pairs))
    print(f"sclite -r {out / 'ref.trn'} trn -h {out / 'hyp.trn'} trn -i rm -o sum stdout")


def score_triggers(reference: Path, hypothesis: Path, config: str | None) -> None:
    """Prints both trigger tables, the hit rate and the precision."""
    outputs = _compared(reference, hypothesis, config, timed=True)
    if not outputs.targets:
        raise PhonetkError(f"{reference}: none of phones.targets occurs; name yours in a file given as --config")
    tables = trigger_tables(
        outputs.compared(_SYSTEM), outputs.targets, outputs.scoring_labels(outputs.phones.voiced_partners)
    )
    for family, table in zip(("Elite", "Demoted"), tables, strict=True):
        print(f"{family} models, in percent of each row's tokens\n{format_tsv(table, 2)}")
    rows = outputs.token_rows(_SYSTEM, outputs.targets)
    _print(
        [
            Measure(_SYSTEM, "hit_rate", rows, tokens.hit_rate),
            Measure(_SYSTEM, "precision", rows, tokens.precision),
        ]
    )


def score_boundaries(reference: Path, alignment: Path, config: str | None) -> None:
    """Prints the percent of boundaries within 5 to 50 ms."""
    rows = _compared(reference, alignment, config, timed=True).boundary_rows(_SYSTEM)
    print(f"boundaries {len(joined(rows))}")
    _print(boundary_measures(_SYSTEM, rows, (5, 10, 20, 25, 50)))


def _reference_bursts(path: Path, outputs: Outputs, described: bool, given: Path | None) -> dict[str, np.ndarray]:
    marks, labels = outputs.reference, outputs.phones.members("stop")
    work = _work_of(path)
    found = work and work / layout.reference_bursts(path.parent.name if path.name == PHONES else path.stem)
    if source := given or (found if found and described and found.exists() else None):
        marks = read_ctm(source)
        labels = frozenset(mark.label for segments in marks.values() for mark in segments)
    elif not described:
        print(
            "Taking each stop label to start at its burst; if they include the closure, pass --bursts.",
            file=sys.stderr,
        )
    elif outputs.phones.stop_labels == "whole":
        raise PhonetkError(f"{path}: these stop labels start at the closure; pass the burst times as --bursts CTM")
    return {key: label_starts(marks.get(key, []), labels) for key in outputs.reference}


def score_events(reference: Path, events: Path, config: str | None, bursts: Path | None, curve: Path | None) -> None:
    """Prints both equal error rates, and writes the ROC curve if asked."""
    outputs, described = _outputs(reference, read_ctm(reference), config)
    peaks = read_events(events)
    _require_same(outputs, peaks, events, complete=False)
    outputs.events["burst"] = _reference_bursts(reference, outputs, described, bursts)
    if not len(joined(outputs.events["burst"])):
        raise PhonetkError(f"{reference}: no stops; name yours under phones.classes.stop in a file given as --config")
    outputs.detections[_SYSTEM] = Detections("burst", peaks, outputs.phones.members("stop"))
    rows = outputs.peak_rows(_SYSTEM)
    print(f"bursts {len(joined(outputs.events['burst']))}")
    _print(detection_measures(_SYSTEM, rows))
    if curve:
        points = roc.roc(joined(rows))
        with output_file(curve) as draft:
            write_tsv(draft, Table(["threshold", *points._fields[1:]], np.column_stack(points)[1:].tolist()), 6)
