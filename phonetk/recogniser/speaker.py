"""A speaker's mean spectrum, kept apart for recordings that came through another channel, such as a telephone.

A spectrum here is a `Filterbank.spectrum_sum`. A speaker has a row of that kind for each channel.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonetk.features.conditioning import conditioned
from phonetk.recogniser.filterbank import Filterbank

_SMOOTHED_BANDS = 6
# In natural-log units: how far one speaker's recordings differ on one channel, and how much further a single word.
_USUAL_DIFFERENCE, _ONE_WORD_DIFFERENCE = 2.2, 2.5
_ONE_WORD_FRAMES = 40


def spectrum_of(samples: np.ndarray) -> np.ndarray:
    """Of 16 kHz samples as they were read."""
    return Filterbank.of(conditioned(samples)).spectrum_sum


def _means(spectra: np.ndarray) -> np.ndarray:
    means = spectra[..., :-1] / np.maximum(spectra[..., -1:], 1e-6)
    return sliding_window_view(means, _SMOOTHED_BANDS, axis=-1).mean(axis=-1)


def _strangeness(means: np.ndarray, other_mean: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Over 1 where what was said cannot explain the difference. `frames` is the length of the shorter."""
    allowed = _USUAL_DIFFERENCE + _ONE_WORD_DIFFERENCE * np.minimum(_ONE_WORD_FRAMES / np.maximum(frames, 1), 1)
    return np.abs(means - other_mean).max(axis=-1) / allowed


def pooled_spectra(spectra: np.ndarray) -> np.ndarray:
    """From a row for each recording to a row for each channel."""
    channels = []
    while len(spectra):
        means = _means(spectra)
        typical = np.abs(means - np.median(means, axis=0)).sum(axis=1).argmin()
        alike = _strangeness(means, means[typical], np.minimum(spectra[:, -1], spectra[typical, -1])) <= 1
        channels.append(spectra[alike].sum(axis=0))
        spectra = spectra[~alike]
    return np.array(channels)


def spectrum_for(recording: np.ndarray, speaker: np.ndarray | None) -> np.ndarray:
    """The speaker's commonest channel that is like this recording's spectrum; failing that, the recording's own."""
    if speaker is None:
        return recording
    strangeness = _strangeness(_means(speaker), _means(recording), np.minimum(speaker[:, -1], recording[-1]))
    # A channel that this recording has almost to itself is its own.
    best = int(strangeness.argmin()) if strangeness.min() < 0.1 else int((strangeness <= 1).argmax())
    return speaker[best] if strangeness[best] <= 1 else recording
