"""Phones by their features, in every alphabet."""

import msgspec
import pytest

from phonetk.io.config import load_settings
from phonetk.phonetics.alphabets import read_labels
from phonetk.phonetics.features import feature_table
from phonetk.phonetics.ipa import read_ipa
from phonetk.phonetics.phone_set import demotion_mark
from phonetk.phonetics.respelling import respelt
from phonetk.segments import Segment

DEFAULTS = load_settings().phones


@pytest.mark.parametrize(
    ("stops", "others"),
    [
        ("q c ɟ kʷ tʼ tː ɓ cʰ k͡p t̪ʰ p' ᵐb g b:", "ə t͡ʃ ts ʔ ç ã m̩ sil"),
        ("t_h k_w b_< J\\ p_> t_d d`", "@\\ T S t_S n_d P K"),
        ("T_B K_I P_E", "AH0_I SIL CH_S"),
        ("P T K", ""),
        ("p t k q th kh", ""),
        ("p t k", "q th aa iy y pcl h#"),
        ("p pp t", "c ch sh a ur pau"),
    ],
)
def test_stops_in_any_spelling(stops, others):
    labels = [*stops.split(), *others.split()]
    assert read_labels(labels).classes.keys() == set(labels)
    assert DEFAULTS.restricted_to(labels).members("stop") == set(stops.split())


def test_features_are_panphons():
    import panphon

    table = panphon.FeatureTable()
    for symbol in [*feature_table().bases, "tʰ", "kʷ", "ã", "n̩", "pʼ", "aː"]:
        if phone := read_ipa(symbol):
            assert phone.head.features == dict(table.fts(symbol).items()), symbol


def test_targets_and_contexts_follow_the_alphabet():
    sampa = DEFAULTS.restricted_to("S s T t y E u A O~ @".split())
    assert sampa.targets == ["t", "s", "S"]
    assert sampa.contexts == {"front": ["E"], "rounded": ["y"], "back": ["u"], "open": ["A"], "nasal": ["O~"]}
    assert "y" not in DEFAULTS.restricted_to("y aa iy sh".split()).members("vowel")


def test_settings_override_features():
    given = msgspec.structs.replace(DEFAULTS, classes={"silence": ["sil"], "stop": ["t", "ch"]}, ipa={"x9": "a"})
    phones = given.restricted_to(["t", "k", "ch", "x9", "iy"])
    assert (phones.members("stop"), phones.members("vowel"), phones.members("affricate")) == (
        {"t", "ch"},
        {"x9", "iy"},
        set(),
    )
    assert read_labels(["T"], "x-sampa").classes == {"T": "fricative"}


@pytest.mark.parametrize("symbols", ["ʃ θ j ɑ tʰ", "S T j A t_h", "SH TH Y AA1 T", "sh th y aa t"])
def test_any_alphabet_is_respelt_in_a_models_labels(symbols):
    labels = ["aa", "iy", "s", "sh", "t", "th", "y", "sil"]
    new = respelt(symbols.split(), labels, DEFAULTS.restricted_to(labels))
    assert [new[symbol] for symbol in symbols.split()] == ["sh", "th", "y", "aa", "t"]


def test_the_demotion_mark_is_no_part_of_any_label():
    assert (demotion_mark(["p"]), demotion_mark(["p'"]), demotion_mark(["p'", "a~"])) == ("'", "~", "~~")


@pytest.mark.parametrize(("labels", "at_release"), [("aa tcl t aa", True), ("t aa kcl s", False), ("t aa", False)])
def test_stops_start_at_their_release_only_where_one_follows_a_closure(labels, at_release):
    phones = DEFAULTS.restricted_to(["aa", "t", "s", "tcl", "kcl"])
    assert phones.starts_at_release([Segment(0, 0, label) for label in labels.split()]) == at_release
