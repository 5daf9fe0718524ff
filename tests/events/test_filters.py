import itertools

import numpy as np
from scipy.signal import find_peaks

from phonetk.events.filters import (
    RecursiveLeastSquares,
    normal_equations,
    pick_peaks,
    regression,
    solve_filter,
)
from phonetk.events.targets import bursts_inside
from phonetk.features.multitaper import multitaper
from phonetk.workdir.lang import Lang


def test_peaks_match_scipy():
    output = np.random.default_rng(0).normal(size=5000)
    assert pick_peaks(output).tolist() == find_peaks(output, distance=20)[0].tolist()


def test_recursive_and_batch_least_squares_agree(toy):
    utterance = Lang.of(toy).labelled("train", toy / "exp/detector/reference/train.ctm")[0]
    stream, bursts = utterance.stream(), utterance.burst_times()
    windows, target = regression(stream, bursts, 5, 6)
    assert windows.shape == (len(stream) - 10 * len(bursts), 33) and target.sum() == len(bursts)
    batch, recursive = solve_filter(normal_equations(windows, target), 3), RecursiveLeastSquares(5, 3)
    recursive.update(windows, target)
    np.testing.assert_allclose(recursive.filter.taps, batch.taps, atol=1e-6)
    np.testing.assert_allclose(batch.taps.ravel(), np.linalg.lstsq(windows, target)[0], atol=1e-4)
    np.testing.assert_allclose(batch(stream)[:50], windows[:50] @ batch.taps.ravel(), atol=1e-9)


def test_bursts_are_found_inside_whole_stops(toy):
    for utterance in Lang.of(toy).labelled("test", toy / "exp/detector/reference/test.ctm"):
        pairs = itertools.pairwise(utterance.phones())
        whole = [release._replace(start=closure.start) for closure, release in pairs if closure.label == "cl"]
        found = bursts_inside(whole, "ptkd", multitaper(utterance.samples()))
        np.testing.assert_allclose(found, utterance.burst_times(), atol=0.004)
