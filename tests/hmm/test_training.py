import itertools

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from phonetk.hmm.accumulation import accumulate
from phonetk.hmm.backends import load_backend
from phonetk.hmm.estimation import Statistics, flat_mixtures, update_mixtures
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.hmm.graphs import count_bigrams, estimate_bigram, states_of_phones
from phonetk.hmm.mixtures import Mixtures
from phonetk.hmm.paths import bounds_from_times, even_states, path_segments, token_phones, windows_around
from phonetk.hmm.scorers import MixtureScorer, SelectiveScorer, WindowedScorer
from phonetk.io.config import load_settings
from phonetk.io.records import load_record
from phonetk.jobs.pool import Jobs
from phonetk.segments import Segment
from phonetk.training.from_scratch import train_afresh
from phonetk.training.gmm_passes import Trainer, feature_stats
from phonetk.training.sampling import speaker_shards, utterances_of
from phonetk.workdir.lang import Lang

SETTINGS = load_settings()


def random_mixtures(rng, sizes=(1, 7, 4), width=5):
    return Mixtures.from_states(
        [(rng.dirichlet(np.ones(n)), rng.normal(size=(n, width)), rng.uniform(0.3, 2, (n, width))) for n in sizes]
    )


def joint(mixtures, state, x):
    weights, means, variances = mixtures.of_state(state)
    return np.log(weights) + norm.logpdf(x[:, None], means, np.sqrt(variances)).sum(axis=2)


@pytest.mark.parametrize("width", [5, 16, 39])
def test_scores_match_the_closed_form_and_do_not_depend_on_the_block(width):
    rng = np.random.default_rng(0)
    mixtures, x = random_mixtures(rng, width=width), rng.normal(0, 3, (301, width)).astype(np.float32)
    scorer = MixtureScorer(mixtures, x, 0.5)
    whole = scorer.scores(0, 301, np.arange(3))
    np.testing.assert_allclose(
        2 * whole.T, [logsumexp(joint(mixtures, s, x), axis=1) for s in range(3)], rtol=1e-4, atol=1e-4
    )
    assert np.array_equal(scorer.scores(37, 90, np.array([2, 1])), whole[37:90, [2, 1]])


def test_a_sketch_keeps_each_states_mean_and_variance():
    mixtures = random_mixtures(np.random.default_rng(0), (2, 30, 64))
    for state in range(3):
        (weights, means, variances), sketch = mixtures.of_state(state), mixtures.sketch.of_state(state)
        assert len(sketch[0]) <= 4
        np.testing.assert_allclose(sketch[0] @ sketch[1], weights @ means, atol=1e-5)
        np.testing.assert_allclose(
            sketch[0] @ (sketch[1] ** 2 + sketch[2]), weights @ (means**2 + variances), atol=1e-5
        )


def test_selective_scores_are_exact_near_the_best_and_do_not_depend_on_the_block():
    rng = np.random.default_rng(0)
    mixtures = random_mixtures(rng, [32] * 12, 20)
    mixtures.means[:] += np.repeat(rng.normal(0, 2, (12, 20)), 32, axis=0)
    x = (mixtures.means[rng.integers(12 * 32, size=200)] + rng.normal(size=(200, 20))).astype(np.float32)
    exact = MixtureScorer(mixtures, x, 0.5).scores(0, 200, np.arange(12))
    scorer = SelectiveScorer(mixtures, x, 0.5)
    selected = scorer.scores(0, 200, np.arange(12))
    assert np.array_equal(selected.max(axis=1), exact.max(axis=1)) and (selected != exact).mean() > 0.5
    assert np.array_equal(scorer.scores(37, 90, np.array([7, 1])), selected[37:90, [7, 1]])


def test_windowed_scores_are_exact_inside_the_windows():
    rng = np.random.default_rng(0)
    mixtures, x = random_mixtures(rng, [5] * 6), rng.normal(size=(120, 5)).astype(np.float32)
    nodes, windows = states_of_phones(rng.integers(2, size=12)), windows_around(np.arange(0, 121, 10), 7)
    exact = MixtureScorer(mixtures, x, 1).scores(0, 120, np.arange(6))
    part = WindowedScorer(mixtures, x, 1, nodes, windows).scores(30, 100, np.array([4, 0]))
    for column, state in enumerate((4, 0)):
        frames = [t for first, last in windows[nodes == state] for t in range(max(first, 30), min(last, 100))]
        assert frames and np.array_equal(part[np.array(frames) - 30, column], exact[frames, state])


def test_statistics_match_the_closed_form():
    rng = np.random.default_rng(1)
    mixtures, x, states = (
        random_mixtures(rng),
        rng.normal(size=(200, 5)).astype(np.float32),
        rng.integers(3, size=200, dtype=np.int32),
    )
    moments, likelihood = accumulate(mixtures, x, states)
    parts = [(joint(mixtures, s, x[states == s]), x[states == s]) for s in range(3)]
    expected = [
        np.exp(j - logsumexp(j, axis=1, keepdims=True)).T @ np.column_stack([o, o**2, np.ones(len(o))])
        for j, o in parts
    ]
    np.testing.assert_allclose(moments, np.vstack(expected), atol=0.01)
    assert likelihood == pytest.approx(sum(logsumexp(j, axis=1).sum() for j, _ in parts), rel=1e-5)


def test_em_finds_two_clusters_and_survives_constant_columns_and_empty_states():
    rng = np.random.default_rng(2)
    x = np.column_stack([rng.normal(np.repeat([-4, 4], [1500, 500])), np.ones(2000)]).astype(np.float32)
    settings = type(SETTINGS.hmm.mixtures)(2, 30, 0.01, 0)
    mixtures = flat_mixtures(2, 2)
    for number in range(60):
        mixtures = update_mixtures(
            mixtures, Statistics.collect(mixtures, x, np.zeros(2000, np.int32)), settings, 1.0, rng
        )
        assert np.isfinite(mixtures.means).all() and (mixtures.variances > 0).all(), number
    weights, means, variances = mixtures.of_state(0)
    np.testing.assert_allclose([*weights, *means[:, 0], *variances[:, 0]], [0.75, 0.25, -4, 4, 1, 1], atol=0.15)
    assert mixtures.of_state(1)[1][0, 0] == pytest.approx(x[:, 0].mean(), abs=1e-3)


@pytest.mark.parametrize(("frames", "split_mean"), [(1000, 0), (5000, 50)])
def test_a_broad_gaussian_is_split_before_a_heavy_one_only_in_a_state_with_much_data(frames, split_mean):
    rng = np.random.default_rng(0)
    means, deviations = np.repeat([[0, 1], [50, 3]], [frames * 3 // 5, frames * 2 // 5], axis=0).T
    x = rng.normal(means, deviations)[:, None].astype(np.float32)
    two = Mixtures.from_states([(np.full(2, 0.5), np.array([[0], [50]]), np.ones((2, 1)))])
    stats = Statistics.collect(two, x, np.zeros(frames, np.int32))
    three = update_mixtures(two, stats, type(SETTINGS.hmm.mixtures)(3, 20, 1e-4, 0), 1.0, rng)
    assert np.median(three.means) == pytest.approx(split_mean, abs=3)


@pytest.mark.parametrize("words", [False, True])
def test_every_alignment_of_training_is_pomegranates(toy, tmp_path, monkeypatch, words):
    from pomegranate.hmm import DenseHMM

    from phonetk.hmm.backends import native

    lang, frames, viterbi, forward = Lang.of(toy), [], DenseHMM.viterbi, DenseHMM.forward

    def counting(self, emissions):
        frames.append(int(emissions[:, :, :-1].isfinite().any(dim=2).sum()))
        return viterbi(self, emissions=emissions)

    def counting_forward(self, emissions):
        frames.append(int(emissions[:, 1:].any(dim=2).sum()))
        return forward(self, emissions=emissions)

    monkeypatch.setattr(DenseHMM, "viterbi", counting)
    monkeypatch.setattr(DenseHMM, "forward", counting_forward)
    monkeypatch.setattr(native, "_best_path", None)
    mono = load_record(toy / "exp/mono/model.safetensors", GmmHmm)
    schedule = type(SETTINGS.hmm.flat_start)(4, [2, 3, 4], 2, 3, 2 * words, 5)
    with Jobs(1) as jobs:
        shards = speaker_shards(lang.with_alignments(lang.data("train")), feature_stats, jobs)
        flat = GmmHmm.flat(lang.phones, lang.labels, mono.projection, 10)
        Trainer("pomegranate", SETTINGS.hmm.mixtures, schedule, lang).train(flat, shards, tmp_path, jobs)
    searches = sum(frames) / sum(len(utterance.states()) for utterance in utterances_of(shards))
    # An unconstrained search starts from each utterance's second frame.
    assert 2.98 < searches <= 3 if words else searches == 3


def test_both_backends_train_the_same_model_from_labels(toy, tmp_path):
    lang, mono = Lang.of(toy), load_record(toy / "exp/mono/model.safetensors", GmmHmm)
    with Jobs(1) as jobs:
        shards = speaker_shards(lang.with_alignments(lang.data("train")), feature_stats, jobs)
        native, dense = (
            train_afresh(mono, shards, SETTINGS.hmm, backend, tmp_path / backend, jobs)[0].mixtures
            for backend in ("native", "pomegranate")
        )
    assert np.array_equal(native.means, dense.means)


def test_bigram_rows_are_distributions_that_prefer_what_was_seen():
    bigram = np.exp(estimate_bigram(count_bigrams(np.array([0, 1, 0, 1, 0, 2]), 4)))
    np.testing.assert_allclose(bigram.sum(axis=1), 1)
    assert bigram[0, 1] > bigram[0, 2] > bigram[0, 3] > 0


@pytest.mark.parametrize("seed", range(20))
def test_label_times_survive_the_frame_grid(seed):
    rng = np.random.default_rng(seed)
    times = np.cumsum([0, *rng.uniform(0.001 if seed % 2 else 0.05, 0.12, 20)])
    frames, phones = max(60, int(times[-1] * 100) - 1), rng.integers(2, size=20)
    bounds = bounds_from_times([Segment(a, b, "") for a, b in itertools.pairwise(times)], frames)
    assert bounds[0] == 0 and bounds[-1] == frames and np.diff(bounds).min() >= 3
    states = even_states(phones, bounds)
    assert token_phones(states).tolist() == phones.tolist()
    if seed % 2 == 0:
        np.testing.assert_allclose([s.start for s in path_segments(states, "ab", times[-1])], times[:-1], atol=0.00501)


def test_a_demoted_twin_without_data_follows_its_elite_model(toy):
    mono = load_record(toy / "exp/mono/model.safetensors", GmmHmm)
    model = mono.with_units([0, 0], [False, True])
    x = np.random.default_rng(0).normal(size=(90, 39)).astype(np.float32)
    stats = Statistics.collect(model.mixtures, x, np.arange(90, dtype=np.int32) // 30)
    updated = model.updated(stats, SETTINGS.hmm.mixtures, SETTINGS.elitist.retraining, 2)
    mixtures = updated.mixtures
    for length in (1, 3, 30):  # however long its states last, a token stays elite
        scorer = updated.scorer(x.reshape(3, 30, 39)[:, :length].reshape(-1, 39))
        assert updated.search.decode([scorer], load_backend("native"))[0].max() < 3
    np.testing.assert_array_equal(mixtures.of_state(3)[1], mixtures.of_state(0)[1])
    assert np.abs(mixtures.of_state(3)[1]).max() < 3 < np.abs(mono.mixtures.of_state(0)[1]).max()
