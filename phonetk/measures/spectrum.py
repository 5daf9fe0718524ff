"""A token's level, and the shape of its spectrum."""

from functools import cache
from typing import NamedTuple

import numpy as np

from phonetk.features.multitaper import slepian_tapers

MOMENT_SECONDS = 0.025
_LOWEST_HZ, _HIGHEST_HZ = 500, 11_000
_TAPERS = 7


class Moments(NamedTuple):
    """Of power over frequency. `cog` and `sd` are in Hz, and `kurtosis` is the excess over a normal curve's."""

    cog: float
    sd: float
    skewness: float
    kurtosis: float


@cache
def _tapers(length: int) -> np.ndarray:
    return slepian_tapers(_TAPERS, length)


def moments(samples: np.ndarray, rate: int) -> Moments | None:
    """Of the multitaper spectrum of the middle MOMENT_SECONDS. None if the samples are fewer, or silent."""
    length = round(MOMENT_SECONDS * rate)
    first = (len(samples) - length) // 2
    if first < 0:
        return None
    piece = samples[first : first + length].astype(np.float64)
    size = 2 ** length.bit_length()
    power = (np.abs(np.fft.rfft(_tapers(length) * (piece - piece.mean()), size)) ** 2).sum(axis=0)
    hertz = np.fft.rfftfreq(size, 1 / rate)
    inside = (hertz >= _LOWEST_HZ) & (hertz <= _HIGHEST_HZ)
    if inside.sum() < 2 or not power[inside].any():
        return None
    shares, hertz = power[inside] / power[inside].sum(), hertz[inside]
    centre = shares @ hertz
    deviation = np.sqrt(shares @ (hertz - centre) ** 2)
    standard = (hertz - centre) / deviation
    squared = standard**2
    return Moments(
        float(centre), float(deviation), float(shares @ (standard * squared)), float(shares @ squared**2 - 3)
    )


def level_db(samples: np.ndarray) -> float:
    """Relative to full scale."""
    return float(10 * np.log10(np.mean(samples.astype(np.float64) ** 2) + 1e-20))


def centroid_hz(samples: np.ndarray, rate: int) -> float:
    """Of the power spectrum of all the samples."""
    power = np.abs(np.fft.rfft((samples - samples.mean()) * np.hanning(len(samples)))) ** 2 + 1e-20
    return float(np.average(np.fft.rfftfreq(len(samples), 1 / rate), weights=power))
