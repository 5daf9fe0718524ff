"""The level of the speech at each moment, so that neither a door slam nor a change of gain affects the rest.

Loudness and levels are natural logs of energy, one for each 10 ms frame.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d, uniform_filter1d

_SYLLABLE_FRAMES = 41
_BACKGROUND_FRAMES = 301
_ACTIVE_RANGE = 3.0  # over the background: 13 dB
_MEDIAN_FRAMES, _MEAN_FRAMES = 501, 801  # of sound; pauses are stepped over
_STEADY_RANGE = 1.0
_NOISE_UNDER_SPEECH = 10.5
TOO_LOUD = 4.0  # over the usual peaks of speech: 17 dB


def _inner(values: np.ndarray, size: int) -> np.ndarray:
    """Near either end, the value of the last window that fits."""
    return values[np.clip(np.arange(len(values)), size // 2, len(values) - 1 - size // 2)]


def _running_median(values: np.ndarray, size: int) -> np.ndarray:
    if len(values) <= size:
        return np.full(len(values), np.median(values))
    return _inner(median_filter(values, size), size)


def _running_mean(values: np.ndarray, size: int) -> np.ndarray:
    if len(values) <= size:
        return np.full(len(values), values.mean())
    return _inner(uniform_filter1d(values, size), size)


def speech_level(loudness: np.ndarray) -> np.ndarray:
    """The mean loudness of the nearest few seconds of speech, weighted by amplitude so that pauses do not count."""
    loudness = loudness.astype(np.float64)
    peaks = maximum_filter1d(loudness, _SYLLABLE_FRAMES)
    sounding = np.flatnonzero(peaks - minimum_filter1d(loudness, _BACKGROUND_FRAMES) > _ACTIVE_RANGE)
    if not len(sounding):
        level = np.average(loudness, weights=np.exp((loudness - loudness.max()) / 2))
        steady = level - np.percentile(loudness, 1) < _STEADY_RANGE  # noise or nothing: speech would be far louder
        return np.full(len(loudness), level + steady * _NOISE_UNDER_SPEECH)
    # A median follows a step in the gain at once, and ignores a short loud noise.
    usual_peak = _running_median(peaks[sounding], _MEDIAN_FRAMES)
    relative = loudness[sounding] - usual_peak
    weights = np.exp(np.minimum(relative, TOO_LOUD) / 2) * np.where(peaks[sounding] - usual_peak > TOO_LOUD, 1e-6, 1)
    level = usual_peak + _running_mean(weights * relative, _MEAN_FRAMES) / _running_mean(weights, _MEAN_FRAMES)
    return np.interp(np.arange(len(loudness)), sounding, level)
