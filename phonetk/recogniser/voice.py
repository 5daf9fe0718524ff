"""The recogniser's filterbank, normalised by each recording's level and each speaker's mean spectrum."""

from dataclasses import dataclass

import numpy as np

from phonetk.features.mfcc import log_mel
from phonetk.nets.network import sigmoid

BANDS = 40
# In natural-log units of energy, relative to the level of loud speech.
_SPEECH_RANGE = 6.0
_FLOOR = 15.0
_STEADY_RANGE = 1.0
_PRIOR_FRAMES = 100


@dataclass(frozen=True)
class Filterbank:
    """Log mel energies (frames, BANDS) relative to the recording's level, and how speech-like each frame is."""

    energies: np.ndarray
    speech: np.ndarray

    @staticmethod
    def of(samples: np.ndarray) -> "Filterbank":
        energies = log_mel(samples, BANDS)
        loudness = np.log(np.exp(energies).sum(axis=1))
        if not len(energies):
            return Filterbank(energies, loudness)
        # Weighted by amplitude, so that pauses do not count however much of a recording they fill.
        level = np.average(loudness, weights=np.exp(loudness / 2))
        if level - np.percentile(loudness, 1) < _STEADY_RANGE:  # noise or nothing: speech would be far louder
            level += 0.7 * _FLOOR
        return Filterbank(np.maximum(energies - level, -_FLOOR), sigmoid(2 * (loudness - level + _SPEECH_RANGE)))

    @property
    def voice(self) -> np.ndarray:
        """Additive over a speaker's recordings: the sum of speech frames, then their count."""
        return np.append(self.speech.astype(np.float64) @ self.energies, self.speech.sum(dtype=np.float64))

    def inputs(self, voice: np.ndarray, prior_shape: np.ndarray, embedding: np.ndarray) -> np.ndarray:
        """The networks' float16 input: normalised bands, then the front end's columns past its cepstra.

        The prior stands in for what a clip of a word or two cannot tell about its speaker.
        """
        shape = (voice[:-1] + _PRIOR_FRAMES * prior_shape) / (voice[-1] + _PRIOR_FRAMES)
        return np.concatenate([self.energies - shape.astype(np.float32), embedding], axis=1, dtype=np.float16)
