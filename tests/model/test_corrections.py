"""What a person does in Praat, and the rows that come of it."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import spoken

from phonetk.io.textgrid import TextGrid, Tier
from phonetk.model import Annotation, Event, Segment, Token
from phonetk.model.corrections import Readback, Written

PHONES = spoken("sil", 0.1, "b", 0.2, "a", 0.4, "t", 0.55, "a", 0.8)
TOKENS = [Token("f", *phone[:3], True, 0.9, "s", None, None, None, n) for n, phone in enumerate(PHONES, 1)]


def stop(time, vot, token):
    return Event("f", time, "burst", 0.9, vot, 0.08, *[None] * 9, max(-vot, 0), max(vot, 0), 0, 0.7, token)


WHOLE = Annotation("f", 0.8, TOKENS, [stop(0.19, -0.08, 2), stop(0.5, 0.05, 4)])
LEAD, LAG = Segment(0.11, 0.19, "-80"), Segment(0.5, 0.55, "50")


def read_back(*users, **edited):
    tiers = [replace(tier, entries=edited.get(tier.name, tier.entries)) for tier in WHOLE.tiers()]
    (labelling,) = Readback(
        TextGrid(0, 0.8, [*users, *tiers]), Written(WHOLE.tiers(), TOKENS, WHOLE.events), "f", "s"
    ).labellings()
    return labelling


def points(*times):
    return [Segment(time, time, "0.90") for time in times]


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ({}, [(0.19, -0.08, "model"), (0.5, 0.05, "model")]),
        ({"vot": [LEAD, LAG._replace(end=0.57)]}, [(0.19, -0.08, "model"), (0.5, 0.07, "corrected")]),
        ({"vot": [LEAD, LAG._replace(start=0.49)]}, [(0.19, -0.08, "model"), (0.49, 0.06, "corrected")]),
        ({"vot": [LEAD._replace(end=0.18), LAG]}, [(0.18, -0.07, "corrected"), (0.5, 0.05, "model")]),
        ({"vot": [Segment(0.19, 0.2, "-80"), LAG]}, [(0.19, 0.01, "corrected"), (0.5, 0.05, "model")]),
        ({"bursts": points(0.19, 0.51)}, [(0.19, -0.08, "model"), (0.51, 0.04, "corrected")]),
        ({"bursts": points(0.19)}, [(0.19, -0.08, "model"), (None, None, "corrected")]),
        ({"vot": [LEAD]}, [(0.19, -0.08, "model"), (0.5, None, "corrected")]),
        (
            {"vot": [LEAD, LAG, Segment(0.7, 0.72, "x")]},
            [(0.19, -0.08, "model"), (0.5, 0.05, "model"), (0.7, 0.02, "corrected")],
        ),
        ({"vot": [LEAD, LAG._replace(label="99")]}, [(0.19, -0.08, "model"), (0.5, 0.05, "model")]),
    ],
)
def test_times_win_over_labels(edited, expected):
    assert [(event.time, event.vot, event.source) for event, _ in read_back(**edited).stops] == expected


def test_a_rejected_lead_keeps_its_sign():
    (event, rejected), _ = read_back(vot=[LEAD._replace(label="reject"), LAG]).stops
    assert (event.vot, rejected) == (-0.08, True)


def test_moved_relabelled_and_added_phones():
    tokens = read_back(phones=spoken("sil", 0.1, "p", 0.2, "a", 0.4, "t", 0.55, "a", 0.7, "n", 0.8)).tokens
    assert [token.source for token in tokens] == ["model", "corrected", "model", "model", "corrected", "corrected"]
    assert [token.token for token in tokens] == [1, 2, 3, 4, 5, 6] and tokens[2].previous == "p"
    assert np.isnan(tokens[1].confidence) and tokens[4].confidence == 0.9


def test_a_users_own_tier_comes_first():
    labelling = read_back(Tier("segments", spoken("b", 0.2, "a", 0.4)))
    assert labelling.phones.name == "segments" and not labelling.tokens


def test_a_users_words_are_no_correction_of_ours():
    assert {token.source for token in read_back(Tier("words", [Segment(0.1, 0.8, "bata")])).tokens} == {"model"}
