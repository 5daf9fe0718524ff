"""Other voices, microphones, rooms and noise, so that training sees more than one studio."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
import soxr

from phonetk.segments import SAMPLE_RATE

_EQUALISER_HZ = (0, 150, 400, 1000, 2200, 4500, 8000)
_CLEAN_SHARE = 0.2


@dataclass(frozen=True)
class Condition:
    """The default leaves audio as it is."""

    speed: float = 1.0
    equaliser_db: tuple[float, ...] = (0.0,) * len(_EQUALISER_HZ)
    band_hz: tuple[float, float] | None = None
    decay_seconds: float = 0.0
    echo_db: float = -10.0
    snr_db: float | None = None
    noise_slope: float = 0.0

    @staticmethod
    def draw(rng: np.random.Generator, speed_range: float) -> "Condition":
        """A random one, whose speed is within exp(±`speed_range`)."""
        speed = round(float(np.exp(rng.uniform(-speed_range, speed_range))), 2)
        if rng.random() < _CLEAN_SHARE:
            return Condition(speed)
        narrow = rng.uniform(100, 400), rng.uniform(3200, 4000)
        wide = rng.uniform(20, 150), rng.uniform(5000, 7800)
        return Condition(
            speed=speed,
            equaliser_db=tuple(rng.normal(0, 3, len(_EQUALISER_HZ))),
            band_hz=[narrow, wide, None][rng.choice(3, p=[0.15, 0.1, 0.75])],
            decay_seconds=rng.uniform(0.1, 0.5) * (rng.random() < 0.15),
            echo_db=rng.uniform(-20, -5),
            snr_db=rng.uniform(13, 45) if rng.random() < 0.45 else None,
            noise_slope=rng.choice([0, 0, 0.5, 1]),
        )

    def apply(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """An event at time t moves to t / speed; the filters add no delay."""
        if self.speed != 1:
            samples = soxr.resample(samples, SAMPLE_RATE * self.speed, SAMPLE_RATE, "MQ")
        if self == Condition(self.speed):
            return samples
        tail = int(self.decay_seconds * SAMPLE_RATE)
        size = scipy.fft.next_fast_len(len(samples) + tail + 512, real=True)
        hertz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE).astype(np.float32)
        spectrum = scipy.fft.rfft(samples, size)
        spectrum *= np.interp(hertz, _EQUALISER_HZ, 10 ** (np.array(self.equaliser_db) / 20))
        if tail:
            room = (rng.standard_normal(tail) * np.logspace(0, -3, tail)).astype(np.float32)
            room *= 10 ** (self.echo_db / 20) / np.linalg.norm(room)
            room[0] = 1
            spectrum *= scipy.fft.rfft(room, size)
        if self.snr_db is not None:
            noise = rng.standard_normal(2 * len(hertz), np.float32).view(np.complex64)
            noise *= (hertz + 100) ** np.float32(-self.noise_slope)
            spectrum += noise * (np.linalg.norm(spectrum) / np.linalg.norm(noise) / 10 ** (self.snr_db / 20))
        if self.band_hz:
            low, high = self.band_hz
            spectrum *= np.interp(hertz, [0.4 * low, low, high, high + 400], [0, 1, 1, 0])
        return scipy.fft.irfft(spectrum, size)[: len(samples)].astype(np.float32)
