import numpy as np
from helpers import ROOT, spoken

from phonetk.elitist.relabel import Tokens, relabel
from phonetk.elitist.units import Units
from phonetk.io.config import recipe_overrides, settings_from


def test_relabelling_needs_time_and_an_elite_model_and_is_for_good():
    reference = spoken("p", 1, "t", 2, "k", 3, "s", 4, "a", 9)
    heard = spoken("p", 1, "t", 2, "k", 3, "a", 8, "s", 9)
    flags, counts = relabel(
        Tokens(reference, [False, True, False, False, False]), Tokens(heard, [False, False, True, False, False]), "ptks"
    )
    assert flags == [False, True, True, True, False]
    assert counts.tolist() == [[5, 2, 1, 1, 1], [4, 1, 1, 1, 1]]


def test_french_contexts_turn_36_labels_into_66():
    phones = settings_from(*recipe_overrides(ROOT / "egs/bref")).phones
    labels = phones.inventory
    units = Units.of(labels, phones.restricted_to(labels), with_contexts=True)
    assert (len(labels), units.count) == (36, 66)
    found = units.elite_units(
        np.array([labels.index(phone) for phone in ["p", "i", "p", "e", "p", "a", "p", "ʁ", "p"]])
    )[::2]
    assert found[0] == found[1] != found[2] != found[3] == found[4]
