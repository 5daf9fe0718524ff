import numpy as np
import pytest
from helpers import needs, run

from phonetk.audio.files import write_wav
from phonetk.io.textgrid import TextGrid, Tier, write_textgrid
from phonetk.measures.praat import Voice, VoiceSettings
from phonetk.measures.spectrum import moments


@pytest.mark.parametrize("rate", [16000, 44100])
def test_moments_of_a_ramp_of_noise_match_the_closed_form(rate):
    """Power that rises in a line from `low` to `high` is a triangular distribution."""
    low, high, rng = 2000, 7000, np.random.default_rng(0)
    hertz = np.fft.rfftfreq(8 * rate, 1 / rate)
    gains = np.sqrt(np.clip(hertz - low, 0, None) * (hertz <= high))
    samples = np.fft.irfft(np.fft.rfft(rng.standard_normal(8 * rate)) * gains)
    found = np.mean([moments(piece, rate) for piece in np.array_split(samples, 250)], axis=0)
    assert found[:2] == pytest.approx([low + 2 * (high - low) / 3, (high - low) / 18**0.5], rel=0.02)
    assert found[2:] == pytest.approx([-(8**0.5) / 5, -0.6], abs=0.1)


def test_silence_and_short_tokens_have_no_moments():
    assert moments(np.zeros(800), 16000) is None and moments(np.ones(399), 16000) is None


def test_onset_f0_is_never_the_voice_bars():
    time = np.arange(8000) / 16000
    samples = np.where(
        time < 0.2, np.sin(2 * np.pi * 100 * time), sum(np.sin(2 * np.pi * 150 * k * time) / k for k in (1, 2, 3))
    )
    assert Voice(samples / 3, 16000, VoiceSettings(75, 300)).onset_f0(0.2, 0, True) == pytest.approx(150, abs=2)


@needs("praat")
def test_pitch_and_formants_are_praats(model, sentences, tmp_path):
    write_wav(tmp_path / "a.wav", sentences[0].samples)
    write_textgrid(tmp_path / "a.TextGrid", TextGrid(0, 9, [Tier("phones", sentences[0].phones)]))
    rows = [
        row for row in model.measure(tmp_path / "a.wav", tmp_path / "a.TextGrid") if row.manner == "vowel" and row.f0
    ]
    lines = [
        'sound = Read from file: "a.wav"',
        f"pitch = To Pitch: 0, {rows[0].pitch_floor}, {rows[0].pitch_ceiling}",
        "selectObject: sound",
        f"formant = To Formant (burg): 0.01, 5, {rows[0].formant_ceiling}, 0.025, 50",
    ]
    for row in rows:
        lines += [
            "selectObject: pitch",
            f'v = Get quantile: {row.start + row.duration / 4}, {row.end - row.duration / 4}, 0.5, "Hertz"',
        ]
        lines += ["appendInfoLine: v", "selectObject: formant"]
        lines += [
            f'v = Get value at time: {n}, {row.start + 0.35 * row.duration}, "hertz", "linear"\nappendInfoLine: v'
            for n in (1, 2, 3)
        ]
    (tmp_path / "a.praat").write_text("\n".join(lines))
    theirs = np.array(run("praat", "--run", tmp_path / "a.praat").split(), float)
    ours = np.ravel([(row.f0, row.f1_35, row.f2_35, row.f3_35) for row in rows])
    assert len(rows) > 8 and np.mean(np.abs(ours / theirs - 1) < 0.01) >= 0.95
