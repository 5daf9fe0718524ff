"""Stops that the training speech lacks, spliced from those that it has: initial, prevoiced, unaspirated, long."""

from dataclasses import replace

import numpy as np

from phonetk.events.landmarks.marks import ABSENT, MarkedSpeech, MarkedStop, joined
from phonetk.events.landmarks.spectra import STEP, STEP_SAMPLES
from phonetk.segments import SAMPLE_RATE

_FADE_SAMPLES = 48


def _rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(samples**2) + 1e-14))


def _decibels(gain: float) -> float:
    return 10 ** (gain / 20)


def _noise_like(model: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Noise with the spectrum and level of `model`."""
    spectrum = np.convolve(np.abs(np.fft.rfft(model * np.hanning(len(model)), 1024)) ** 2, np.hanning(9), "same")
    shape = np.interp(np.linspace(0, 512, count // 2 + 1), np.arange(513), np.sqrt(spectrum))
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(count)) * shape, count)
    return (noise * _rms(model) / _rms(noise)).astype(np.float32)


def background(speech: MarkedSpeech, seconds: float, rng: np.random.Generator) -> MarkedSpeech:
    """Noise like the quietest 20 ms of `speech`."""
    pieces = speech.samples[: len(speech.samples) // 320 * 320].reshape(-1, 320)
    quietest = pieces[pieces.var(axis=1).argmin()]
    return MarkedSpeech.unvoiced(_noise_like(quietest, max(round(seconds / STEP), 1) * STEP_SAMPLES, rng))


def _pitch(vowel: np.ndarray) -> float:
    correlation = np.correlate(vowel, vowel, "full")[len(vowel) - 1 :]
    shortest = SAMPLE_RATE // 350
    return SAMPLE_RATE / (shortest + correlation[shortest : SAMPLE_RATE // 70].argmax())


def _voice_bar(vowel: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Voicing heard through a closed mouth, of level 1: the vowel run to and fro and muffled, or bare harmonics."""
    if rng.random() < 0.35:
        source = np.resize(np.concatenate([vowel, vowel[::-1]]), count)
        hertz = np.fft.rfftfreq(count, 1 / SAMPLE_RATE)
        muffled = np.fft.rfft(source) / (1 + (hertz / rng.uniform(150, 450)) ** rng.uniform(2.5, 6))
        bar = np.fft.irfft(muffled, count)
    else:
        glide = np.interp(np.arange(count), np.linspace(0, count, 5), rng.normal(0, 0.05, 5))
        phase = 2 * np.pi * np.cumsum(_pitch(vowel) * rng.uniform(0.7, 1.1) * np.exp(glide)) / SAMPLE_RATE
        harmonics = np.arange(1, 9)[:, None]
        gains = harmonics ** -rng.uniform(1.5, 4.5) * np.exp(rng.normal(0, 0.6, harmonics.shape))
        bar = (gains * np.sin(harmonics * phase + rng.uniform(0, 2 * np.pi, harmonics.shape))).sum(axis=0)
    return bar / _rms(bar)


def with_lag(release: MarkedSpeech, lag: float, rng: np.random.Generator) -> MarkedSpeech:
    """Speech that starts with a stop, with that stop's aspiration cut short or drawn out to about `lag` seconds."""
    stop = release.stops[0]
    change = round((lag - (stop.voicing - stop.burst)) / STEP) * STEP
    if change < 0:
        resume = round((stop.voicing - min(rng.uniform(0.002, 0.01), lag / 2)) / STEP) * STEP
        head, added, tail = release.cut(0, resume + change), [], release.cut(resume, release.duration)
    else:
        middle = round((0.35 * stop.burst + 0.65 * stop.voicing) / STEP) * STEP
        model = release.cut(middle - 0.012, middle + 0.004).samples
        head, tail = release.cut(0, middle), release.cut(middle, release.duration)
        count = max(round(change / STEP), 1) * STEP_SAMPLES
        sag = _decibels(rng.uniform(-10, 2)) ** np.sin(np.linspace(0, np.pi, count))
        added = [MarkedSpeech.unvoiced((_noise_like(model, count, rng) * sag).astype(np.float32))]
    if not head.stops:
        return release
    whole = joined([head, *added, tail])
    voicing = stop.voicing + whole.duration - release.duration
    return replace(whole, stops=[stop._replace(voicing=voicing), *whole.stops[1:]])


def _with_lead(speech: MarkedSpeech, rng: np.random.Generator) -> MarkedSpeech:
    """A voice bar before the first stop. It may swell, die before the burst, or run on into the vowel."""
    stop = speech.stops[0]
    onset = max(stop.burst - rng.uniform(0.014, 0.2), 0.004)
    ending = rng.choice(["fades", "stops", "runs on"], p=[0.25, 0.2, 0.55])
    end = {
        "fades": onset + max((stop.burst - onset) * rng.uniform(0.5, 1), 0.02),
        "stops": stop.burst + 0.004,
        "runs on": stop.voicing + 0.012,
    }[ending]
    vowel = speech.cut(stop.voicing, stop.voicing + 0.07).samples
    first, last = round(onset * SAMPLE_RATE), min(round(end * SAMPLE_RATE), len(speech.samples))
    if len(vowel) < 640 or stop.burst - onset < 0.012:
        return speech
    time = np.arange(last - first) / SAMPLE_RATE
    envelope = np.minimum(time / rng.uniform(0.003, 0.02), 1)
    envelope *= np.minimum(time[::-1] / (rng.uniform(0.01, 0.05) if ending == "fades" else 0.01), 1)
    envelope *= _decibels(1) ** np.interp(time, np.linspace(0, time[-1], 4), rng.normal(0, 3, 4))
    samples, voiced = speech.samples.copy(), speech.voiced.copy()
    samples[first:last] += (
        _voice_bar(vowel, last - first, rng) * envelope * _rms(vowel) * _decibels(rng.uniform(-24, -3))
    )
    voiced[first // STEP_SAMPLES : last // STEP_SAMPLES] = 1
    return MarkedSpeech(samples, [stop._replace(lead=onset), *speech.stops[1:]], voiced, speech.complete)


def _with_false_lead(speech: MarkedSpeech, rng: np.random.Generator) -> MarkedSpeech:
    """Before the first stop, a sound that is no voice bar: breath, a rumble, or an earlier word's echo."""
    stop = speech.stops[0]
    vowel = speech.cut(stop.voicing, stop.voicing + 0.07).samples
    first, last = round(max(stop.burst - rng.uniform(0.01, 0.3), 0) * SAMPLE_RATE), round(stop.voicing * SAMPLE_RATE)
    if len(vowel) < 640:
        return speech
    hertz = np.fft.rfftfreq(last - first, 1 / SAMPLE_RATE)
    if rng.random() < 0.5:
        shape = 1 / (1 + (hertz / np.exp(rng.uniform(np.log(80), np.log(3000)))) ** rng.uniform(1, 4))
        sound = np.fft.irfft(np.fft.rfft(rng.standard_normal(last - first)) * shape, last - first)
    else:
        sound = _noise_like(vowel, last - first, rng)
    envelope = _decibels(1) ** np.linspace(rng.uniform(-12, 8), 0, last - first)
    samples = speech.samples.copy()
    samples[first:last] += sound / _rms(sound) * envelope * _rms(vowel) * _decibels(rng.uniform(-45, -20))
    return speech.with_samples(samples)


def _with_burst_gain(release: MarkedSpeech, gain_db: float) -> MarkedSpeech:
    stop = release.stops[0]
    time = np.arange(len(release.samples)) / SAMPLE_RATE
    return release.with_samples(release.samples * np.interp(time, [stop.burst, stop.voicing], [_decibels(gain_db), 1]))


def _with_earlier_burst(release: MarkedSpeech, rng: np.random.Generator) -> MarkedSpeech:
    """A release in two goes, as velars often have. People mark the first, however weak."""
    stop, gap = release.stops[0], rng.uniform(0.006, 0.04)
    first = release.cut(0, min(stop.burst + 0.012, stop.voicing))
    time = np.arange(round(gap / STEP) * STEP_SAMPLES) / SAMPLE_RATE + stop.burst
    if len(first.samples) < 128:
        return release
    envelope = np.maximum(np.exp(-(time - stop.burst) / rng.uniform(0.001, 0.006)), _decibels(rng.uniform(-30, -3)))
    added = _noise_like(first.samples, len(time), rng) * envelope * _decibels(rng.uniform(-14, 8))
    split = round(stop.burst / STEP) * STEP
    whole = joined(
        [release.cut(0, split), MarkedSpeech.unvoiced(added.astype(np.float32)), release.cut(split, release.duration)]
    )
    earlier = stop._replace(burst=split, voicing=stop.voicing + whole.duration - release.duration)
    return replace(whole, stops=[earlier, *whole.stops[1:]])


def with_pops(speech: MarkedSpeech, rng: np.random.Generator) -> MarkedSpeech:
    """The slow swing of a release's breath on a close microphone, which is no voicing."""
    samples = speech.samples.copy()
    for stop in speech.stops:
        start = round((stop.burst + rng.uniform(0, 0.01)) * SAMPLE_RATE)
        time = np.arange(max(min(2000, len(samples) - start), 0)) / SAMPLE_RATE
        hertz = np.interp(time, np.linspace(0, 0.125, 6), rng.uniform(25, 110, 6))
        swing = np.sin(2 * np.pi * np.cumsum(hertz) / SAMPLE_RATE) * np.exp(-time / rng.uniform(0.008, 0.04))
        samples[start : start + len(time)] += swing * np.abs(speech.samples).max() * rng.uniform(-1.2, 1.2)
    return speech.with_samples(samples)


def initial_stop(speech: MarkedSpeech, stop: MarkedStop, rng: np.random.Generator) -> MarkedSpeech:
    """A pause, and then the speech from `stop` on, with a new VOT. Voicing must follow the stop."""
    release = speech.cut(stop.burst - 0.004, stop.voicing + rng.uniform(0.06, 0.45))
    if not release.stops or not np.isfinite(release.stops[0].voicing):
        return release
    was_voiceless, lag = stop.lead == ABSENT, stop.voicing - stop.burst
    prevoiced = not was_voiceless or rng.random() < 0.35
    if lag > 0.03 and rng.random() < (0.85 if prevoiced else 0.35):
        release = with_lag(release, rng.uniform(0.008, min(lag, 0.035)), rng)
    elif lag > 0.04 and rng.random() < 0.45:
        release = with_lag(release, rng.uniform(lag, 0.17), rng)
    release = _with_burst_gain(release, rng.uniform(-12, 3) if prevoiced else rng.uniform(-12, 8))
    if not prevoiced and rng.random() < 0.1:
        release = _with_earlier_burst(release, rng)
    faded = release.samples.copy()
    faded[:_FADE_SAMPLES] *= np.linspace(0, 1, _FADE_SAMPLES)[: len(faded)]
    first = release.stops[0]._replace(lead=ABSENT, closure=ABSENT)
    release = replace(release, samples=faded, stops=[first, *release.stops[1:]])
    whole = joined([background(speech, rng.uniform(0.03, 0.4), rng), release])
    if prevoiced:
        return _with_lead(whole, rng)
    return _with_false_lead(whole, rng) if rng.random() < 0.4 else whole
