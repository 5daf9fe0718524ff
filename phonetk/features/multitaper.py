"""The 1 ms stream: multitaper spectra of 5 ms windows, reduced to a few values each."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phonetk.segments import FINE_RATE, SAMPLE_RATE

SHIFT = SAMPLE_RATE // FINE_RATE
WINDOW = 5 * SHIFT
FREQUENCIES = np.fft.rfftfreq(WINDOW, 1 / SAMPLE_RATE)
# Under the quantisation noise of 16-bit audio, so that it acts only on digital silence.
POWER_FLOOR = 1e-12
BAND_EDGES_HZ = (0, 300, 700, 1100, 1500, 2100, 2700, 3500, 4500, 5900, 8001)
ENERGY, HIGH_ENERGY, ENTROPY = range(3)
_BLOCK_FRAMES = 384  # keeps a block's spectra in cache


def slepian_tapers(count: int, length: int = WINDOW) -> np.ndarray:
    """Shape (count, length), with time-bandwidth product (count + 1) / 2.

    scipy.signal has these too, but importing it takes longer than a table command may.
    """
    n = np.arange(length)
    diagonal = ((length - 1) / 2 - n) ** 2 * np.cos(np.pi * (count + 1) / length)
    _, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(n[1:] * (length - n[1:]) / 2, -1))
    return vectors[:, : -count - 1 : -1].T


@cache
def _folded_transforms(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Tapered DFTs of a window's even and odd halves, each of shape (count * bins, WINDOW / 2).

    About the window's centre every taper, cosine and sine is even or odd, which halves the products.
    """
    half = WINDOW // 2
    phase = 2 * np.pi * np.outer(np.arange(len(FREQUENCIES)), np.arange(half) - (WINDOW - 1) / 2) / WINDOW
    waves = np.cos(phase), np.sin(phase)
    tapers = slepian_tapers(count)[:, :half] / np.sqrt(count)
    even, odd = (
        np.concatenate([taper * waves[(order + parity) % 2] for order, taper in enumerate(tapers)]) for parity in (0, 1)
    )
    return even.astype(np.float32), odd.astype(np.float32)


@cache
def _summaries(bands: bool) -> np.ndarray:
    """Rows that sum the spectrum: all of it, above 3 kHz, its mean, and then each band."""
    rows = [FREQUENCIES >= 0, FREQUENCIES >= 3000, np.full(len(FREQUENCIES), 1 / len(FREQUENCIES))]
    if bands:
        band = np.digitize(FREQUENCIES, BAND_EDGES_HZ[1:])
        rows += [band == index for index in range(len(BAND_EDGES_HZ) - 1)]
    return np.array(rows, np.float32)


def multitaper(samples: np.ndarray, tapers: int = 3, bands: bool = False) -> np.ndarray:
    """Shape (milliseconds, 3): log energy, log energy above 3 kHz, Wiener entropy.

    Row n is centred at n ms. With `bands`, the log energies of BAND_EDGES_HZ follow.
    """
    even, odd = _folded_transforms(tapers)
    summaries = _summaries(bands)
    half, bins = WINDOW // 2, len(FREQUENCIES)
    stream = np.empty((-(-len(samples) // SHIFT), len(summaries)), np.float32)
    if not len(stream):
        return stream
    windows = sliding_window_view(np.pad(samples, half, "reflect"), WINDOW)[::SHIFT][: len(stream)]
    for first in range(0, len(stream), _BLOCK_FRAMES):
        block = np.ascontiguousarray(windows[first : first + _BLOCK_FRAMES].T)
        left, right = block[:half], block[: half - 1 : -1]
        parts = np.empty((2, tapers * bins, block.shape[1]), np.float32)
        np.matmul(even, left + right, out=parts[0])
        np.matmul(odd, left - right, out=parts[1])
        flat = parts.reshape(2 * tapers, -1)
        power = np.einsum("ij,ij->j", flat, flat).reshape(bins, -1)
        power += POWER_FLOOR
        values = np.log(summaries @ power)
        values[ENTROPY] = summaries[ENTROPY] @ np.log(power, out=power) - values[ENTROPY]
        stream[first : first + _BLOCK_FRAMES] = values.T
    return stream
