import numpy as np

from phonetk.audio.files import read_audio
from phonetk.features.mfcc import frame_count
from phonetk.model.analysis import ANALYSIS_STEPS, Analysis
from phonetk.model.inventory import Inventory
from phonetk.recogniser.interface import Speech


def test_only_the_parts_that_are_asked_for_are_computed(model, recordings):
    steps = []
    analysis = Analysis(
        model.package, Inventory.of(model.package), read_audio(recordings / "s1.wav"), step=lambda: steps.append(1)
    )
    assert analysis.duration > 1 and not steps
    analysis.best_states()
    assert len(steps) == 1
    analysis.tokens(analysis.best_states(), model.package.calibration)
    analysis.stops()
    assert len(steps) == ANALYSIS_STEPS


def test_a_recogniser_scores_the_phones_that_it_is_given(model, recordings):
    recogniser, samples = model.package.recogniser, read_audio(recordings / "s1.wav")
    speech = Speech(samples, None, np.zeros((frame_count(len(samples)), 0), np.float32))
    whole, few = recogniser.hear(speech, recogniser.labels), recogniser.hear(speech, ["sil", "aa"])
    np.testing.assert_array_equal(few.scores[:, 3:], whole.scores[:, 3 * recogniser.labels.index("aa") :][:, :3])
    np.testing.assert_allclose(np.exp(few.search.bigram).sum(axis=1), 1)
    assert few.search.labels == ["sil", "aa"]
