"""Stage 8: results and the report."""

from collections.abc import Sequence

import numpy as np

from phonetk.elitist.loop import Accuracies
from phonetk.errors import PhonetkError
from phonetk.events.filters import Filter
from phonetk.io.data_dir import Utterance
from phonetk.io.files import read_text
from phonetk.io.records import load_record
from phonetk.io.tsv import Cell, Table, format_cell, read_tsv, write_tsv
from phonetk.report.material import Loop, Material
from phonetk.report.page import write_report
from phonetk.scoring.outputs import Measure, all_measures
from phonetk.scoring.resampling import bootstrap_interval
from phonetk.stages.score.finished_runs import read_outputs, test_utterances
from phonetk.workdir import layout
from phonetk.workdir.lang import Lang, too_little_speech
from phonetk.workdir.running import Stage
from phonetk.workdir.work import Work

_BOOTSTRAP_ROWS = 2e7  # a measure's rows times its resamplings, so that a large test set takes no longer
_FEWEST_SAMPLES = 40


def _result(measure: Measure, suffix: str, utterances: dict[str, Utterance], samples: int) -> list[Cell]:
    by_speaker: dict[str, list[np.ndarray]] = {}
    for key, rows in measure.rows.items():
        by_speaker.setdefault(utterances[key].speaker, []).append(rows)
    groups = [np.concatenate(speaker_rows) for speaker_rows in by_speaker.values()]
    samples = min(samples, max(_FEWEST_SAMPLES, int(_BOOTSTRAP_ROWS / (1 + sum(map(len, groups))))))
    decimals = 3 if measure.name in ("calibration_error", "auroc") else 2
    figures = measure.value, *bootstrap_interval(groups, measure.reduce, samples)
    return [measure.system + suffix, measure.name, *(format_cell(figure, decimals) for figure in figures)]


def _loops(langs: Sequence[Lang]) -> dict[str, Loop]:
    loops = {}
    for variant in (layout.PLAIN, "contexts", "jackknife"):
        tables = [lang.root / layout.iteration_table(variant) for lang in langs]
        if all(table.exists() for table in tables):
            terms = [load_record(lang.root / layout.accuracies(variant), Accuracies).terms for lang in langs]
            rows = [row for table in tables for row in read_tsv(table)]
            loops[variant] = Loop(np.concatenate(terms, axis=1), rows)
    return loops


def _caveats(work: Work, lang: Lang) -> list[str]:
    settings, notes = work.settings, [read_text(lang.root / layout.ABOUT).strip()]
    notes += filter(None, [too_little_speech(sum(utterance.duration for utterance in lang.data("train")))])
    if not lang.has_times:
        notes.append(
            "Where there are no phone times, the reference is exp/mono's alignment: model-labelled, so "
            "scores are agreement."
        )
    if lang.phones.stop_labels == "whole" and not settings.corpus.burst_tier:
        notes.append("Reference bursts were found inside whole stops: model-labelled, so burst scores are agreement.")
    if settings.hmm.start == "starter" and not lang.has_times:
        notes.append(
            "Training started from the starter model's alignment, which rests on Whisper's pretrained encoder."
        )
    if settings.features.front_end == "whisper":
        notes.append("All but the linear detectors rest on a pretrained model, Whisper's encoder.")
    if settings.features.front_end == "wav2vec2":
        notes.append(f"All but the linear detectors rest on a pretrained model, {settings.features.wav2vec2.model}.")
    return notes


def read_material(works: Sequence[Work]) -> Material:
    """Everything that the results and the report of these runs are made from."""
    langs, settings = [Lang.of(work.root) for work in works], works[0].settings
    results: list[list[Cell]] = []
    for name in sorted(set.intersection(*(set(lang.test_sets) for lang in langs)), key=lambda name: name == "test"):
        utterances = test_utterances(langs, name)
        outputs = read_outputs(langs, name, utterances, settings)
        measures = (measure for measure in all_measures(outputs) if not np.isnan(measure.value))
        suffix = "" if name == "test" else f"@{name}"
        results = [
            _result(measure, suffix, utterances, settings.report.bootstrap_samples) for measure in measures
        ] + results
    if settings.report.utterance and settings.report.utterance not in utterances:
        raise PhonetkError(f"report.utterance: '{settings.report.utterance}' is not in the test set")
    filters: dict[str, Filter] = {}
    for lang in langs:
        if (path := lang.root / layout.filter_of("linear")).exists():
            filters |= dict.fromkeys((utterance.id for utterance in lang.data("test")), load_record(path, Filter))
    speakers = {utterance.speaker for utterance in utterances.values()}
    who = f"{len(speakers)} speakers" if len(speakers) > 1 else "one speaker"
    size = f"Tested on {len(utterances)} utterances by {who}" + f", pooled over {len(works)} folds" * (len(works) > 1)
    intervals = " Intervals are 95%, by bootstrap over speakers." * (len(speakers) > 1)
    notes = [*_caveats(works[0], langs[0]), f"{size}.{intervals}"]
    if unheard := {u.speaker for key, u in utterances.items() if key not in outputs.heard_by_landmarks}:
        notes.append(
            f"VOT and the landmarks detector rest on the shipped landmark network, "
            f"and count only the speakers that it never heard: {len(unheard)}."
        )
    table = Table(["system", "measure", "value", "low", "high"], results)
    return Material(notes, table, outputs, utterances, _loops(langs), filters, settings.report.utterance)


def aligned_lines(table: Table, separator: str = "  ") -> list[str]:
    """A table as lines of text with its columns padded."""
    lines = [list(table.header), *([format_cell(cell) for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [separator.join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) for line in lines]


def print_results(material: Material) -> None:
    """The table, then its caveats."""
    print("", *(line.rstrip() for line in aligned_lines(material.results)), "", *material.notes, sep="\n")


def run(stage: Stage) -> None:
    """Writes exp/results.tsv and exp/report, and prints the results."""
    material = read_material([stage.work])
    write_tsv(
        stage.out / layout.RESULTS,
        Table(material.results.header[:3], [row[:3] for row in material.results.rows]),
    )
    write_report(stage.out / layout.REPORT, material)
    print_results(material)
    print(f"The report: {stage.work.root / layout.REPORT / 'index.html'}")
