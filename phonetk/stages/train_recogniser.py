"""Stage 4: the product's recogniser, one network for each held-out fold of the training speakers."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from phonetk.features.conditioning import conditioned
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.hmm.graphs import estimate_bigram
from phonetk.io.data_dir import Utterance
from phonetk.io.model_files import MODEL
from phonetk.io.records import load_record, save_record
from phonetk.jobs.checkpoints import checkpoint
from phonetk.jobs.shards import subset
from phonetk.nets.network import Network
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.recogniser.hybrid import HybridRecogniser
from phonetk.recogniser.interface import PRODUCT_BACKEND, Speech
from phonetk.settings import FeatureSettings, RecogniserSettings
from phonetk.training.examples import has_examples, load_examples, save_examples
from phonetk.training.gmm_passes import bigram_counts
from phonetk.training.perturbation import perturbed, plan_copies
from phonetk.training.sampling import (
    FoldedShard,
    minutes_of,
    sample_ids,
    training_folds,
    utterances_of,
    with_folds,
)
from phonetk.training.speaker_spectra import shards_with_spectra
from phonetk.training.tuning import grid_errors, tuned
from phonetk.workdir import layout
from phonetk.workdir.lang import Lang
from phonetk.workdir.running import Stage

_SPEED_RANGE = 0.13
_HELD_OUT_MINUTES = 10
_LARGE_CORPUS_MINUTES = 45


@dataclass(frozen=True)
class _Counts:
    """Bigram counts for each fold, and frames for each state."""

    bigrams: np.ndarray
    frames: np.ndarray

    def __add__(self, other: "_Counts") -> "_Counts":
        return _Counts(self.bigrams + other.bigrams, self.frames + other.frames)


def _count(phones: int, states: int, fold_count: int, job: FoldedShard) -> _Counts:
    shard, folds = job
    bigrams = np.zeros((fold_count, phones + 1, phones + 1))
    for fold in set(folds.values()):
        bigrams[fold] = bigram_counts(phones, shard.only(lambda utterance: folds[utterance.id] == fold))  # noqa: B023
    return _Counts(bigrams, np.bincount(np.concatenate([u.states() for u in shard.utterances]), minlength=states))


def _write_examples(
    folder: Path, copies: int, prior_shape: np.ndarray, features: FeatureSettings, job: FoldedShard
) -> None:
    shard, folds = job
    if not has_examples(folder, shard.number):
        versions = perturbed(shard, copies, _SPEED_RANGE, prior_shape, features)
        examples = ((folds[c.utterance.id], [c.inputs, c.utterance.states()[c.frames]]) for c in versions)
        save_examples(folder, shard.number, examples)


def _train_fold(folder: Path, states: int, settings: RecogniserSettings, fold: int) -> Network:
    def train() -> Network:
        from phonetk.recogniser.training import train_state_network

        inputs, targets = load_examples(folder, [other for other in range(settings.folds) if other != fold])
        return train_state_network(inputs, targets, states, settings, fold)

    return checkpoint(folder / f"network{fold}", Network, train)


def _held_out_errors(
    recogniser: HybridRecogniser,
    phones: PhoneSet,
    cepstra: int,
    settings: RecogniserSettings,
    backend: str,
    job: FoldedShard,
) -> np.ndarray:
    shard, folds = job

    def speech_of(utterance: Utterance) -> Speech:
        return Speech(
            conditioned(utterance.samples()), shard.speakers[utterance.speaker], utterance.features()[:, cepstra:]
        )

    counts = []
    for fold in sorted(set(folds.values())):
        blind, held_out = recogniser.without(fold), [u for u in shard.utterances if folds[u.id] == fold]
        tables = [blind.hear(speech_of(utterance), blind.labels).scores for utterance in held_out]
        counts.append(grid_errors(blind.search, tables, held_out, phones, settings.search, backend))
    return np.sum(counts, axis=0)


def for_wide_features(settings: RecogniserSettings) -> RecogniserSettings:
    """A pretrained front end's many columns fill memory fast, gain little from copies and are learnt quickly."""
    change = msgspec.structs.replace
    budget = settings.augmentation
    augmentation = change(budget, copies=-(-budget.copies // 6), max_minutes=budget.max_minutes / 12)
    return change(settings, augmentation=augmentation, net=change(settings.net, epochs=2.5 * settings.net.epochs))


def for_large_corpus(settings: RecogniserSettings) -> RecogniserSettings:
    """What keeps a network from memorising minutes of speech keeps it from learning hours."""
    change = msgspec.structs.replace
    return change(
        settings,
        augmentation=change(settings.augmentation, copies=min(settings.augmentation.copies, 3)),
        net=change(settings.net, dropout=settings.net.dropout / 5),
        dilations=[*settings.dilations, len(settings.dilations) + 1],
    )


def run(stage: Stage) -> None:
    """Writes exp/recogniser."""
    settings, jobs, out = stage.work.settings.recogniser, stage.jobs, stage.out / layout.RECOGNISER
    lang = Lang.of(stage.work.root)
    mono = load_record(lang.root / layout.MONO_MODEL, GmmHmm)
    cepstra, states = mono.projection.cepstra, mono.mixtures.state_count
    if mono.projection.columns > cepstra:
        settings = for_wide_features(settings)
    utterances = lang.with_alignments(lang.data("train"))
    if minutes_of(utterances) > _LARGE_CORPUS_MINUTES:
        settings = for_large_corpus(settings)
    folds = training_folds(lang, utterances, settings.folds)
    shards = subset(shards_with_spectra(utterances, jobs), lang.is_scored)
    by_speaker = {speaker: spectra for shard in shards for speaker, spectra in shard.speakers.items()}
    sums = np.array([spectra.sum(axis=0) for spectra in by_speaker.values()])
    prior_shape = (sums[:, :-1] / np.maximum(sums[:, -1:], 1e-6)).mean(axis=0)
    counts = jobs.sum(partial(_count, len(lang.labels), states, settings.folds), with_folds(shards, folds), "priors")
    chosen, copies = plan_copies(utterances_of(shards), settings.augmentation)
    sample = with_folds(subset(shards, lambda utterance: utterance.id in chosen), folds)
    list(
        jobs.map(
            partial(_write_examples, stage.scratch, copies, prior_shape, stage.work.settings.features),
            sample,
            "perturbed copies",
        )
    )
    networks = list(jobs.map(partial(_train_fold, stage.scratch, states, settings), range(settings.folds), "networks"))
    everything = counts.bigrams.sum(axis=0)
    # The floor keeps a state that was hardly seen from being favoured for its rarity.
    priors = counts.frames + 0.05 * counts.frames.mean()
    recogniser = HybridRecogniser(
        networks,
        [estimate_bigram(everything - fold_counts) for fold_counts in counts.bigrams],
        np.log(priors / priors.sum()).astype(np.float32),
        prior_shape,
        mono.search,
    )
    held_out = sample_ids(utterances_of(shards), _HELD_OUT_MINUTES)
    errors = partial(_held_out_errors, recogniser, lang.phones, cepstra, settings, PRODUCT_BACKEND)
    grid = jobs.sum(
        errors, with_folds(subset(shards, lambda utterance: utterance.id in held_out), folds), "bigram weight"
    )
    save_record(
        out / MODEL,
        replace(recogniser, search=tuned(recogniser.search, grid, settings.search, out / layout.TUNING)),
    )
