"""Takes out what is no part of speech and would pass for voicing: a DC offset, rumble and mains hum.

A high-pass filter takes the first two. It is causal, because one without delay would ring before each burst, and
that looks like a voice bar. Hum is fitted at 1 kHz and subtracted.
"""

from functools import cache

import numpy as np
import soxr
from numba import njit

from phonetk.segments import SAMPLE_RATE

_LOW_RATE = 1000
_CUTOFF_HZ = 70
_BUTTERWORTH_DAMPINGS = 2 * np.cos(np.pi * np.array([1, 3]) / 8)  # of fourth order
_MAINS_HZ = (50, 60, 100, 120, 150, 180, 200, 240, 250, 300, 350, 360, 420)
_WEIGHT_MS = 20
_FIT_STEP_MS = 500  # holds whole cycles of every line
_FIT_REACH_STEPS = 2
_SHORTEST_BUZZ_MS = 900  # in less, a level voice bar could pass for a harmonic, so only 50 and 60 Hz are taken
_SIGNIFICANT = 12.0  # a line's power over what chance would give it
_RUN_IN = SAMPLE_RATE // 8


@njit(cache=True)
def _high_passed(samples: np.ndarray, dampings: np.ndarray) -> np.ndarray:
    """Through one second-order section for each damping, starting at rest on the first sample."""
    tangent = np.tan(np.pi * _CUTOFF_HZ / SAMPLE_RATE)
    gains = 1 / (1 + dampings * tangent + tangent**2)
    feedback1, feedback2 = 2 * (tangent**2 - 1) * gains, (1 - dampings * tangent + tangent**2) * gains
    state1, state2 = np.zeros(len(dampings)), np.zeros(len(dampings))
    result = np.empty(len(samples), np.float32)
    for n in range(len(samples)):
        # The tiny alternating term keeps digital silence from decaying into slow denormal numbers.
        value = np.float64(samples[n]) - samples[0] + (1e-15 if n % 2 else -1e-15)
        for section in range(len(dampings)):
            fed = gains[section] * value
            value = fed + state1[section]
            state1[section] = state2[section] - 2 * fed - feedback1[section] * value
            state2[section] = fed - feedback2[section] * value
        result[n] = value
    return result


@cache
def _mains_waves() -> np.ndarray:
    """Shape (_FIT_STEP_MS, 2 * lines): the cosines, then the sines."""
    phases = 2 * np.pi * np.outer(np.arange(_FIT_STEP_MS) / _LOW_RATE, _MAINS_HZ)
    return np.hstack([np.cos(phases), np.sin(phases)])


def _summed_nearby(by_step: np.ndarray) -> np.ndarray:
    total = by_step.copy()
    for shift in range(1, _FIT_REACH_STEPS + 1):
        total[shift:] += by_step[:-shift]
        total[:-shift] += by_step[shift:]
    return total


@cache
def _wave_products() -> np.ndarray:
    """Of each pair of `_mains_waves`, summed over each _WEIGHT_MS."""
    pieces = _mains_waves().reshape(-1, _WEIGHT_MS, 2 * len(_MAINS_HZ))
    return np.einsum("pti,ptj->pij", pieces, pieces).reshape(len(pieces), -1)


def _fitted_hum(steps: np.ndarray, weights: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The steady lines in `steps` (steps, ms), by least squares with one weight for each _WEIGHT_MS."""
    waves, lines = _mains_waves(), len(_MAINS_HZ)
    gram = _summed_nearby(weights @ _wave_products()).reshape(-1, 2 * lines, 2 * lines)
    ridge = 1e-3 * gram[:, :1, :1] + 1e-9
    covariance = np.linalg.inv(gram + ridge * np.eye(2 * lines))
    correlation = _summed_nearby((steps * np.repeat(weights, _WEIGHT_MS, axis=1)) @ waves)
    amplitudes = np.einsum("sij,sj->si", covariance, correlation)

    power = (amplitudes**2).reshape(-1, 2, lines).sum(axis=1)
    chance = np.einsum("sii->si", covariance).reshape(-1, 2, lines).sum(axis=1)
    amplitudes *= np.tile(allowed * power**2 / (power**2 + (_SIGNIFICANT * chance) ** 2), 2)

    # Each step's fit fades into its neighbours'.
    from_middle = (np.arange(_FIT_STEP_MS) + 0.5) / _FIT_STEP_MS - 0.5
    fits = amplitudes[[0, *range(len(steps)), -1]] @ waves.T
    return (
        fits[:-2] * np.maximum(-from_middle, 0)
        + fits[1:-1] * (1 - abs(from_middle))
        + fits[2:] * np.maximum(from_middle, 0)
    )


def _hum(low: np.ndarray) -> np.ndarray:
    """Hum shows where all else is quiet, so each moment counts by the inverse of what the fit leaves there."""
    allowed = (np.array(_MAINS_HZ) < _CUTOFF_HZ) | (len(low) >= _SHORTEST_BUZZ_MS)
    steps = np.pad(low, (0, -len(low) % _FIT_STEP_MS)).reshape(-1, _FIT_STEP_MS)
    hum = np.zeros_like(steps)
    for _ in range(3):
        left = ((steps - hum) ** 2).reshape(-1, _WEIGHT_MS).mean(axis=1)
        weights = 1 / (np.convolve(left, [0.25, 0.5, 0.25], "same") + 1e-13)
        weights[len(low) // _WEIGHT_MS :] = 0
        hum = _fitted_hum(steps, weights.reshape(len(steps), -1), allowed)
    return hum.ravel()[: len(low)]


def conditioned(samples: np.ndarray) -> np.ndarray:
    """16 kHz float32 samples without their offset, rumble and hum. Each depends on those within 5 s of it."""
    if len(samples) < 2:
        return np.zeros_like(samples)
    # The filter settles on a mirror image of the start.
    passed = _high_passed(np.pad(samples, (_RUN_IN, 0), "reflect"), _BUTTERWORTH_DAMPINGS)[_RUN_IN:]
    low = soxr.resample(np.pad(passed, (0, SAMPLE_RATE // _LOW_RATE)), SAMPLE_RATE, _LOW_RATE, "MQ")
    hum = _hum(low.astype(np.float64)).astype(np.float32)
    passed -= soxr.resample(hum, _LOW_RATE, SAMPLE_RATE, "MQ")[: len(passed)]
    return passed
