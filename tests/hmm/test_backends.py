"""The conformance suite: every registered backend against brute force, with pruning off."""

import itertools
import subprocess
import sys
from importlib.metadata import entry_points

import numpy as np
import pytest
from scipy.special import logsumexp

from phonetk.errors import PhonetkError
from phonetk.hmm.backends import TableScorer, Task, load_backend
from phonetk.hmm.graphs import Graph, free_bigram, phone_chain, phone_loop, word_graph
from phonetk.hmm.paths import even_states, windows_around


@pytest.fixture(params=[entry.name for entry in entry_points(group="phonetk.backends")])
def backend(request):
    return load_backend(request.param)


def table(rng, frames, states):
    return TableScorer(rng.normal(0, 3, (frames, states)).astype(np.float32))


def random_graph(rng, nodes=4):
    sources, targets = np.nonzero(rng.random((nodes, nodes)) < 0.6)
    initial, final = np.where(rng.random((2, nodes)) < 0.6, rng.normal(size=(2, nodes)), -np.inf)
    return Graph(rng.integers(3, size=nodes), sources, targets, rng.normal(size=len(sources)), initial, final)


def every_path(task):
    graph, frames = task.graph, task.scorer.frames
    edges = np.full((len(graph), len(graph)), -np.inf)
    edges[graph.sources, graph.targets] = graph.weights
    paths = np.array(list(itertools.product(range(len(graph)), repeat=frames)))
    emitted = task.scorer.table[np.arange(frames), graph.states[paths]].sum(axis=1)
    return paths, graph.initial[paths[:, 0]] + edges[paths[:, :-1], paths[:, 1:]].sum(axis=1) + graph.final[
        paths[:, -1]
    ] + emitted


@pytest.mark.parametrize("seed", range(25))
def test_a_ragged_batch_matches_brute_force(backend, seed):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng)
    tasks = [Task(graph, table(rng, frames, 3)) for frames in (5, 1, 6, 2)]
    for task, best, posterior in zip(tasks, backend.best_paths(tasks), backend.posteriors(tasks), strict=True):
        paths, scores = every_path(task)
        if scores.max() == -np.inf:
            assert best is None and posterior is None
            continue
        assert best.nodes.tolist() == paths[scores.argmax()].tolist()
        assert best.score == pytest.approx(scores.max(), abs=1e-4)
        shares = np.exp(scores - logsumexp(scores))
        expected = [np.bincount(column, shares, len(graph)) for column in paths.T]
        np.testing.assert_allclose(posterior, expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_windows_give_the_best_path_inside_them(backend, seed):
    rng = np.random.default_rng(seed)
    phones, slack = rng.integers(4, size=30), seed % 4 * 3
    bounds = np.cumsum([0, *rng.integers(3, 9, 30)])
    graph, windows = phone_chain(phones).expand(rng.uniform(0.2, 0.9, 12), 1.0), windows_around(bounds, slack)
    scorer = table(rng, bounds[-1], 12)
    frame = np.arange(bounds[-1])[:, None]
    masked = np.where((frame >= windows[:, 0]) & (frame < windows[:, 1]), scorer.table[:, graph.states], -np.inf)
    best = graph.initial + masked[0]
    for row in masked[1:]:
        best = np.maximum(best + graph.weights[0::2], np.append(-np.inf, best[:-1] + graph.weights[1::2])) + row
    (path,) = backend.best_paths([Task(graph.limited_to(windows), scorer)])
    assert path.score == pytest.approx(best[-1] + graph.final[-1], abs=1e-2)
    assert path.nodes[-1] == len(graph) - 1 and np.isfinite(masked[frame[:, 0], path.nodes]).all()


@pytest.mark.parametrize("longest", [4, 12])
def test_a_pruned_search_follows_a_long_transcript(backend, longest):
    rng = np.random.default_rng(0)
    phones = np.arange(900) % 5 + 1
    truth = even_states(phones, np.cumsum([0, *rng.integers(3, longest, 900)]))
    scores = rng.normal(0, 1, (len(truth), 18)).astype(np.float32) + 12 * np.eye(18, dtype=np.float32)[truth]
    graph = word_graph([[[[word]]] for word in phones.reshape(-1, 3).tolist()], pause=0).expand(np.full(18, 0.5), 1.0)
    (path,) = backend.best_paths([Task(graph, TableScorer(scores))], beam=40)
    assert graph.states[path.nodes].tolist() == truth.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_pruned_searches_of_words_with_long_rivals_and_pauses_are_exact_on_clear_speech(backend, seed):
    rng, tasks, truths = np.random.default_rng(seed), [], []
    for word_count in (1, 12, 5):
        words = [[rng.integers(1, 20, rng.integers(1, 30)).tolist() for _ in range(3)] for _ in range(word_count)]
        phones = np.concatenate([[0, *ways[rng.integers(3)]] for ways in words])
        lengths = np.where(phones == 0, rng.integers(3, 900, len(phones)), rng.integers(3, 14, len(phones)))
        truths.append(even_states(phones, np.cumsum([0, *lengths])))
        scores = rng.normal(0, 1, (len(truths[-1]), 60)) + 12 * np.eye(60)[truths[-1]]
        graph = word_graph([[[[way]] for way in ways] for ways in words], pause=0).expand(np.full(60, 0.5), 1.0)
        tasks.append(Task(graph, TableScorer(scores.astype(np.float32))))
    exact = load_backend("native").best_paths(tasks)
    for task, truth, path, best in zip(tasks, truths, backend.best_paths(tasks, beam=40), exact, strict=True):
        assert task.graph.states[path.nodes].tolist() == truth.tolist()
        assert path.score == pytest.approx(best.score)


@pytest.mark.parametrize("seed", range(10))
def test_a_pruned_search_of_noise_finds_a_legal_path_whenever_one_fits(backend, seed):
    rng = np.random.default_rng(seed)
    graph = phone_chain(rng.integers(4, size=100)).expand(rng.uniform(0.2, 0.9, 12), 1.0)
    too_short, *paths = backend.best_paths([Task(graph, table(rng, n, 12)) for n in (299, 300, 301, 340, 2000)], 5)
    assert too_short is None
    for path in paths:
        assert (path.nodes[0], path.nodes[-1]) == (0, 299) and set(np.diff(path.nodes)) <= {0, 1}


@pytest.mark.parametrize("spread", [0.01, 0.1, 1])
def test_a_pruned_loop_search_is_exact_among_near_ties(backend, spread):
    rng = np.random.default_rng(0)
    graph = phone_loop(free_bigram(6) + rng.normal(0, spread, (7, 7)), bonus=1.5).expand(np.full(18, 0.5), 0.2)
    tasks = [Task(graph, TableScorer(table(rng, frames, 18).table, spread / 3)) for frames in (400, 3, 250)]
    for path, exact in zip(backend.best_paths(tasks, 12), load_backend("native").best_paths(tasks), strict=True):
        assert path.nodes.tolist() == exact.nodes.tolist()


def test_a_beam_too_narrow_to_reach_the_end_still_finds_a_path(backend):
    scores = np.zeros((12, 9), np.float32)
    scores[:, 0] = 100
    (path,) = backend.best_paths([Task(phone_chain(np.arange(3)).expand(np.full(9, 0.5), 1.0), TableScorer(scores))], 1)
    assert path.nodes.tolist() == [0, 0, 0, *range(9)]
    (path,) = backend.best_paths(
        [Task(phone_loop(free_bigram(3)).expand(np.full(9, 0.5), 1.0), TableScorer(scores))], 1
    )
    assert path.nodes.tolist() == [0] * 10 + [1, 2]


@pytest.mark.parametrize("scores", [np.zeros((0, 6)), np.zeros((2, 6)), np.full((9, 6), np.nan)])
def test_impossible_input_has_no_path(backend, scores):
    task = Task(phone_loop(free_bigram(2)).expand(np.full(6, 0.5), 1.0), TableScorer(scores.astype(np.float32)))
    assert backend.best_paths([task]) == backend.best_paths([task], 10) == [None]
    assert list(backend.posteriors([task])) == [None]


def test_posteriors_of_a_wrong_transcript_are_right_or_refused(backend):
    scores = np.full((6, 6), -400, np.float32)
    scores[:, 0] = 0
    task = Task(phone_chain(np.arange(2)).expand(np.full(6, 0.5), 1.0), TableScorer(scores))
    try:
        (posterior,) = backend.posteriors([task])
    except PhonetkError as error:
        assert "underflowed" in str(error) and type(backend).__name__ == "PomegranateBackend"
    else:
        np.testing.assert_allclose(posterior, np.eye(6), atol=1e-6)


def test_pomegranate_refuses_a_graph_past_its_limit():
    graph = phone_chain(np.zeros(700, int)).expand(np.full(3, 0.5), 1.0)
    with pytest.raises(PhonetkError, match="2100 states is past"):
        load_backend("pomegranate").best_paths([Task(graph, TableScorer(np.zeros((3000, 3), np.float32)))])


@pytest.mark.parametrize("seed", range(6))
def test_a_phone_loop_matches_brute_force(backend, seed):
    rng = np.random.default_rng(seed)
    graph = phone_loop(rng.normal(-1, 1, (3, 3))).expand(rng.uniform(0.2, 0.9, 6), 1.0)
    task = Task(graph, table(rng, 7, 6))
    paths, scores = every_path(task)
    (best,), (posterior,) = backend.best_paths([task]), backend.posteriors([task])
    assert graph.as_loop and best.nodes.tolist() == paths[scores.argmax()].tolist()
    assert best.score == pytest.approx(scores.max(), abs=1e-4)
    shares = np.exp(scores - logsumexp(scores))
    np.testing.assert_allclose(posterior, [np.bincount(column, shares, 6) for column in paths.T], atol=1e-5)


@pytest.mark.parametrize("spread", [0, 3, 900])
def test_the_native_loop_searches_equal_those_of_any_graph_even_past_underflow(spread):
    rng, native = np.random.default_rng(0), load_backend("native")
    graph = phone_loop(free_bigram(20) + rng.normal(0, min(spread, 3), (21, 21))).expand(rng.uniform(0.2, 0.9, 60), 1.0)
    scorer = TableScorer(table(rng, 200, 60).table, max(spread, 1) / 3)
    tasks = [Task(graph, scorer), Task(graph.limited_to(np.tile([0, 200], (60, 1))), scorer)]
    loop, general = native.best_paths(tasks)
    assert loop.nodes.tolist() == general.nodes.tolist() and loop.score == pytest.approx(general.score)
    np.testing.assert_allclose(*native.posteriors(tasks), atol=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_pruned_search_of_chains_is_exact_on_speech_of_any_pace(backend, seed):
    rng, tasks = np.random.default_rng(seed), []
    for count, longest in ((1, 50), (200, 4), (40, 300), (90, 12)):
        phones = rng.integers(20, size=count)
        truth = even_states(phones, np.cumsum([0, *rng.integers(3, longest, count)]))
        scores = rng.normal(0, 1, (len(truth), 60)) + 3 * np.eye(60)[truth]
        graph = phone_chain(phones).expand(rng.uniform(0.2, 0.9, 60), 1.0)
        tasks.append(Task(graph, TableScorer(scores.astype(np.float32))))
    for path, exact in zip(backend.best_paths(tasks, 60), load_backend("native").best_paths(tasks), strict=True):
        assert path.nodes.tolist() == exact.nodes.tolist() and path.score == pytest.approx(exact.score, abs=1e-2)


@pytest.mark.parametrize("scores", [np.zeros((0, 6)), np.zeros((5, 6)), np.full((90, 6), np.nan)])
def test_an_impossible_chain_has_no_path(backend, scores):
    task = Task(phone_chain(np.arange(2)).expand(np.full(6, 0.5), 1.0), TableScorer(scores.astype(np.float32)))
    assert backend.best_paths([task], 10) == [None]


def test_pomegranate_loads_without_apricot_and_can_still_call_it():
    script = """
import sys, numpy
import phonetk.hmm.backends.dense
assert "apricot" not in sys.modules and "sklearn" not in sys.modules
from pomegranate._utils import FeatureBasedSelection
assert len(FeatureBasedSelection(2).fit_transform(numpy.eye(5))) == 2
"""
    subprocess.run([sys.executable, "-c", script], check=True)
