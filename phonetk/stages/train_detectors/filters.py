"""Stage 5, first half: reference bursts, and the paper's filters for bursts and other transitions."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.events.filters import (
    DIFFERENCE,
    Filter,
    RecursiveLeastSquares,
    normal_equations,
    regression,
    solve_filter,
)
from phonetk.events.targets import EventKind, bursts_inside, label_starts
from phonetk.io.ctm import format_ctm
from phonetk.io.data_dir import BURSTS, Utterance, optional_pairs
from phonetk.io.records import save_record
from phonetk.jobs.checkpoints import checkpoint
from phonetk.jobs.lines import Lines, write_outputs
from phonetk.jobs.shards import Shard, make_shards
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.segments import Segment
from phonetk.settings import DetectorSettings
from phonetk.workdir import layout
from phonetk.workdir.lang import Lang
from phonetk.workdir.running import Stage

_PAPER_SENTENCES = 10
log = logging.getLogger(__name__)


def _find_bursts(phones: PhoneSet, shard: Shard) -> Lines:
    stops, lines = phones.members("stop"), []
    for utterance in shard.utterances:
        if utterance.bursts:
            times = utterance.burst_times()
        elif phones.starts_at_release(utterance.phones()):
            times = label_starts(utterance.phones(), stops)
        else:
            times = bursts_inside(utterance.phones(), stops, utterance.stream())
        lines.append(format_ctm(utterance.id, [Segment(time, time, "burst") for time in times], 7))
    return {"bursts": "".join(lines)}


def write_reference_bursts(stage: Stage, lang: Lang) -> None:
    """For each utterance: its marked bursts, its releases' starts, or the bursts inside its whole stops."""
    for name in lang.sets:
        marks = lang.root / layout.data(name) / BURSTS
        find = partial(_find_bursts, lang.phones)
        parts = stage.jobs.map(find, make_shards(lang.labelled(name, marks)), f"bursts of {name}")
        write_outputs({"bursts": stage.out / layout.reference_bursts(name)}, parts)


def _problem(
    kind: EventKind, utterance: Utterance, settings: DetectorSettings, columns: int
) -> tuple[np.ndarray, np.ndarray]:
    events = kind.times(utterance.phones(), utterance.burst_times())
    half_width = (kind.transition or settings).half_width_ms
    return regression(utterance.stream()[:, :columns], events, half_width, settings.ignore_within_ms)


def _equations(kind: EventKind, settings: DetectorSettings, columns: int, shard: Shard) -> np.ndarray:
    return sum((normal_equations(*_problem(kind, u, settings, columns)) for u in shard.utterances), np.zeros(()))


def _fit(name: str, kind: EventKind, columns: int, utterances: Sequence[Utterance], stage: Stage) -> Filter:
    settings = stage.work.settings.detectors

    def fit() -> Filter:
        if settings.solver == "batch":
            equations = stage.jobs.sum(partial(_equations, kind, settings, columns), make_shards(utterances), name)
            return solve_filter(equations, columns)
        solver = RecursiveLeastSquares((kind.transition or settings).half_width_ms, columns)
        for utterance in utterances:
            solver.update(*_problem(kind, utterance, settings, columns))
        return solver.filter

    fitted = checkpoint(stage.scratch / f"filter-{name}", Filter, fit)
    save_record(stage.out / layout.filter_of(name), fitted)
    return fitted


def _papers_training_set(lang: Lang, utterances: list[Utterance]) -> list[Utterance]:
    """Ten sentences each from two women and two men, drawn at random; or 40 from whoever there is."""
    sexes = optional_pairs(lang.root / layout.data("train") / "spk2gender")
    speakers = np.random.default_rng(0).permutation(sorted({u.speaker for u in utterances})).tolist()
    balanced = [speaker for sex in "fm" for speaker in [s for s in speakers if sexes.get(s) == sex][:2]]
    chosen = balanced if len(balanced) == 4 else speakers[:4]
    each = 4 * _PAPER_SENTENCES // len(chosen)
    return [u for speaker in sorted(chosen) for u in [u for u in utterances if u.speaker == speaker][:each]]


def train_transition_filters(stage: Stage, lang: Lang, utterances: list[Utterance]) -> None:
    """One for each transition in the settings that the corpus has."""
    for name, transition in stage.work.settings.detectors.transitions.items():
        if name in (*layout.BURST_DETECTORS, "reference"):
            raise PhonetkError(f"detectors.transitions: the name '{name}' is taken")
        kind = EventKind(lang.phones, transition)
        if transition and any(len(kind.times(utterance.phones(), np.zeros(0))) for utterance in utterances):
            _fit(name, kind, 3, utterances, stage)
        elif transition:
            log.warning("The corpus has no %s transitions, by phones.classes: skipping that detector", name)


def train_burst_filters(stage: Stage, lang: Lang, utterances: list[Utterance]) -> Filter:
    """Returns detector C."""
    kind, few = EventKind(lang.phones), _papers_training_set(lang, utterances)
    save_record(stage.out / layout.filter_of("diff"), DIFFERENCE)
    _fit("energy-4spk", kind, 2, few, stage)
    _fit("linear-4spk", kind, 3, few, stage)
    _fit("energy", kind, 2, utterances, stage)
    return _fit("linear", kind, 3, utterances, stage)
