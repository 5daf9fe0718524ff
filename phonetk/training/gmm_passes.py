"""Viterbi training of a GmmHmm as map-reduce over shards, with a checkpoint after every pass."""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.features.transforms import apply_cmvn, cmvn_stats
from phonetk.hmm.backends import Scorer, load_backend
from phonetk.hmm.estimation import Statistics
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.hmm.graphs import PhoneGraph, count_bigrams, phone_chain
from phonetk.hmm.paths import token_bounds, token_phones, windows_around
from phonetk.hmm.search import states_of
from phonetk.io.data_dir import Utterance
from phonetk.io.files import atomic
from phonetk.io.records import load_record, save_record
from phonetk.io.tables import write_ark
from phonetk.jobs.pool import Jobs
from phonetk.jobs.shards import Shard
from phonetk.settings import MixtureSettings, Schedule
from phonetk.workdir.lang import Lang

Locations = dict[str, str]
_FEATURES = "features"
log = logging.getLogger(__name__)


def feature_stats(utterance: Utterance) -> np.ndarray:
    """`cmvn_stats` of an utterance."""
    return cmvn_stats(utterance.features())


def normalised(shard: Shard, columns: int) -> Iterator[np.ndarray]:
    """Each utterance's features less its speaker's mean, shape (frames, columns)."""
    for utterance in shard.utterances:
        features = utterance.features()
        if len(features) and features.shape[1:] != (columns,):
            raise PhonetkError(
                f"{utterance.feats}: features of shape {features.shape}, but the model takes {columns} columns"
            )
        yield (
            apply_cmvn(features, shard.speakers[utterance.speaker])
            if len(features)
            else np.zeros((0, columns), np.float32)
        )


def projected(model: GmmHmm, shard: Shard) -> list[np.ndarray]:
    """Each utterance's features as the model's Gaussians see them."""
    return [model.projection(features) for features in normalised(shard, model.projection.columns)]


def save_alignments(folder: Path, shard: Shard, states: Sequence[np.ndarray]) -> Locations:
    """Writes each utterance's states to the shard's ark, and says where they are."""
    path = folder / f"{shard.number}.ark"
    entries = ((u.id, path.astype(np.float32)) for u, path in zip(shard.utterances, states, strict=True))
    return {key: f"{path}:{offset}" for key, offset in write_ark(path, entries).items()}


def aligned(shards: Sequence[Shard], locations: Locations) -> list[Shard]:
    """The shards, pointing at these alignments."""
    return [replace(s, utterances=[replace(u, alignment=locations[u.id]) for u in s.utterances]) for s in shards]


def _realigned(make: Callable[[Shard], list[np.ndarray]], folder: Path, shard: Shard) -> Locations:
    return save_alignments(folder, shard, make(shard))


def align_with(
    make: Callable[[Shard], list[np.ndarray]], shards: Sequence[Shard], folder: Path, jobs: Jobs
) -> list[Shard]:
    """Shards whose alignments are the states that `make` gives."""
    parts = jobs.map(partial(_realigned, make, folder), shards, "first alignments")
    return aligned(shards, {key: location for part in parts for key, location in part.items()})


def bigram_counts(phones: int, shard: Shard) -> np.ndarray:
    """`count_bigrams` summed over a shard's alignments."""
    return np.sum([count_bigrams(token_phones(utterance.states()), phones) for utterance in shard.utterances], axis=0)


class Trained(NamedTuple):
    """A model, and the shards with the alignments that it last made."""

    model: GmmHmm
    shards: list[Shard]


@dataclass(frozen=True)
class _Progress:
    passes: int
    alignments: Locations


@dataclass(frozen=True)
class _Expectation:
    """A pass's statistics, and where its new alignments are if it realigned."""

    statistics: Statistics
    moved: Locations

    def __add__(self, other: "_Expectation") -> "_Expectation":
        return _Expectation(self.statistics + other.statistics, self.moved | other.moved)


@lru_cache(maxsize=1)
def _load_version(path: Path, version: int) -> GmmHmm:
    return load_record(path, GmmHmm)


def shared_model(path: Path) -> GmmHmm:
    """The model in a file, read and prepared once for all the shards that a process works on."""
    return _load_version(path, path.stat().st_mtime_ns)


def _projected_once(path: Path, model: GmmHmm, shard: Shard) -> np.ndarray:
    """All the shard's frames, kept in a file for the later passes."""
    if not path.exists():
        with atomic(path) as temporary, temporary.open("wb") as file:
            np.save(file, np.concatenate(projected(model, shard)))
    return np.asarray(np.load(path, mmap_mode="c"))


@dataclass(frozen=True)
class Trainer:
    """`lang` gives the transcripts for unconstrained realignment. Without it, phone sequences stay as aligned."""

    backend: str
    mixtures: MixtureSettings
    schedule: Schedule
    lang: Lang | None = None

    def _realign(
        self, model: GmmHmm, shard: Shard, features: list[np.ndarray], previous: list[np.ndarray], number: int
    ) -> list[np.ndarray]:
        speller = self.lang and self.lang.speller
        graphs: list[PhoneGraph] = [phone_chain(token_phones(states)) for states in previous]
        scorers: list[Scorer] = list(map(model.scorer, features))
        windows = None
        if speller and speller.lexicon is not None:
            pairs = zip(shard.utterances, graphs, strict=True)
            graphs = [chain if u.labels else speller.graph((u.text or "").split()) for u, chain in pairs]
        elif number > self.schedule.free_until:
            windows = [windows_around(token_bounds(states), self.schedule.slack_frames) for states in previous]
            scorers = list(map(model.windowed_scorer, features, graphs, windows))
        paths = model.search.align(graphs, scorers, load_backend(self.backend), windows)
        states = []
        for utterance, graph, nodes in zip(shard.utterances, graphs, paths, strict=True):
            if nodes is None:
                raise PhonetkError(f"{utterance.id}: cannot be aligned to its transcript")
            states.append(states_of(graph, nodes))
        return states

    def _expect(self, folder: Path, number: int, shard: Shard) -> _Expectation:
        model = shared_model(folder / f"model{number - 1}")
        features = _projected_once(folder / _FEATURES / f"{shard.number}.npy", model, shard)
        states = [utterance.states() for utterance in shard.utterances]
        locations = {}
        if number in self.schedule.realign_at:
            by_utterance = np.split(features, np.cumsum(list(map(len, states)))[:-1])
            states = self._realign(model, shard, by_utterance, states, number)
            locations = save_alignments(folder / f"ali{number}", shard, states)
        statistics = Statistics.collect(model.mixtures, features, np.concatenate(states))
        return _Expectation(statistics, locations)

    def train(self, model: GmmHmm, shards: Sequence[Shard], folder: Path, jobs: Jobs) -> Trained:
        """Starts from the shards' alignments, and returns them as last realigned."""
        if (folder / "progress").exists():
            progress = load_record(folder / "progress", _Progress)
            model = load_record(folder / f"model{progress.passes}", GmmHmm)
            log.info("%s: resuming after pass %d", folder.name, progress.passes)
        else:
            progress = _Progress(0, {})
            save_record(folder / "model0", model)
        alignments = progress.alignments
        shards = aligned(shards, alignments) if alignments else shards
        for number in range(progress.passes + 1, self.schedule.passes + 1):
            expected = jobs.sum(partial(self._expect, folder, number), shards, f"{folder.name}, pass {number}")
            total, moved = expected.statistics, expected.moved
            model = model.updated(total, self.mixtures, self.schedule, number)
            if moved:
                alignments, shards = moved, aligned(shards, moved)
            save_record(folder / f"model{number}", model)
            save_record(folder / "progress", _Progress(number, alignments))
            (folder / f"model{number - 1}").unlink()
            for old in folder.glob("ali*") if moved else ():
                if old.name != f"ali{number}":
                    shutil.rmtree(old)
            likelihood = total.log_likelihood / total.moments[:, -1].sum()
            log.info("%.3f log likelihood a frame; now %d Gaussians", likelihood, len(model.mixtures.weights))
        shutil.rmtree(folder / _FEATURES, ignore_errors=True)
        return Trained(model, list(shards))
