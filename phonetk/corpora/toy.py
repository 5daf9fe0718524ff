"""A small synthetic language, for trying a recipe offline in seconds. Its labels are exact by construction."""

from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from phonetk.audio.files import write_wav
from phonetk.io.files import write_text
from phonetk.segments import SAMPLE_RATE

# Resonances in Hz.
_VOICED = {
    "aa": (750, 1200, 2600),
    "iy": (300, 2300, 3000),
    "uw": (320, 850, 2300),
    "m": (250, 1000),
    "n": (250, 1700),
}
_NOISY = {"s": 6200, "sh": 3000, "f": 4300, "p": 900, "t": 4800, "k": 2000, "d": 3600}
_VOT = {"p": 0.035, "t": 0.05, "k": 0.065, "d": 0.015}
WORDS = {
    "pa": "p aa", "tea": "t iy", "coo": "k uw", "seat": "s iy t", "shoot": "sh uw t", "far": "f aa", "moon": "m uw n",
    "keen": "k iy n", "deep": "d iy p", "nod": "n aa d", "sock": "s aa k", "she": "sh iy", "team": "t iy m",
    "food": "f uw d",
}  # fmt: skip
_SPEAKERS = {
    "ann": (210, 1.1),
    "bob": (110, 0.95),
    "cat": (190, 1.06),
    "dan": (125, 0.98),
    "eve": (170, 1.03),
}
_SENTENCES = 6


def _resonate(source: np.ndarray, hertz: float, bandwidth: float) -> np.ndarray:
    radius = np.exp(-np.pi * bandwidth / SAMPLE_RATE)
    return lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * hertz / SAMPLE_RATE), radius**2], source)


def _sound(phone: str, pitch: float, tract: float, rng: np.random.Generator) -> np.ndarray:
    usual = _VOT.get(phone, {"sil": 0.2, "cl": 0.06}.get(phone, 0.11))
    count = round(usual * rng.uniform(0.75, 1.3) * SAMPLE_RATE)
    if phone in ("sil", "cl"):
        return np.zeros(count)
    if phone in _VOICED:
        wave = (np.arange(count) % round(SAMPLE_RATE / pitch / rng.uniform(0.9, 1.1)) == 0).astype(float)
        for hertz in _VOICED[phone]:
            wave = _resonate(wave, hertz * tract * rng.normal(1, 0.06), 120)
        level = 0.04 if phone in ("m", "n") else 0.1
    else:
        wave = _resonate(rng.standard_normal(count), min(_NOISY[phone] * tract * rng.normal(1, 0.1), 7500), 1500)
        time = np.arange(count) / SAMPLE_RATE
        wave *= 0.2 + np.exp(-time / 0.006) if phone in _VOT else np.minimum(1, time / 0.03)
        level = 0.008 if phone == "f" else 0.025
    return wave / wave.std() * level * rng.uniform(0.5, 1.3)


def write_toy_corpus(root: Path) -> None:
    """A folder for each speaker, with .wav, .phn and .txt files; and lexicon.txt."""
    rng = np.random.default_rng(0)
    for speaker, (pitch, tract) in _SPEAKERS.items():
        for number in range(1, _SENTENCES + 1):
            words = [str(word) for word in rng.choice(list(WORDS), 7)]
            spoken = " ".join(WORDS[word] for word in words).split()
            phones = [
                "sil",
                *(part for phone in spoken for part in (["cl", phone] if phone in _VOT else [phone])),
                "sil",
            ]
            sounds = [_sound(phone, pitch, tract, rng) for phone in phones]
            ends = np.cumsum([0, *map(len, sounds)])
            base = root / speaker / f"s{number}"
            write_wav(base.with_suffix(".wav"), np.concatenate(sounds) + rng.normal(0, 3e-4, ends[-1]))
            write_text(base.with_suffix(".phn"), map("{} {} {}\n".format, ends[:-1], ends[1:], phones))
            write_text(base.with_suffix(".txt"), " ".join(words) + "\n")
    write_text(root / "lexicon.txt", (f"{word} {phones}\n" for word, phones in WORDS.items()))
