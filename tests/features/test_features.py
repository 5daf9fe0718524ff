from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from helpers import noise
from scipy.signal import correlate
from scipy.signal.windows import dpss

from phonetk.errors import PhonetkError
from phonetk.features import front_end
from phonetk.features.augment import Condition
from phonetk.features.conditioning import conditioned
from phonetk.features.mfcc import frame_count, mfcc
from phonetk.features.multitaper import multitaper
from phonetk.features.transforms import add_deltas, estimate_lda, lda_stats
from phonetk.io.config import load_settings
from phonetk.io.data_dir import Utterance, read_data_dir
from phonetk.jobs.shards import Shard
from phonetk.recogniser.filterbank import Filterbank
from phonetk.training import perturbation

FEATURES = load_settings().features


@pytest.mark.parametrize("tapers", [1, 2, 3, 5])
def test_multitaper_matches_scipy(tapers):
    samples = noise(0.9) * np.linspace(0.01, 1, 14400, dtype=np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples.astype(float), 40, "reflect"), 80)[::16][:900]
    power = (np.abs(np.fft.rfft(windows[:, None] * dpss(80, (tapers + 1) / 2, tapers, norm=2))) ** 2).mean(
        axis=1
    ) + 1e-12
    expected = (
        np.log(power.sum(1)),
        np.log(power[:, 15:].sum(1)),
        np.log(power).mean(1) - np.log(power.mean(1)),
    )
    np.testing.assert_allclose(multitaper(samples, tapers).T, expected, atol=2e-3)


def test_the_fine_stream_is_on_the_audios_clock():
    click = np.zeros(3200, np.float32)
    click[1600] = 0.5
    assert multitaper(click, 1)[:, 0].argmax() == 100


@pytest.mark.parametrize("samples", [0, 1, 50, 399, 400, 5000])
def test_silence_of_any_length_gives_finite_features(samples):
    silence = np.zeros(samples, np.float32)
    assert mfcc(silence, FEATURES.mfcc).shape == (frame_count(samples), 13)
    for features in (
        mfcc(silence, FEATURES.mfcc),
        multitaper(silence, bands=True),
        Filterbank.of(silence).energies,
    ):
        assert np.isfinite(features).all()


def test_deltas_of_a_parabola():
    t = np.arange(20, dtype=np.float32)
    np.testing.assert_allclose(
        add_deltas(t[:, None] ** 2)[4:-4], np.column_stack([t**2, 2 * t, 0 * t + 2])[4:-4], atol=1e-3
    )


def test_lda_finds_the_direction_that_separates():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=4000)
    x = rng.normal(size=(4000, 3)) * [10, 1, 1] + classes[:, None] * [1, 4, 0]
    direction = estimate_lda(lda_stats(x, classes, 3), 1)[:, 0]
    np.testing.assert_allclose(np.abs(direction), [0, 1, 0], atol=0.06)


def test_the_recognisers_input_ignores_level_and_pauses():
    speech = noise(2) * np.repeat(np.float32([1, 0.05, 0.5, 0.02]), 8000)
    plain = Filterbank.of(speech)
    quiet = Filterbank.of(np.concatenate([speech / 10, np.zeros(320000, np.float32)]))
    np.testing.assert_allclose(quiet.energies[:190], plain.energies[:190], atol=0.1)  # 0.4 dB
    np.testing.assert_allclose(
        quiet.spectrum_sum[:-1] / quiet.spectrum_sum[-1], plain.spectrum_sum[:-1] / plain.spectrum_sum[-1], atol=0.1
    )


def test_a_condition_adds_its_noise_and_no_delay():
    rng, clean = np.random.default_rng(0), noise(1)
    noisy = Condition(snr_db=20).apply(clean, rng)
    assert 10 * np.log10(clean.var() / (noisy - clean).var()) == pytest.approx(20, abs=0.5)
    assert (
        correlate(Condition(band_hz=(300, 3400), decay_seconds=0.3).apply(clean, rng), clean).argmax() == len(clean) - 1
    )


def test_wav2vec2_chunks_join_into_the_unchunked_result(tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    from phonetk.features import wav2vec2

    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 16,
        "conv_dim": [8] * 7,
    }
    transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**sizes)).save_pretrained(tmp_path)
    settings = load_settings(("", {"features": {"wav2vec2": {"model": str(tmp_path), "layer": 1}}})).features
    front_end, samples = wav2vec2.Wav2Vec2FrontEnd(settings), noise(5)
    whole = front_end.extract(samples)
    assert whole.shape == (frame_count(len(samples)), 13 + 16)
    monkeypatch.setattr(wav2vec2, "_CHUNK_FRAMES", 200)
    monkeypatch.setattr(wav2vec2, "_OVERLAP_FRAMES", 180)
    assert np.abs(front_end.extract(samples) - whole).mean() < 0.05 * np.abs(whole[:, 13:]).mean()


def test_wav2vec2_follows_its_checkpoints_config(tmp_path):
    import torch
    import transformers

    from phonetk.features.wav2vec2 import Wav2Vec2FrontEnd

    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "conv_dim": [8] * 7,
        "conv_bias": True,
    }
    config = transformers.Wav2Vec2Config(do_stable_layer_norm=True, feat_extract_norm="layer", **sizes)
    (model := transformers.Wav2Vec2Model(config).half().eval()).save_pretrained(tmp_path)
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(tmp_path)
    settings = load_settings(("", {"features": {"wav2vec2": {"model": str(tmp_path), "layer": 1}}})).features
    with torch.no_grad():
        layers = model.float()(torch.from_numpy(conditioned(noise(1)))[None], output_hidden_states=True).hidden_states
    np.testing.assert_allclose(Wav2Vec2FrontEnd(settings).extract(noise(1))[::2, 13:], layers[1][0], atol=1e-4)


def test_a_noisy_copy_gets_its_own_front_end_features(toy, monkeypatch):
    class Loudness:
        cepstra = 13

        def extract(self, samples):
            return np.full((frame_count(len(samples)), 14), np.log(samples.std()), np.float32)

    monkeypatch.setattr(perturbation, "load_front_end", lambda _: Loudness())
    monkeypatch.setattr(Utterance, "features", lambda self: Loudness().extract(self.samples()))
    shard = Shard(1, read_data_dir(toy / "data/test")[:1], {})
    copies = list(perturbation.perturbed(shard, 6, 0.1, np.zeros(40), None))
    np.testing.assert_allclose(
        [copy.inputs[0, -1] for copy in copies], [np.log(copy.samples.std()) for copy in copies], atol=0.03
    )


def test_a_front_end_declares_its_own_settings_and_frame_shift(monkeypatch):
    class Clock:
        cepstra, frame_shift = 0, 0.02

        class Options(msgspec.Struct, forbid_unknown_fields=True):
            gain: float = 1

        def __init__(self, settings, options):
            self.gain = options.gain

        def extract(self, samples):
            return self.gain * 0.02 * np.arange(len(samples) // 320 + 1)[:, None]

    def loaded(options):
        given = {"features": {"front_end": "clock", "options": {"clock": options}}}
        return front_end.load_front_end(load_settings(("", given)).features)

    monkeypatch.setattr(front_end, "find_plugin", lambda *_: SimpleNamespace(load=lambda: Clock))
    features = loaded({"gain": "3"}).extract(noise(1))
    np.testing.assert_allclose(features[:, 13], 3 * (0.0125 + 0.01 * np.arange(98)), atol=1e-5)
    np.testing.assert_array_equal(features[:, :13], mfcc(noise(1), FEATURES.mfcc))
    with pytest.raises(PhonetkError, match="features.options.clock.*gian"):
        loaded({"gian": "3"})
