"""Perturbed copies of training speech, as the recogniser would hear them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from phonetk.features.augment import Condition
from phonetk.features.conditioning import conditioned
from phonetk.features.front_end import load_front_end
from phonetk.io.data_dir import Utterance
from phonetk.jobs.shards import Shard
from phonetk.recogniser.filterbank import BANDS, Filterbank
from phonetk.segments import FRAME_ORIGIN, FRAME_SHIFT, SAMPLE_RATE
from phonetk.settings import AugmentationSettings, FeatureSettings
from phonetk.training.sampling import minutes_of, sample_ids

_UTTERANCES_PER_CONDITION = 3
_FEWEST_COPIES = 2
_CLIP_PHONES = 2, 9


def plan_copies(utterances: Sequence[Utterance], settings: AugmentationSettings) -> tuple[set[str], int]:
    """Which utterances to use and how many copies of each, within the budget of minutes."""
    copies = min(settings.copies, max(_FEWEST_COPIES, int(settings.max_minutes / minutes_of(utterances))))
    return sample_ids(utterances, settings.max_minutes / copies), copies


@dataclass(frozen=True)
class Copy:
    """Copy 0 is the original. `frames` holds the original's frame at each of this copy's."""

    utterance: Utterance
    number: int
    speed: float
    samples: np.ndarray
    frames: np.ndarray
    inputs: np.ndarray


def _sessions(shard: Shard) -> Iterator[list[Utterance]]:
    for _, by_speaker in groupby(shard.utterances, lambda utterance: utterance.speaker):
        spoken = list(by_speaker)
        for first in range(0, len(spoken), _UTTERANCES_PER_CONDITION):
            yield spoken[first : first + _UTTERANCES_PER_CONDITION]


def _original_frames(frames: int, speed: float, original_frames: int) -> np.ndarray:
    centres = (FRAME_ORIGIN + FRAME_SHIFT * (np.arange(frames) + 0.5)) * speed
    return np.clip((centres - FRAME_ORIGIN) // FRAME_SHIFT, 0, original_frames - 1).astype(int)


def perturbed(
    shard: Shard, copies: int, speed_range: float, prior_shape: np.ndarray, features: FeatureSettings
) -> Iterator[Copy]:
    """A few utterances at a time share a condition and are normalised together, like a short session."""
    front_end, rng = load_front_end(features), np.random.default_rng([shard.number, copies])
    for session in _sessions(shard):
        originals = [utterance.samples() for utterance in session]
        embeddings = [utterance.features()[:, front_end.cepstra :] for utterance in session]
        for number in range(copies):
            condition = Condition.draw(rng, speed_range) if number else Condition()
            versions = [condition.apply(samples, rng) for samples in originals]
            heard = list(map(conditioned, versions))
            banks = list(map(Filterbank.of, heard))
            spectrum_sum = np.sum([bank.spectrum_sum for bank in banks], axis=0)
            for place, utterance in enumerate(session):
                frames = _original_frames(len(banks[place].energies), condition.speed, len(embeddings[place]))
                embedding = embeddings[place][frames]
                if number and embedding.shape[1]:
                    embedding = front_end.extract(versions[place])[:, front_end.cepstra :]
                inputs = banks[place].inputs(spectrum_sum, prior_shape, embedding)
                yield Copy(utterance, number, condition.speed, heard[place], frames, inputs)


def clips(copy: Copy, prior_shape: np.ndarray) -> Iterator[tuple[float, Copy]]:
    """A copy cut at phone boundaries into pieces as short as words, each normalised alone; with their start times."""
    starts = np.array([phone.start for phone in copy.utterance.phones()]) / copy.speed
    cuts = np.cumsum(np.random.default_rng([len(copy.samples), copy.number]).integers(*_CLIP_PHONES, len(starts)))
    for start, end in pairwise(starts[cuts[cuts < len(starts)]]):
        samples = copy.samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        bank = Filterbank.of(samples)
        rows = np.minimum(int(start / FRAME_SHIFT) + np.arange(len(bank.energies)), len(copy.frames) - 1)
        inputs = bank.inputs(bank.spectrum_sum, prior_shape, copy.inputs[rows, BANDS:])
        yield start, replace(copy, samples=samples, frames=copy.frames[rows], inputs=inputs)
