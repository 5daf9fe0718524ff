"""Spectral cues of a burst, which Bonneau and colleagues found to mark well-realized stops."""

import numpy as np

from phonetk.segments import SAMPLE_RATE

_BURST_SECONDS = 0.010
_LOWEST_HZ, _HIGHEST_HZ = 500, 7500
_SMOOTHING_BINS = 9


def burst_peak(samples: np.ndarray, time: float) -> tuple[float, float]:
    """The frequency in Hz of the highest peak in the 10 ms from a burst, and its dB above the mean level."""
    start = max(0, round((time - 0.001) * SAMPLE_RATE))
    piece = np.diff(samples[start : start + round(_BURST_SECONDS * SAMPLE_RATE) + 1])
    if not piece.any():
        return np.nan, np.nan
    power = np.abs(np.fft.rfft(piece * np.hamming(len(piece)), 512)) ** 2
    decibels = 10 * np.log10(np.convolve(power, np.hanning(_SMOOTHING_BINS + 2), "same") + 1e-20)
    hertz = np.fft.rfftfreq(512, 1 / SAMPLE_RATE)
    inside = (hertz >= _LOWEST_HZ) & (hertz <= _HIGHEST_HZ)
    return float(hertz[inside][decibels[inside].argmax()]), float(decibels[inside].max() - decibels[inside].mean())
