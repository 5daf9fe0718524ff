"""Loose floors on the TIMIT sample, which is fetched and cached. They catch a collapse, not a small loss."""

from itertools import pairwise

import numpy as np
import pytest
import soxr
from filelock import FileLock
from helpers import ROOT, run

from phonetk.audio.files import read_audio
from phonetk.corpora.downloads import timit_sample
from phonetk.io.tsv import read_tsv
from phonetk.model import Model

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
    assert results["final", "target_precision_at_55"] > 65 and results["final", "calibration_error"] < 0.1
    assert results["final", "boundaries_within_20ms"] > 88 and results["final", "vot_within_10ms"] > 68


@pytest.fixture(scope="module")
def speech():
    """Eight sentences by a test speaker."""
    return np.concatenate([read_audio(path) for path in sorted(timit_sample().glob("dr4-maeb0/s[ix]*.wav"))])


@pytest.fixture(scope="module")
def english(timit):
    return Model.load(timit / "exp/final")


def share_kept(before, after):
    return np.mean([any(a.phone == b.phone and abs(a.start - b.start) <= 0.02 for b in after) for a in before])


def sine(hertz, like):
    return like.std() * np.sin(2 * np.pi * hertz * np.arange(len(like)) / 16000)


@pytest.mark.parametrize(
    "accident",
    [
        lambda x: 0.01,
        lambda x: sine(50, x) / 10,
        lambda x: sum(sine(60 * k, x) / 15 / k for k in (1, 2, 3)),
        lambda x: sine(23, x) / 2,
    ],
    ids=["offset", "hum", "buzz", "rumble"],
)
def test_low_noise_changes_neither_bursts_nor_vots(english, speech, accident):
    before, after = (english.annotate((samples, 16000)).events for samples in (speech, speech + accident(speech)))
    measured = [[(event.time, event.vot) for event in events if event.vot is not None] for events in (before, after)]
    kept = [
        any(abs(time - t) <= 0.0021 and abs(vot - v) <= 0.0051 for t, v in measured[1]) for time, vot in measured[0]
    ]
    assert len(kept) > 20 and np.mean(kept) >= 0.85


def test_level_is_local_and_ignores_a_slam(english, speech):
    quiet = speech * 0.003 / speech.std()
    slam = np.random.default_rng(0).uniform(-0.9, 0.9, 6400)
    even = english.annotate((np.concatenate([quiet, 0 * slam, quiet]), 16000)).tokens
    for changed in ([quiet, slam, quiet], [quiet * 18, 0 * slam, quiet]):
        assert share_kept(even, english.annotate((np.concatenate(changed), 16000)).tokens) >= 0.88


def test_a_telephone_recording_does_not_change_its_speakers_others(english, speech):
    wide, narrow = (speech[:160000], 16000), (soxr.resample(speech, 16000, 8000), 8000)
    assert english.annotate(wide, english.speaker([narrow, wide])).tokens == english.annotate(wide).tokens


def test_an_unreleased_stop_has_a_place_in_ipa(timit, speech):
    phones = {token.phone for token in Model.load(timit / "exp/final", "ipa").annotate((speech, 16000)).tokens}
    unreleased = {phone[0] for phone in phones if "\u031a" in phone}
    assert unreleased and unreleased <= set("ptkbdɡ")


def test_another_recordings_transcript_is_flagged(english, sentences):
    assert not any(english.align(sentence.audio, sentence.text).misfits for sentence in sentences)
    assert sum(bool(english.align(a.audio, b.text).misfits) for a, b in pairwise(sentences)) >= len(sentences) - 2


def test_an_english_model_aligns_french_words_with_a_mute_e(timit, sentences):
    annotation = Model.load(timit / "exp/final", language="fr").align(sentences[0].audio, "une porte")
    assert [row.word for row in annotation.word_rows] == ["une", "porte"]
