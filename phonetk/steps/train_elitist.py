"""Stage 3: the elitist loop, plain and in its variants."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from phonetk.elitist.relabel import COUNTS, OK, TOKENS, accuracy_terms, relabel
from phonetk.elitist.units import Units
from phonetk.hmm.backends import load_backend
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.hmm.paths import path_segments, token_phones, with_phones
from phonetk.io.ctm import format_ctm
from phonetk.io.files import atomic
from phonetk.io.records import load_record, save_record
from phonetk.io.tsv import Cell, Table, write_tsv
from phonetk.model.package import MODEL
from phonetk.phonetics.phone_set import demotion_mark
from phonetk.steps.gmm_training import (
    Locations,
    Trainer,
    align_with,
    aligned,
    feature_stats,
    projected,
    save_alignments,
)
from phonetk.steps.jobs import Shard, subset
from phonetk.steps.lang import Lang
from phonetk.steps.sampling import assign_folds, speaker_shards, utterances_of
from phonetk.steps.stage import Stage, checkpoint
from phonetk.steps.train_mono import mixture_settings, train_afresh

PLAIN = "plain"
GROUPS = ("all", "targets")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Accuracies:
    """Accuracy's numerator and denominator, shape (iterations, utterances, GROUPS, 2), for paired tests."""

    terms: np.ndarray


def variant_folder(variant: str) -> str:
    return "exp/elitist" if variant == PLAIN else f"exp/elitist/{variant}"


@dataclass(frozen=True)
class _Round:
    """One shard after relabelling. `counts` is (utterances, 2, COUNTS)."""

    alignments: Locations
    counts: np.ndarray
    ctm: str


def _elite_states(units: Units, shard: Shard) -> list[np.ndarray]:
    alignments = (utterance.states() for utterance in shard.utterances)
    return [with_phones(states, units.elite_units(token_phones(states))) for states in alignments]


def _relabel(
    judges: Sequence[Path], units: Units, lang: Lang, backend: str, folder: Path, job: tuple[Shard, list[int]]
) -> _Round:
    """Utterance i of the shard is decoded by judges[parts[i]]."""
    shard, parts = job

    def compute() -> _Round:
        heard = {}
        for part in sorted(set(parts)):
            model = load_record(judges[part], GmmHmm)
            own = replace(shard, utterances=[u for u, p in zip(shard.utterances, parts, strict=True) if p == part])
            paths = model.search.decode(list(map(model.scorer, projected(model, own))), load_backend(backend))
            for utterance, path in zip(own.utterances, paths, strict=True):
                demoted = [model.demoted[unit] for unit in token_phones(path)]
                heard[utterance.id] = path_segments(path, model.search.labels, utterance.duration), demoted
        labels, mark = [lang.labels[phone] for phone in units.phones] * 2, demotion_mark(lang.labels)
        alignments, counts, ctm = [], [], ""
        for utterance in shard.utterances:
            states = utterance.states()
            sequence = token_phones(states)
            tokens = path_segments(states, labels, utterance.duration)
            if utterance.labels:  # the corpus's own times are finer than frames
                tokens = lang.phones.for_training(utterance.phones())
            flags, own_counts = relabel(
                tokens, (sequence >= units.count).tolist(), *heard[utterance.id], lang.phones.targets
            )
            alignments.append(with_phones(states, sequence % units.count + units.count * np.array(flags)))
            counts.append(own_counts)
            ctm += format_ctm(
                utterance.id,
                (t._replace(label=t.label + mark * f) for t, f in zip(tokens, flags, strict=True)),
                7,
            )
        return _Round(save_alignments(folder, shard, alignments), np.array(counts), ctm)

    return checkpoint(folder / str(shard.number), _Round, compute)


def _summary(iteration: int, counts: np.ndarray) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for group, own in zip(GROUPS, counts.sum(axis=0), strict=True):
        gained, elite = accuracy_terms(own)
        if own[TOKENS]:
            rows.append([iteration, group, 100 * gained / max(elite, 1), 100 * own[OK] / own[TOKENS], *own.tolist()])
    return rows


def _run_variant(variant: str, mono: GmmHmm, shards: list[Shard], lang: Lang, stage: Stage) -> None:
    settings, jobs = stage.work.settings, stage.jobs
    out, scratch = stage.out / variant_folder(variant), stage.scratch / variant
    trainer = Trainer(stage.backend, mixture_settings(mono.projection, settings.hmm), settings.elitist.retraining)
    units = Units.of(lang.labels, lang.phones, variant == "contexts")
    # Member 0 is the model that is kept. With the jackknife, member k judges part k and never trains on it.
    part_of = dict.fromkeys((utterance.id for utterance in utterances_of(shards)), 0)
    members = [mono]
    if variant == "jackknife":
        part_of = {
            key: fold + 1 for key, fold in assign_folds(utterances_of(shards), settings.elitist.jackknife_parts).items()
        }

    def seen_by(member: int) -> list[Shard]:
        return subset(shards, lambda utterance: not member or part_of[utterance.id] != member)

    for member in range(1, max(part_of.values()) + 1):
        model, _ = train_afresh(mono, seen_by(member), settings.hmm, stage.backend, scratch / f"part {member}", jobs)
        members.append(replace(model, search=replace(mono.search, stay=model.search.stay)))
    shards = align_with(partial(_elite_states, units), shards, scratch / "first", jobs)
    members = [model.with_units(units.phones, [False] * units.count) for model in members]
    rows, terms = [], []
    for iteration in range(settings.elitist.iterations + 1):
        if iteration == 1:
            twins = [*range(units.count)] * 2, [False] * units.count + [True] * units.count
            members = [model.with_units(*twins) for model in members]
        judges = [scratch / f"judge{iteration}.{member}" for member in range(len(members))]
        for member, model in enumerate(members):
            if iteration or variant == "contexts":
                name = f"{variant} iteration {iteration}" + f" part {member}" * bool(member)
                members[member], _ = trainer.train(model, seen_by(member), scratch / name, jobs)
            save_record(judges[member], members[member])
        save_record(out / f"iter{iteration}" / MODEL, members[0])
        work = [(shard, [part_of[utterance.id] for utterance in shard.utterances]) for shard in shards]
        job = partial(_relabel, judges, units, lang, stage.backend, scratch / f"round{iteration}")
        locations: Locations = {}
        counts = []
        with (
            atomic(out / f"iter{iteration}/train.ctm") as temporary,
            temporary.open("w", encoding="utf-8") as ctm,
        ):
            for result in jobs.map(job, work, f"{variant} relabelling {iteration}"):
                ctm.write(result.ctm)
                locations |= result.alignments
                counts.append(result.counts)
        shards = aligned(shards, locations)
        rows += _summary(iteration, np.concatenate(counts))
        terms.append(accuracy_terms(np.concatenate(counts)))
    shutil.copyfile(out / f"iter{settings.elitist.iterations}" / MODEL, out / MODEL)
    write_tsv(out / "iterations.tsv", Table(["iteration", "phones", "accuracy", "kept", *COUNTS], rows), 2)
    save_record(out / "accuracies.safetensors", Accuracies(np.array(terms)))


def train_elitist(stage: Stage) -> None:
    lang = Lang.of(stage.work.root)
    mono = load_record(lang.root / "exp/mono" / MODEL, GmmHmm)
    utterances = lang.with_alignments(lang.labelled("train") if lang.has_times else lang.data("train"))
    shards = subset(speaker_shards(utterances, feature_stats, stage.jobs), lang.is_scored)
    variants = list(dict.fromkeys(stage.work.settings.elitist.variants))
    if not lang.phones.targets:
        log.warning("The corpus has none of phones.targets: the loop runs, but there are no target measures")
    if "contexts" in variants and not (lang.phones.targets and lang.phones.contexts):
        log.warning("Skipping the contexts variant: it needs phones.targets and the vowels of phones.contexts")
        variants.remove("contexts")
    for variant in (PLAIN, *variants):
        _run_variant(variant, mono, shards, lang, stage)
