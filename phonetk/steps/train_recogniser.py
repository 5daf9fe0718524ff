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
from phonetk.io.records import load_record, save_record
from phonetk.model.package import MODEL
from phonetk.nets.network import Network
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.recogniser.filterbank import Filterbank
from phonetk.recogniser.hybrid import PRODUCT_BACKEND, Recogniser
from phonetk.recogniser.speaker import spectrum_for
from phonetk.settings import FeatureSettings, RecogniserSettings
from phonetk.steps.examples import has_examples, load_examples, save_examples
from phonetk.steps.gmm_training import bigram_counts
from phonetk.steps.jobs import Shard, subset
from phonetk.steps.lang import Lang
from phonetk.steps.perturbation import perturbed, plan_copies
from phonetk.steps.sampling import (
    assign_folds,
    minutes_of,
    sample_ids,
    shards_with_spectra,
    utterances_of,
)
from phonetk.steps.stage import Stage, checkpoint
from phonetk.steps.tuning import grid_errors, tuned

_SPEED_RANGE = 0.13
_HELD_OUT_MINUTES = 10
_LARGE_CORPUS_MINUTES = 45

# A shard, and the fold of each of its utterances.
FoldedShard = tuple[Shard, dict[str, int]]


def with_folds(shards: list[Shard], folds: dict[str, int]) -> list[FoldedShard]:
    return [(shard, {utterance.id: folds[utterance.id] for utterance in shard.utterances}) for shard in shards]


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

        inputs, targets = load_examples(folder, set(range(settings.folds)) - {fold})
        return train_state_network(inputs, targets, states, settings, fold)

    return checkpoint(folder / f"network{fold}", Network, train)


def _held_out_errors(
    recogniser: Recogniser,
    phones: PhoneSet,
    cepstra: int,
    settings: RecogniserSettings,
    backend: str,
    job: FoldedShard,
) -> np.ndarray:
    shard, folds = job

    def inputs(utterance: Utterance) -> np.ndarray:
        bank, embedding = Filterbank.of(conditioned(utterance.samples())), utterance.features()[:, cepstra:]
        return bank.inputs(
            spectrum_for(bank.spectrum_sum, shard.speakers[utterance.speaker]), recogniser.prior_shape, embedding
        )

    counts = []
    for fold in sorted(set(folds.values())):
        blind, own = recogniser.without(fold), [u for u in shard.utterances if folds[u.id] == fold]
        tables = [blind.state_scores(inputs(utterance)) for utterance in own]
        counts.append(grid_errors(blind.search, tables, own, phones, settings.search, backend))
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


def training_folds(lang: Lang, utterances: list[Utterance], count: int) -> dict[str, int]:
    """Every fold has utterances that count in phone training; the others join their speaker's fold."""
    scored = list(filter(lang.is_scored, utterances))
    folds = assign_folds(scored, count)
    by_speaker = {utterance.speaker: folds[utterance.id] for utterance in scored}
    return {utterance.id: folds.get(utterance.id, by_speaker.get(utterance.speaker, 0)) for utterance in utterances}


def train_recogniser(stage: Stage) -> None:
    settings, jobs, out = stage.work.settings.recogniser, stage.jobs, stage.out / "exp/recogniser"
    lang = Lang.of(stage.work.root)
    mono = load_record(lang.root / "exp/mono" / MODEL, GmmHmm)
    cepstra, states = mono.projection.cepstra, mono.mixtures.state_count
    if mono.projection.columns > cepstra:
        settings = for_wide_features(settings)
    utterances = lang.with_alignments(lang.data("train"))
    if minutes_of(utterances) > _LARGE_CORPUS_MINUTES:
        settings = for_large_corpus(settings)
    folds = training_folds(lang, utterances, settings.folds)
    shards = subset(shards_with_spectra(utterances, jobs), lang.is_scored)
    voices = np.array(
        list({speaker: voice.sum(axis=0) for shard in shards for speaker, voice in shard.speakers.items()}.values())
    )
    prior_shape = (voices[:, :-1] / np.maximum(voices[:, -1:], 1e-6)).mean(axis=0)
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
    recogniser = Recogniser(
        networks,
        [estimate_bigram(everything - own) for own in counts.bigrams],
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
        replace(recogniser, search=tuned(recogniser.search, grid, settings.search, out / "tuning.tsv")),
    )
