"""Parts of a training set: speaker statistics, folds and samples of bounded size."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from phonetk.io.data_dir import Utterance
from phonetk.jobs.pool import Jobs
from phonetk.jobs.shards import Shard, make_shards
from phonetk.workdir.lang import Lang

_ENOUGH_GMM_SHARDS = 8  # each has statistics as large as the model, and is one batch for pomegranate


def _by_speaker(measure: Callable[[Utterance], np.ndarray], shard: Shard) -> dict[str, np.ndarray]:
    totals: dict[str, np.ndarray] = {}
    for utterance in shard.utterances:
        totals[utterance.speaker] = totals.get(utterance.speaker, 0) + measure(utterance)
    return totals


def speaker_shards(
    utterances: Sequence[Utterance], measure: Callable[[Utterance], np.ndarray], jobs: Jobs
) -> list[Shard]:
    """Shards that carry each speaker's sum of `measure` over all of `utterances`."""
    shards = make_shards(utterances, _ENOUGH_GMM_SHARDS)
    totals: dict[str, np.ndarray] = {}
    for part in jobs.map(partial(_by_speaker, measure), shards, "speaker statistics"):
        for speaker, stats in part.items():
            totals[speaker] = totals.get(speaker, 0) + stats
    return [replace(shard, speakers={u.speaker: totals[u.speaker] for u in shard.utterances}) for shard in shards]


def utterances_of(shards: Sequence[Shard]) -> list[Utterance]:
    """In order."""
    return [utterance for shard in shards for utterance in shard.utterances]


def assign_folds(utterances: Sequence[Utterance], count: int) -> dict[str, int]:
    """By speaker if there are enough of them, and by utterance if not."""
    speakers = {speaker: place for place, speaker in enumerate(sorted({u.speaker for u in utterances}))}
    by_speaker = len(speakers) >= count
    return {u.id: (speakers[u.speaker] if by_speaker else place) % count for place, u in enumerate(utterances)}


def minutes_of(utterances: Sequence[Utterance]) -> float:
    """In all."""
    return sum(utterance.duration for utterance in utterances) / 60


def sample_ids(utterances: Sequence[Utterance], minutes: float) -> set[str]:
    """All utterances, or a seeded sample of about this length."""
    count = max(round(len(utterances) * minutes / minutes_of(utterances)), 32)
    return {utterances[place].id for place in np.random.default_rng(0).permutation(len(utterances))[:count]}


class FoldedShard(NamedTuple):
    """A shard, and the fold of each of its utterances."""

    shard: Shard
    folds: dict[str, int]


def with_folds(shards: Sequence[Shard], folds: dict[str, int]) -> list[FoldedShard]:
    """Each shard with its own part of `folds`, which is all that its job needs."""
    return [
        FoldedShard(shard, {utterance.id: folds[utterance.id] for utterance in shard.utterances}) for shard in shards
    ]


def training_folds(lang: Lang, utterances: list[Utterance], count: int) -> dict[str, int]:
    """Every fold has utterances that count in phone training; the others join their speaker's fold."""
    scored = list(filter(lang.is_scored, utterances))
    folds = assign_folds(scored, count)
    by_speaker = {utterance.speaker: folds[utterance.id] for utterance in scored}
    return {utterance.id: folds.get(utterance.id, by_speaker.get(utterance.speaker, 0)) for utterance in utterances}
