"""The recogniser's filterbank, relative to the level of the speech nearby."""

from dataclasses import dataclass

import numpy as np

from phonetk.features.level import TOO_LOUD, speech_level
from phonetk.features.mfcc import log_mel
from phonetk.nets.network import sigmoid

BANDS = 40
# In natural-log units of energy, relative to the level.
_SPEECH_RANGE = 6.0
_FLOOR = 15.0
_PRIOR_FRAMES = 100


@dataclass(frozen=True)
class Filterbank:
    """Log mel energies (frames, BANDS) relative to the level, and how speech-like each frame is, from 0 to 1."""

    energies: np.ndarray
    speech: np.ndarray

    @staticmethod
    def of(samples: np.ndarray) -> "Filterbank":
        """`samples` are conditioned."""
        energies = log_mel(samples, BANDS)
        loudness = np.log(np.exp(energies).sum(axis=1))
        if not len(energies):
            return Filterbank(energies, loudness)
        level = speech_level(loudness).astype(np.float32)
        speech = sigmoid(2 * (loudness - level + _SPEECH_RANGE)) * sigmoid(2 * (level + 1.5 * TOO_LOUD - loudness))
        return Filterbank(np.maximum(energies - level[:, None], -_FLOOR), speech)

    @property
    def spectrum_sum(self) -> np.ndarray:
        """Shape (BANDS + 1,), additive over recordings: the sum of the speech frames, then their count."""
        return np.append(self.speech.astype(np.float64) @ self.energies, self.speech.sum(dtype=np.float64))

    def inputs(self, spectrum_sum: np.ndarray, prior_shape: np.ndarray, embedding: np.ndarray) -> np.ndarray:
        """The networks' float16 input: the bands less the speaker's mean, then the front end's columns past its
        cepstra.

        The prior stands in for what a clip of a word or two cannot tell about its speaker.
        """
        mean_spectrum = (spectrum_sum[:-1] + _PRIOR_FRAMES * prior_shape) / (spectrum_sum[-1] + _PRIOR_FRAMES)
        return np.concatenate([self.energies - mean_spectrum.astype(np.float32), embedding], axis=1, dtype=np.float16)
