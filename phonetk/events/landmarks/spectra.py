"""What the landmark network hears: spectra from three window lengths, every 2 ms, relative to the loudest sound nearby.

The short window shows a burst and single glottal pulses, the middle one formants, and the long one a weak voice bar.
"""

from functools import cache

import numpy as np
import scipy.fft
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from phonetk.segments import SAMPLE_RATE

STEP = 0.002  # seconds; row n is centred at n * STEP
STEP_SAMPLES = round(STEP * SAMPLE_RATE)
LEVEL_REACH = 0.35  # seconds

_LOW_RATE = 2000
_SHORT_BANDS, _MIDDLE_BANDS, _LONG_BANDS = 13, 21, 12
_BANDS = _SHORT_BANDS + _MIDDLE_BANDS + _LONG_BANDS
COLUMNS = _BANDS + 2  # then periodicity, and 1 to tell a row from the zeros that stand for no audio
VOICE_BAR_COLUMNS = slice(_SHORT_BANDS + _MIDDLE_BANDS, _SHORT_BANDS + _MIDDLE_BANDS + 7)  # up to 400 Hz
FLOOR = 16.0  # natural-log units of energy under the level: 70 dB
UNIT = 4.0  # a band's value is its height above the floor in these units
_BLOCK_ROWS = 512


@cache
def _triangles(fft_size: int, rate: int, bands: int, lowest_hz: float, highest_hz: float, knee_hz: float) -> np.ndarray:
    """Shape (bins, bands). Bands widen above `knee_hz`, as on the mel scale."""
    warped = np.log1p(np.fft.rfftfreq(fft_size, 1 / rate) / knee_hz)[:, None]
    centres = np.linspace(np.log1p(lowest_hz / knee_hz), np.log1p(highest_hz / knee_hz), bands)
    return np.maximum(0, 1 - np.abs(warped - centres) / (centres[1] - centres[0])).astype(np.float32)


def _windows(samples: np.ndarray, size: int, step: int, rows: int) -> np.ndarray:
    return sliding_window_view(np.pad(samples, (size // 2, size), "reflect"), size)[::step][:rows]


@cache
def _taper(size: int) -> np.ndarray:
    window = np.hanning(size + 1)[:-1]
    return (window / window.sum()).astype(np.float32)


def _power(windows: np.ndarray, fft_size: int) -> np.ndarray:
    spectra = scipy.fft.rfft(windows * _taper(windows.shape[1]), fft_size)
    return spectra.real**2 + spectra.imag**2


@cache
def _autocorrelator() -> np.ndarray:
    """From the long window's power to its autocorrelation, at lag 0 and at the periods of 70 to 400 Hz."""
    lags = np.array([0, *range(_LOW_RATE // 400, _LOW_RATE // 70)])
    taper = _taper(64)
    overlap = np.correlate(taper, taper, "full")[63 + lags]
    return (np.cos(2 * np.pi * np.outer(np.arange(65), lags) / 128) / np.sqrt(overlap / overlap[0])).astype(np.float32)


def landmark_spectra(samples: np.ndarray) -> np.ndarray:
    """Conditioned 16 kHz float32 samples to float32 (rows, COLUMNS)."""
    rows = -(-len(samples) // STEP_SAMPLES)
    spectra = np.ones((rows, COLUMNS), np.float32)
    if rows < 2:
        return np.zeros_like(spectra)
    low = soxr.resample(np.pad(samples, (0, STEP_SAMPLES), "edge"), SAMPLE_RATE, _LOW_RATE, "MQ")
    short, middle = _windows(samples, 64, STEP_SAMPLES, rows), _windows(samples, 192, STEP_SAMPLES, rows)
    long = _windows(low, 64, round(STEP * _LOW_RATE), rows)
    for first in range(0, rows, _BLOCK_ROWS):
        block = slice(first, first + _BLOCK_ROWS)
        long_power = _power(long[block], 128)
        bands = (
            _power(short[block], 64) @ _triangles(64, SAMPLE_RATE, _SHORT_BANDS, 150, 7000, 1500),
            _power(middle[block], 192) @ _triangles(192, SAMPLE_RATE, _MIDDLE_BANDS, 120, 7200, 700),
            long_power @ _triangles(128, _LOW_RATE, _LONG_BANDS, 90, 750, 500) / 2,
        )
        spectra[block, :_BANDS] = np.hstack(bands)
        correlation = long_power @ _autocorrelator()
        spectra[block, _BANDS] = 2 * correlation[:, 1:].max(axis=1) / (correlation[:, 0] + 1e-20)

    loudness = np.log(spectra[:, _SHORT_BANDS : _SHORT_BANDS + _MIDDLE_BANDS].sum(axis=1) + 1e-9)
    level = maximum_filter1d(uniform_filter1d(loudness, 9), 2 * round((LEVEL_REACH - 0.05) / STEP) + 1)
    floor = uniform_filter1d(level, 41)[:, None] - FLOOR
    spectra[:, :_BANDS] = np.maximum(np.log(spectra[:, :_BANDS] + 1e-20) - floor, 0) / UNIT
    return spectra
