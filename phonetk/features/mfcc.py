"""Log mel filterbanks and MFCCs that match Kaldi's (no dither, snipped edges, Povey window)."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonetk.errors import PhonetkError
from phonetk.segments import SAMPLE_RATE
from phonetk.settings import MfccSettings

INT16_SCALE = 32768.0
_PREEMPHASIS = np.float32(0.97)
_LIFTER = 22
_EPSILON = np.finfo(np.float32).eps
_BLOCK_FRAMES = 192  # keeps a block's spectra in cache


def _geometry(rate: int) -> tuple[int, int, int]:
    """Window, shift and FFT size in samples."""
    window = int(rate * 0.025)
    return window, int(rate * 0.010), 1 << (window - 1).bit_length()


def frame_count(samples: int, rate: int = SAMPLE_RATE) -> int:
    """The whole 25 ms frames, 10 ms apart, in so many samples."""
    window, shift, _ = _geometry(rate)
    return max(0, 1 + (samples - window) // shift)


@cache
def _povey_window(size: int, gain: float) -> np.ndarray:
    return (gain * np.hanning(size) ** 0.85).astype(np.float32)


@cache
def _mel_banks(bins: int, low: float, high: float, rate: int) -> np.ndarray:
    """Shape (2 * FFT bins, mel bins): each weight twice, for the squared real and imaginary parts."""
    high = high if high > 0 else rate / 2 + high
    if not low < high <= rate / 2:
        raise PhonetkError(f"mel bins from {low:g} to {high:g} Hz do not fit audio sampled at {rate} Hz")
    mels = np.log1p(np.fft.rfftfreq(_geometry(rate)[2], 1 / rate) / 700)[:, None]
    edges = np.linspace(np.log1p(low / 700), np.log1p(high / 700), bins + 2)
    triangles = np.maximum(0, 1 - np.abs(mels - edges[1:-1]) / (edges[1] - edges[0]))
    return np.repeat(triangles, 2, axis=0).astype(np.float32)


@cache
def _liftered_dct(bins: int, cepstra: int) -> np.ndarray:
    if cepstra > bins:
        raise PhonetkError(f"{cepstra} cepstra need at least as many mel bins, not {bins}")
    lifter = 1 + _LIFTER / 2 * np.sin(np.pi * np.arange(cepstra) / _LIFTER)
    cosines = np.sqrt(2 / bins) * np.cos(np.pi / bins * np.outer(np.arange(bins) + 0.5, np.arange(cepstra)))
    cosines[:, 0] = np.sqrt(1 / bins)
    return (cosines * lifter).astype(np.float32)


def log_mel(samples: np.ndarray, bins: int, low: float = 20, high: float = 0, rate: int = SAMPLE_RATE) -> np.ndarray:
    """Float32 samples in [-1, 1] to (frames, bins) natural-log energies on Kaldi's 16-bit scale."""
    size, shift, fft_size = _geometry(rate)
    banks, window = _mel_banks(bins, low, high, rate), _povey_window(size, INT16_SCALE * fft_size)
    energies = np.empty((frame_count(len(samples), rate), bins), np.float32)
    padded = np.zeros((min(_BLOCK_FRAMES, len(energies)), fft_size), np.float32)
    averager = np.full(size, (1 - _PREEMPHASIS) / size, np.float32)
    for first in range(0, len(energies), _BLOCK_FRAMES):
        count = min(_BLOCK_FRAMES, len(energies) - first)
        block = samples[first * shift : (first + count - 1) * shift + size]
        # Kaldi emphasises frame by frame. That differs only in a frame's first sample, which the window zeroes.
        emphasised = block.copy()
        emphasised[1:] -= _PREEMPHASIS * block[:-1]
        offsets = np.einsum("ij,j->i", sliding_window_view(block, size)[::shift], averager)
        frames = sliding_window_view(emphasised, size)[::shift] - offsets[:, None]
        np.multiply(frames, window, out=padded[:count, :size])
        # scipy.fft is slow to import, and numpy stays in float32 only if it divides by the size, which the window
        # undoes.
        parts = np.fft.rfft(padded[:count], norm="forward").view(np.float32)
        np.matmul(np.square(parts, out=parts), banks, out=energies[first : first + count])
    return np.log(np.maximum(energies, _EPSILON, out=energies), out=energies)


def mfcc(samples: np.ndarray, settings: MfccSettings, rate: int = SAMPLE_RATE) -> np.ndarray:
    """Shape (frames, num_ceps)."""
    energies = log_mel(samples, settings.num_mel_bins, settings.low_freq, settings.high_freq, rate)
    cepstra = energies @ _liftered_dct(settings.num_mel_bins, settings.num_ceps)
    if settings.first_coefficient == "energy" and len(cepstra):
        size, shift, _ = _geometry(rate)
        frames = sliding_window_view(samples, size)[::shift]
        for first in range(0, len(frames), _BLOCK_FRAMES):
            block = slice(first, first + _BLOCK_FRAMES)
            cepstra[block, 0] = np.log(np.maximum(frames[block].var(axis=1) * (size * INT16_SCALE**2), _EPSILON))
    return cepstra
