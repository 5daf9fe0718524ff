import itertools
from functools import cache

import numpy as np
import pytest
from helpers import ROOT, refusal, run, spoken
from scipy.stats import mannwhitneyu

from phonetk.io.tsv import read_tsv
from phonetk.scoring import roc, tokens
from phonetk.scoring.error_rate import count_errors
from phonetk.scoring.resampling import bootstrap_interval, paired_ratio_test, standardised_difference
from phonetk.scoring.time_alignment import overlapping_pairs, warp
from phonetk.scoring.timing import vot_errors
from phonetk.scoring.triggers import trigger_tables
from phonetk.segments import Segment


def random_tokens(rng, count):
    times = np.sort([0, *rng.random(count - 1), 1])
    return [Segment(a, b, rng.choice(list("abc"))) for a, b in itertools.pairwise(times)]


@pytest.mark.parametrize("seed", range(30))
def test_errors_are_the_edit_distance(seed):
    rng = np.random.default_rng(seed)

    @cache
    def distance(a, b):
        if not (a and b):
            return len(a + b)
        return min(distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0]))

    a, b = ("".join(rng.choice(list("abc"), rng.integers(9))) for _ in range(2))
    counts = count_errors(a, b)
    assert counts.min() >= 0 and counts[1:].sum() == distance(a, b)


@pytest.mark.parametrize("seed", range(30))
def test_dtw_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    reference, heard = random_tokens(rng, 5), random_tokens(rng, 6)
    pairs = [(r, h) for r in range(5) for h in range(6) if reference[r].overlap(heard[h]) > 0]
    assert pairs == [pair[:2] for pair in overlapping_pairs(reference, heard)]
    subsets = (
        c for n in range(6) for c in itertools.combinations(pairs, n) if len(dict(c)) == len({h for _, h in c}) == n
    )

    def merit(chosen):
        return (
            sum(reference[r].label == heard[h].label for r, h in chosen),
            len(chosen),
            sum(reference[r].overlap(heard[h]) for r, h in chosen),
        )

    assert merit(warp(reference, heard).items()) == pytest.approx(max(map(merit, subsets)))


def test_trigger_tables():
    reference, heard = spoken("p", 1, "p", 2, "b", 3, "a", 5), spoken("p", 1, "p", 2, "p", 3, "a", 4, "p", 5)
    elite, demoted = trigger_tables([(reference, heard, [False, True, False, False, False])], ["p"], ["b"])
    assert elite.rows == [["p", 50], ["b", 100], ["others", 0], ["insertions", 50]]
    assert demoted.rows[0] == ["p", 50]


def test_token_measures():
    heard = [
        Segment(0, 0.5, "p", 0.6),
        Segment(0.5, 1, "p", 0.9),
        Segment(1, 2, "t", 0.3),
        Segment(2, 3, "p", 0.2),
    ]
    rows = tokens.token_rows(spoken("p", 1, "t", 2, "k", 3), heard, "ptk")
    assert (tokens.hit_rate(rows), tokens.precision(rows)) == pytest.approx((200 / 3, 50))
    assert (tokens.precision_at(rows, 30), tokens.precision_at(rows, 55)) == pytest.approx((100, 200 / 3))
    assert tokens.calibration_error(rows) == pytest.approx((0.6 + 0.1 + 0.7 + 0.2) / 4)
    many = np.random.default_rng(0).integers(0, [2, 9], (300, 2)).astype(float)
    right, wrong = many[many[:, 0] == 1, 1], many[many[:, 0] == 0, 1]
    assert tokens.auroc(many) == pytest.approx(mannwhitneyu(right, wrong).statistic / len(right) / len(wrong))


def test_each_burst_takes_one_peak_and_both_denominators_count():
    peaks = np.array([[1.0, 0.5], [1.02, 0.9], [2.021, 0.8], [3.0, 0.7]])
    rows = roc.match_peaks(np.array([1.0, 2.0, 3.0, 4.0]), peaks, other_phones=10)
    assert rows[:4, roc.KIND].tolist() == [roc.FALSE, roc.HIT, roc.FALSE, roc.HIT]
    assert np.column_stack(roc.roc(rows))[-1].tolist() == [0.5, 50, 20, 50]


def test_equal_error_rate_of_two_gaussians():
    rng = np.random.default_rng(0)
    kinds = np.repeat([roc.HIT, roc.FALSE], 20000)
    rows = np.column_stack([kinds, rng.normal(2.0 * (kinds == roc.HIT)), 0 * kinds, 0 * kinds])
    assert roc.roc(rows).equal_error("events") == pytest.approx((15.87, 1), rel=0.04)
    curve = roc.roc(rows)
    corners = curve.corners()
    assert len(corners.missed) < 0.7 * len(curve.missed)
    assert np.trapezoid(corners.missed, corners.false_per_event) == pytest.approx(
        np.trapezoid(curve.missed, curve.false_per_event), rel=1e-12
    )


def test_the_hmm_point_joins_closures_and_vot_counts_misses():
    heard = spoken("cl", 1, "t", 1.1, "a", 2, "k", 2.1, "a", 3)
    assert roc.segment_rows(np.array([0.5, 2.5]), heard, "tk", ["cl"], 0)[:, 0].tolist() == [
        roc.HIT,
        roc.FALSE,
        roc.MISSED,
    ]
    np.testing.assert_allclose(vot_errors(heard, np.array([[1.01, 0.08], [2.03, 0.1]]), "tk", "a"), [-0.02, np.inf])


def test_resampling():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(100, 1))
    low, high = bootstrap_interval(list(values), np.mean, 2000)
    assert high - low == pytest.approx(3.92 * values.std() / 10, rel=0.1)
    same, better = (np.column_stack([rng.binomial(30, rate, 80), np.full(80, 30)]) for rate in (0.7, 0.8))
    assert paired_ratio_test(same, better) < 0.001 and paired_ratio_test(same, same[::-1]) == 1
    group, stratum = rng.integers(2, size=(2, 9000))
    rows = np.column_stack([group, stratum, rng.normal(100 * stratum + group, 2)])
    assert standardised_difference(rows) == pytest.approx(0.5, abs=0.06)


def test_the_scripts_agree_with_stage_8(toy):
    results = {(row["system"], row["measure"]): row["value"] for row in read_tsv(toy / "exp/results.tsv")}
    for script, output, system, measure, printed in [
        ("per", "elitist/decode_test/hyp.ctm", "elitist", "per", "%PER"),
        ("triggers", "elitist/decode_test/hyp.ctm", "elitist", "target_precision", "precision"),
        (
            "boundaries",
            "final/align_test/ali.ctm",
            "final",
            "boundaries_within_10ms",
            "boundaries_within_10ms",
        ),
        ("events", "detector/diff/test.events", "diff", "eer_per_stop", "eer_per_stop"),
    ]:
        assert f"{printed} {results[system, measure]}" in run(
            ROOT / f"utils/score_{script}.sh", toy / "data/test/phones.ctm", toy / "exp" / output
        )


def test_timit_labels_are_recognised_outside_a_recipe(tmp_path):
    (tmp_path / "ref").write_text("a-sx1 h# q ix tcl t\na-sa1 h# aa\n")
    (tmp_path / "hyp").write_text("a-sx1 sil ih cl d s\n")
    assert run(ROOT / "utils/score_per.sh", "ref", "hyp", cwd=tmp_path) == "%PER 50.00 [ 2 / 4, 1 ins, 0 del, 1 sub ]\n"
    assert "no line for a-sa1" in refusal(ROOT / "utils/score_per.sh", "ref", "hyp", "--config", "none", cwd=tmp_path)
