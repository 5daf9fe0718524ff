"""Training examples for the heads: utterances alone or in a row, at other speeds and in other conditions."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from phonetk.events.landmarks.spectra import STEP, landmark_spectra
from phonetk.features.augment import Condition
from phonetk.features.conditioning import conditioned
from phonetk.features.degrading import degraded
from phonetk.phonetics.alphabets import PAUSE
from phonetk.recogniser.any_language.recogniser import Inputs
from phonetk.recogniser.interface import BOUNDARY_ORIGIN, BOUNDARY_STEPS
from phonetk.segments import FRAME_ORIGIN, FRAME_SHIFT, SAMPLE_RATE, Segment

_SPEED_RANGE = 0.14
_DEGRADED_SHARE, _JOINED_SHARE, _TRIMMED_SHARE = 0.55, 0.1, 0.25
_LONGEST_SECONDS = 12
_BOUNDARY_SPREAD = 0.004


class Labelled(NamedTuple):
    """An utterance with phones in IPA; gaps are pauses. Its times are `exact` if people placed or checked them."""

    samples: np.ndarray
    phones: list[Segment]
    language: str
    speaker: str
    exact: bool = True

    @property
    def duration(self) -> float:
        """Seconds."""
        return len(self.samples) / SAMPLE_RATE


@dataclass(frozen=True)
class Examples:
    """Utterances end to end, as float16 `Inputs`. For each frame: its `state`, twice its phone's number plus its half;
    its `language`'s number; and `boundary` (frames, BOUNDARY_STEPS), from 0 to 1 or NaN where the times are rough.
    """

    encoded: np.ndarray
    fine: np.ndarray
    state: np.ndarray
    language: np.ndarray
    boundary: np.ndarray

    @staticmethod
    def joined(parts: Sequence["Examples"]) -> "Examples":
        """One after another."""
        return Examples(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Examples)))


def in_a_row(utterances: Sequence[Labelled]) -> Labelled:
    """Utterances of one language as one."""
    starts = np.cumsum([0, *(utterance.duration for utterance in utterances)])
    phones = [
        phone.shifted(start) for utterance, start in zip(utterances, starts, strict=False) for phone in utterance.phones
    ]
    return utterances[0]._replace(
        samples=np.concatenate([utterance.samples for utterance in utterances]), phones=phones
    )


def _trimmed(utterance: Labelled, rng: np.random.Generator) -> Labelled:
    """Cut close around a word, or around a few phones of a sentence."""
    first = int(rng.integers(max(len(utterance.phones) - 12, 1)))
    phones = utterance.phones[first : first + 12]
    start, end = max(phones[0].start - rng.uniform(0, 0.06), 0), phones[-1].end + rng.uniform(0, 0.06)
    samples = utterance.samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
    return utterance._replace(samples=samples, phones=[phone.shifted(-start) for phone in utterance.phones])


def _example(utterance: Labelled, numbers: dict[str, int], language: int, rng: np.random.Generator) -> Examples:
    speed = round(float(np.exp(rng.uniform(-_SPEED_RANGE, _SPEED_RANGE))), 2)
    samples = Condition(speed).apply(utterance.samples, rng)
    heard = conditioned(degraded(samples, rng) if rng.random() < _DEGRADED_SHARE else samples)
    inputs = Inputs.of(heard, landmark_spectra(heard))
    frames = len(inputs.fine)
    centres, state = (
        FRAME_ORIGIN + FRAME_SHIFT * (np.arange(frames) + 0.5),
        np.full(frames, 2 * numbers[PAUSE], np.int16),
    )
    for phone in utterance.phones:
        first, middle, last = np.searchsorted(centres, np.linspace(phone.start, phone.end, 3) / speed)
        state[first:middle], state[middle:last] = 2 * numbers[phone.label], 2 * numbers[phone.label] + 1
    edges = np.array([time for phone in utterance.phones for time in (phone.start, phone.end)]) / speed
    apart = np.abs(BOUNDARY_ORIGIN + STEP * np.arange(frames * BOUNDARY_STEPS)[:, None] - edges).min(axis=1)
    boundary = np.exp(-0.5 * (apart / _BOUNDARY_SPREAD) ** 2) if utterance.exact else np.full(len(apart), np.nan)
    return Examples(
        inputs.encoded.astype(np.float16),
        inputs.fine.astype(np.float16),
        state,
        np.full(frames, language, np.int16),
        boundary.reshape(frames, BOUNDARY_STEPS).astype(np.float16),
    )


def make_examples(utterances: Sequence[Labelled], phones: Sequence[str], language: int, minutes: float) -> Examples:
    """About so many minutes from one speaker's or language's utterances. `phones` numbers every label."""
    rng = np.random.default_rng([language, len(utterances), len(utterances[0].samples)])
    numbers, parts, seconds = {label: number for number, label in enumerate(phones)}, [], 0.0
    while seconds < 60 * minutes:
        drawn = [utterances[place] for place in rng.integers(len(utterances), size=_LONGEST_SECONDS)]
        kind = rng.random()
        if kind < _JOINED_SHARE:
            fitting = np.cumsum([utterance.duration for utterance in drawn]) < rng.uniform(4, _LONGEST_SECONDS)
            utterance = in_a_row(drawn[: max(fitting.sum(), 1)])
        else:
            utterance = _trimmed(drawn[0], rng) if kind < _JOINED_SHARE + _TRIMMED_SHARE else drawn[0]
        if utterance.duration > 0.15:
            parts.append(_example(utterance, numbers, language, rng))
            seconds += utterance.duration
    return Examples.joined(parts)
