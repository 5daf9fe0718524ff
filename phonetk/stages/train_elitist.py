"""Stage 3: the elitist loop, plain and in its variants, over a corpus in shards."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from phonetk.elitist.loop import GROUPS, Accuracies, Iteration, elitist_loop
from phonetk.elitist.relabel import COUNTS, OK, TOKENS, Tokens, accuracy_terms, relabel
from phonetk.elitist.units import Units
from phonetk.hmm.backends import load_backend
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.hmm.paths import path_segments, token_phones, with_phones
from phonetk.io.ctm import format_ctm
from phonetk.io.files import atomic
from phonetk.io.model_files import MODEL
from phonetk.io.records import load_record, save_record
from phonetk.io.tsv import Cell, Table, write_tsv
from phonetk.jobs.checkpoints import checkpoint
from phonetk.jobs.shards import Shard, subset
from phonetk.phonetics.phone_set import demotion_mark
from phonetk.training.from_scratch import mixture_settings, train_afresh
from phonetk.training.gmm_passes import (
    Locations,
    Trainer,
    align_with,
    aligned,
    feature_stats,
    projected,
    save_alignments,
    shared_model,
)
from phonetk.training.sampling import FoldedShard, assign_folds, speaker_shards, utterances_of, with_folds
from phonetk.workdir import layout
from phonetk.workdir.lang import Lang
from phonetk.workdir.running import Stage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Round:
    """One shard after relabelling. `counts` is (utterances, GROUPS, COUNTS)."""

    alignments: Locations
    counts: np.ndarray
    ctm: str


@dataclass(frozen=True)
class _Relabelling:
    """One round's job. `judges` are the members' files."""

    judges: Sequence[Path]
    units: Units
    lang: Lang
    backend: str
    folder: Path

    def _decoded(self, shard: Shard, judge_of: dict[str, int]) -> dict[str, Tokens]:
        heard = {}
        for member in sorted(set(judge_of.values())):
            model = shared_model(self.judges[member])
            part = replace(shard, utterances=[u for u in shard.utterances if judge_of[u.id] == member])
            paths = model.search.decode(
                list(map(model.decoding_scorer, projected(model, part))), load_backend(self.backend)
            )
            for utterance, path in zip(part.utterances, paths, strict=True):
                demoted = [model.demoted[unit] for unit in token_phones(path)]
                heard[utterance.id] = Tokens(path_segments(path, model.search.labels, utterance.duration), demoted)
        return heard

    def _relabel(self, shard: Shard, judge_of: dict[str, int]) -> _Round:
        units, phones, heard = self.units, self.lang.phones, self._decoded(shard, judge_of)
        unit_labels, mark = [self.lang.labels[phone] for phone in units.phones] * 2, demotion_mark(self.lang.labels)
        alignments, counts, ctm = [], [], ""
        for utterance in shard.utterances:
            states = utterance.states()
            sequence = token_phones(states)
            if utterance.labels:  # the corpus's own times are finer than frames
                segments = phones.for_training(utterance.phones())
            else:
                segments = path_segments(states, unit_labels, utterance.duration)
            reference = Tokens(segments, (sequence >= units.count).tolist())
            demoted, utterance_counts = relabel(reference, heard[utterance.id], phones.targets)
            alignments.append(with_phones(states, sequence % units.count + units.count * np.array(demoted)))
            counts.append(utterance_counts)
            marked = (
                token._replace(label=token.label + mark * flag) for token, flag in zip(segments, demoted, strict=True)
            )
            ctm += format_ctm(utterance.id, marked, 7)
        return _Round(save_alignments(self.folder, shard, alignments), np.array(counts), ctm)

    def __call__(self, job: FoldedShard) -> _Round:
        return checkpoint(self.folder / str(job.shard.number), _Round, partial(self._relabel, *job))


@dataclass
class _ShardedCorpus:
    """A LabelledCorpus whose labels are its shards' alignments. `judge_of` has each utterance's member."""

    variant: str
    stage: Stage
    lang: Lang
    units: Units
    trainer: Trainer
    shards: list[Shard]
    judge_of: dict[str, int]

    @property
    def scratch(self) -> Path:
        return self.stage.scratch / self.variant

    def seen_by(self, member: int) -> list[Shard]:
        return subset(self.shards, lambda utterance: not member or self.judge_of[utterance.id] != member)

    def train(self, model: GmmHmm, member: int, iteration: int) -> GmmHmm:
        name = f"{self.variant} iteration {iteration}" + f" part {member}" * bool(member)
        return self.trainer.train(model, self.seen_by(member), self.scratch / name, self.stage.jobs).model

    def relabel(self, members: Sequence[GmmHmm], iteration: int) -> np.ndarray:
        judges = [self.scratch / f"judge{iteration}.{member}" for member in range(len(members))]
        for path, model in zip(judges, members, strict=True):
            save_record(path, model)
        job = _Relabelling(judges, self.units, self.lang, self.stage.backend, self.scratch / f"round{iteration}")
        rounds = self.stage.jobs.map(
            job, with_folds(self.shards, self.judge_of), f"{self.variant} relabelling {iteration}"
        )
        locations: Locations = {}
        counts = []
        labels_file = self.stage.out / layout.elitist_labels(self.variant, iteration)
        with atomic(labels_file) as temporary, temporary.open("w", encoding="utf-8") as ctm:
            for result in rounds:
                ctm.write(result.ctm)
                locations |= result.alignments
                counts.append(result.counts)
        self.shards = aligned(self.shards, locations)
        return np.concatenate(counts)


def _elite_states(units: Units, shard: Shard) -> list[np.ndarray]:
    alignments = (utterance.states() for utterance in shard.utterances)
    return [with_phones(states, units.elite_units(token_phones(states))) for states in alignments]


def _table_rows(iteration: Iteration) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for group, counts in zip(GROUPS, iteration.counts.sum(axis=0), strict=True):
        gained, elite = accuracy_terms(counts)
        if counts[TOKENS]:
            accuracy, kept = 100 * gained / max(elite, 1), 100 * counts[OK] / counts[TOKENS]
            rows.append([iteration.number, group, accuracy, kept, *counts.tolist()])
    return rows


def _run_variant(variant: str, mono: GmmHmm, shards: list[Shard], lang: Lang, stage: Stage) -> None:
    settings, utterances = stage.work.settings, utterances_of(shards)
    trainer = Trainer(stage.backend, mixture_settings(mono.projection, settings.hmm), settings.elitist.retraining)
    units = Units.of(lang.labels, lang.phones, variant == "contexts")
    judge_of = dict.fromkeys((utterance.id for utterance in utterances), 0)
    if variant == "jackknife":
        judge_of = {key: fold + 1 for key, fold in assign_folds(utterances, settings.elitist.jackknife_parts).items()}
    corpus = _ShardedCorpus(variant, stage, lang, units, trainer, shards, judge_of)

    monophones = [mono]
    for member in range(1, max(judge_of.values()) + 1):
        folder = corpus.scratch / f"part {member}"
        model = train_afresh(mono, corpus.seen_by(member), settings.hmm, stage.backend, folder, stage.jobs).model
        monophones.append(replace(model, search=replace(mono.search, stay=model.search.stay)))
    corpus.shards = align_with(partial(_elite_states, units), shards, corpus.scratch / "first", stage.jobs)

    rows, terms = [], []
    for iteration in elitist_loop(monophones, units, corpus, settings.elitist.iterations):
        save_record(stage.out / layout.elitist(variant, iteration.number) / MODEL, iteration.model)
        rows += _table_rows(iteration)
        terms.append(accuracy_terms(iteration.counts))
    save_record(stage.out / layout.elitist(variant) / MODEL, iteration.model)
    write_tsv(
        stage.out / layout.iteration_table(variant),
        Table(["iteration", "phones", "accuracy", "kept", *COUNTS], rows),
        2,
    )
    save_record(stage.out / layout.accuracies(variant), Accuracies(np.array(terms)))


def run(stage: Stage) -> None:
    """Writes exp/elitist."""
    lang = Lang.of(stage.work.root)
    mono = load_record(lang.root / layout.MONO_MODEL, GmmHmm)
    utterances = lang.with_alignments(lang.with_own_times("train"))
    shards = subset(speaker_shards(utterances, feature_stats, stage.jobs), lang.is_scored)
    variants = list(dict.fromkeys(stage.work.settings.elitist.variants))
    if not lang.phones.targets:
        log.warning("The corpus has none of phones.targets: the loop runs, but there are no target measures")
    if "contexts" in variants and not (lang.phones.targets and lang.phones.contexts):
        log.warning("Skipping the contexts variant: it needs phones.targets and the vowels of phones.contexts")
        variants.remove("contexts")
    for variant in (layout.PLAIN, *variants):
        _run_variant(variant, mono, shards, lang, stage)
