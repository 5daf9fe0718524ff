"""Loose floors on the TIMIT sample, which is fetched and cached. They catch a collapse, not a small loss."""

import pytest
from filelock import FileLock
from helpers import ROOT, run

from phonetk.corpora.downloads import timit_sample
from phonetk.io.tsv import read_tsv

# Far less training than the recipe's, to fit a test run.
QUICK = """
hmm: {search: {acoustic_scales: [0.2], phone_bonuses: [0]}}
elitist: {iterations: 1, variants: []}
recogniser: {folds: 2, augmentation: {copies: 5}}
detectors: {augmentation: {copies: 3}}
report: {bootstrap_samples: 40}
"""


@pytest.fixture(scope="session")
def timit(shared_folder):
    """A finished run of the TIMIT recipe. Do not change it."""
    work = shared_folder / "timit"
    with FileLock(f"{work}.lock"):
        if not (work / "exp/results.tsv").exists():
            (settings := shared_folder / "quick.yaml").write_text(QUICK)
            options = "--corpus", timit_sample(), "--config", settings, "--backend", "native"
            run(ROOT / "egs/timit/run.sh", "--work", work, *options)
    return work


def test_the_recipe_learns_english(timit):
    results = {(row["system"], row["measure"]): float(row["value"]) for row in read_tsv(timit / "exp/results.tsv")}
    assert results["mono", "per"] < 45 and results["final", "per"] < 45
    assert results["linear", "eer_per_non_stop_phone"] < 17 and results["nonlinear", "eer_per_non_stop_phone"] < 10
    assert results["final", "target_precision_at_55"] > 75 and results["final", "calibration_error"] < 0.1
    assert results["final", "boundaries_within_20ms"] > 88 and results["final", "vot_within_10ms"] > 68
