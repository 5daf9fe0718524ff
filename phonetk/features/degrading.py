"""What phones, browsers and field recorders do to speech, beyond the studio conditions of augment.py."""

import io

import av
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from phonetk.features.augment import Condition
from phonetk.segments import SAMPLE_RATE

_CODECS = (("ogg", "libopus", 12_000, 32_000), ("mp3", "libmp3lame", 24_000, 64_000))
_GATE_WINDOW = 320


def through_codec(samples: np.ndarray, container: str, codec: str, bit_rate: int) -> np.ndarray:
    """Float32 samples after lossy coding, on the same clock."""
    with av.open(file := io.BytesIO(), "w", format=container) as writer:
        stream = writer.add_stream(codec, SAMPLE_RATE, layout="mono", options={"compression_level": "5"})
        stream.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.rate, frame.pts = SAMPLE_RATE, 0
        writer.mux([*stream.encode(frame), *stream.encode(None)])
    file.seek(0)
    with av.open(file) as reader:
        resampler = av.AudioResampler("fltp", "mono", SAMPLE_RATE)
        frames = [part for frame in (*reader.decode(audio=0), None) for part in resampler.resample(frame)]
    decoded = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return np.pad(decoded, (0, max(0, len(samples) - len(decoded))))[: len(samples)]


def _noise_suppressed(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Spectral gating, which also eats weak bursts and voice bars."""
    half = _GATE_WINDOW // 2
    window = np.sin(np.pi * (np.arange(_GATE_WINDOW) + 0.5) / _GATE_WINDOW).astype(np.float32)
    spectra = scipy.fft.rfft(sliding_window_view(np.pad(samples, (half, _GATE_WINDOW)), _GATE_WINDOW)[::half] * window)
    power = np.abs(spectra) ** 2
    noise = np.percentile(power, 20, axis=0) * rng.uniform(2, 8)
    gains = np.maximum(power / (power + noise + 1e-20), 10 ** (rng.uniform(-30, -10) / 20))
    frames = scipy.fft.irfft(spectra * gains) * window
    return (frames[:-1, half:] + frames[1:, :half]).ravel()[: len(samples)]


def _hum(count: int, rng: np.random.Generator) -> np.ndarray:
    """A buzz of level 1 at any pitch, as from a tape at the wrong speed, a fan or a fridge."""
    harmonics = np.arange(1, 6, dtype=np.float32)[:, None]
    phase = np.arange(count, dtype=np.float32) * np.float32(2 * np.pi * rng.uniform(48, 125) / SAMPLE_RATE)
    gains = (np.exp(rng.normal(0, 1, 5)) / harmonics[:, 0]).astype(np.float32)
    return gains @ np.sin(harmonics * phase) / np.linalg.norm(gains)


def _with_knocks(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Clicks of a mouse or the lips, and thumps on the microphone."""
    knocked = samples.copy()
    for start in rng.integers(len(samples), size=rng.poisson(0.7 * len(samples) / SAMPLE_RATE)):
        time = np.arange(min(800, len(samples) - start)) / SAMPLE_RATE
        ring = np.sin(2 * np.pi * np.exp(rng.uniform(np.log(60), np.log(6000))) * time)
        knock = (ring + rng.uniform(0, 0.7) * rng.standard_normal(len(time))) * np.exp(-time / rng.uniform(5e-4, 6e-3))
        knocked[start : start + len(time)] += knock * samples.std() * 10 ** (rng.uniform(-28, 0) / 20)
    return knocked


def degraded(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A few seconds of float32 speech as some other room and recorder might have it. No event moves."""
    if rng.random() < 0.3:
        samples = _with_knocks(samples, rng)
    equaliser = rng.normal(0, 4, 7) + np.array(
        [rng.uniform(-15, 6), rng.uniform(-6, 4), 0, 0, 0, 0, rng.uniform(-10, 0)]
    )
    narrow, wide = (rng.uniform(100, 400), rng.uniform(3200, 4000)), (rng.uniform(20, 200), rng.uniform(4500, 7800))
    condition = Condition(
        equaliser_db=tuple(equaliser),
        band_hz=[narrow, wide, None][rng.choice(3, p=[0.08, 0.22, 0.7])],
        decay_seconds=rng.uniform(0.1, 0.7) * (rng.random() < 0.45),
        echo_db=rng.uniform(-22, 0),
        snr_db=rng.uniform(10, 45) if rng.random() < 0.6 else None,
        noise_slope=rng.choice([0, 0.5, 1, 1.5]),
    )
    samples = condition.apply(samples, rng)
    if rng.random() < 0.2:
        samples = samples + _hum(len(samples), rng) * samples.std() * 10 ** (rng.uniform(-40, -18) / 20)
    if rng.random() < 0.25:
        samples = _noise_suppressed(samples, rng)
    samples = samples / (np.abs(samples).max() + 1e-9)
    if rng.random() < 0.12:
        samples = np.tanh(samples * rng.uniform(1, 6))
    samples = (0.5 * samples).astype(np.float32)
    if rng.random() < 0.2:
        container, codec, lowest, highest = _CODECS[rng.integers(len(_CODECS))]
        samples = through_codec(samples, container, codec, 8000 * round(rng.uniform(lowest, highest) / 8000))
    return samples
