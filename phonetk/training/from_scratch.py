"""A GmmHmm trained from nothing, with LDA if its front end needs it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from phonetk.features.transforms import Projection, estimate_lda, lda_stats
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.hmm.graphs import STATES_PER_PHONE
from phonetk.jobs.checkpoints import checkpoint
from phonetk.jobs.pool import Jobs
from phonetk.jobs.shards import Shard
from phonetk.settings import HmmSettings, MixtureSettings
from phonetk.training.gmm_passes import Trained, Trainer, normalised


def _lda_stats(projection: Projection, states: int, shard: Shard) -> np.ndarray:
    pairs = zip(normalised(shard, projection.columns), shard.utterances, strict=True)
    return sum((lda_stats(projection.joined(features), u.states(), states) for features, u in pairs), np.zeros(()))


def mixture_settings(projection: Projection, settings: HmmSettings) -> MixtureSettings:
    """Features that went through LDA get fewer Gaussians."""
    if projection.columns == projection.cepstra:
        return settings.mixtures
    return msgspec.structs.replace(settings.mixtures, max_gaussians=settings.lda.max_gaussians)


def train_afresh(
    like: GmmHmm, shards: Sequence[Shard], settings: HmmSettings, backend: str, folder: Path, jobs: Jobs
) -> Trained:
    """A model with `like`'s phones and front end, trained from nothing, starting from the shards' alignments."""
    labels, projection = like.search.labels, like.projection
    if projection.columns > projection.cepstra:
        spliced = replace(projection, reach=settings.lda.splice, lda=None)

        def estimate() -> Projection:
            stats = jobs.sum(partial(_lda_stats, spliced, STATES_PER_PHONE * len(labels)), shards, "LDA")
            return replace(spliced, lda=estimate_lda(stats, settings.lda.dimensions))

        projection = checkpoint(folder / "lda", Projection, estimate)
    trainer = Trainer(backend, mixture_settings(projection, settings), settings.from_labels)
    return trainer.train(GmmHmm.flat(like.phones, labels, projection, settings.search.beam), shards, folder, jobs)
