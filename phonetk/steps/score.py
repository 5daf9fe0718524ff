"""Stage 8: results and the report; and the same for several folds pooled."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from phonetk.commands.output_folder import OutputFolder, output_file
from phonetk.errors import PhonetkError
from phonetk.events.filters import Filter
from phonetk.io.data_dir import Utterance
from phonetk.io.files import read_text, write_text
from phonetk.io.records import load_record
from phonetk.io.tsv import Cell, Table, format_cell, read_tsv, write_tsv
from phonetk.report.material import Loop, Material
from phonetk.report.page import write_report
from phonetk.scoring.outputs import Measure, all_measures
from phonetk.scoring.resampling import bootstrap_interval
from phonetk.steps.choose_corpus import ABOUT
from phonetk.steps.finished_runs import read_outputs, test_utterances
from phonetk.steps.lang import Lang, too_little_speech
from phonetk.steps.stage import Stage
from phonetk.steps.train_elitist import PLAIN, Accuracies, variant_folder
from phonetk.steps.train_filters import FILTER
from phonetk.steps.work import Work

_BOOTSTRAP_ROWS = 2e7  # a measure's rows times its resamplings, so that a large test set takes no longer
_FEWEST_SAMPLES = 40


def _result(measure: Measure, suffix: str, utterances: dict[str, Utterance], samples: int) -> list[Cell]:
    by_speaker: dict[str, list[np.ndarray]] = {}
    for key, rows in measure.rows.items():
        by_speaker.setdefault(utterances[key].speaker, []).append(rows)
    groups = [np.concatenate(own) for own in by_speaker.values()]
    samples = min(samples, max(_FEWEST_SAMPLES, int(_BOOTSTRAP_ROWS / (1 + sum(map(len, groups))))))
    decimals = 3 if measure.name in ("calibration_error", "auroc") else 2
    figures = measure.value, *bootstrap_interval(groups, measure.reduce, samples)
    return [measure.system + suffix, measure.name, *(format_cell(figure, decimals) for figure in figures)]


def _loops(langs: Sequence[Lang]) -> dict[str, Loop]:
    loops = {}
    for variant in (PLAIN, "contexts", "jackknife"):
        folders = [lang.root / variant_folder(variant) for lang in langs]
        if all((folder / "iterations.tsv").exists() for folder in folders):
            terms = [load_record(folder / "accuracies.safetensors", Accuracies).terms for folder in folders]
            rows = [row for folder in folders for row in read_tsv(folder / "iterations.tsv")]
            loops[variant] = Loop(np.concatenate(terms, axis=1), rows)
    return loops


def _caveats(work: Work, lang: Lang) -> list[str]:
    settings, notes = work.settings, [read_text(lang.root / ABOUT).strip()]
    notes += filter(None, [too_little_speech(sum(utterance.duration for utterance in lang.data("train")))])
    if not lang.has_times:
        notes.append(
            "Where there are no phone times, the reference is exp/mono's alignment: model-labelled, so "
            "scores are agreement."
        )
    if lang.phones.stop_labels == "whole" and not settings.corpus.burst_tier:
        notes.append("Reference bursts were found inside whole stops: model-labelled, so burst scores are agreement.")
    if settings.features.front_end == "wav2vec2":
        notes.append(f"All but the linear detectors rest on a pretrained model, {settings.features.wav2vec2.model}.")
    return notes


def _material(works: Sequence[Work]) -> Material:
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
        if (path := lang.root / "exp/detector/linear" / FILTER).exists():
            filters |= dict.fromkeys((utterance.id for utterance in lang.data("test")), load_record(path, Filter))
    speakers = {utterance.speaker for utterance in utterances.values()}
    who = f"{len(speakers)} speakers" if len(speakers) > 1 else "one speaker"
    size = f"Tested on {len(utterances)} utterances by {who}" + f", pooled over {len(works)} folds" * (len(works) > 1)
    intervals = " Intervals are 95%, by bootstrap over speakers." * (len(speakers) > 1)
    notes = [*_caveats(works[0], langs[0]), f"{size}.{intervals}"]
    table = Table(["system", "measure", "value", "low", "high"], results)
    return Material(notes, table, outputs, utterances, _loops(langs), filters, settings.report.utterance)


def _aligned(table: Table, separator: str = "  ") -> list[str]:
    lines = [list(table.header), *([format_cell(cell) for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [separator.join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) for line in lines]


def _print(material: Material) -> None:
    print("", *(line.rstrip() for line in _aligned(material.results)), "", *material.notes, sep="\n")


def score(stage: Stage) -> None:
    material = _material([stage.work])
    write_tsv(
        stage.out / "exp/results.tsv",
        Table(material.results.header[:3], [row[:3] for row in material.results.rows]),
    )
    write_report(stage.out / "exp/report", material)
    _print(material)
    print(f"The report: {stage.work.root / 'exp/report/index.html'}")


def pool_results(folders: Sequence[Path], markdown: Path | None, report: Path | None) -> None:
    works = [Work.open(folder) for folder in folders]
    for work in works:
        work.require(range(8))
    material = _material(works)
    _print(material)
    if markdown:
        header, *rows = (f"| {line} |" for line in _aligned(material.results, " | "))
        notes = [textwrap.fill(note, 110) + "\n" for note in material.notes]
        title = (
            f"# Results with the {works[0].settings.features.front_end} front end\n\nWritten by `phonetk results`.\n"
        )
        with output_file(markdown) as draft:
            rule = "|---" * len(material.results.header) + "|"
            write_text(draft, "\n".join([title, *notes, header, rule, *rows, ""]))
    if report:
        with OutputFolder(report).writing("report") as draft:
            write_report(draft, material)
