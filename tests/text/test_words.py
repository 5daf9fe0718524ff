import pytest

from phonetk.io.config import load_settings
from phonetk.text.lexicon import parse_lexicon, realisations, split_unknown, without_stress
from phonetk.text.words import capitalised_inside, is_non_speech, spoken_words


@pytest.mark.parametrize(
    ("text", "language", "words"),
    [
        ("L’homme, M. Roy, a 21 ans [toux] !", "fr", "l'homme monsieur roy a vingt et un ans"),
        (
            "le 1er et la 1re : 2 500,5 %",
            "fr",
            "le premier et la première deux mille cinq cents virgule cinq pour cent",
        ),
        ("In 1984 it's the 3rd.", "en", "in nineteen eighty-four it's the third"),
        ("3,50 et 1.000 à 2,05 €", "fr-CA", "trois virgule cinquante et mille à deux euros cinq"),
        ("1.000 oder 3,5", "de", "eintausend oder drei komma fünf"),
        ("$5, $1.50, $2 million", "en", "five dollars one dollar fifty two million dollars"),
        ("1,000 or 3.50 or 3,50", "en", "one thousand or three point five zero or three point five zero"),
        ("हिन्दी भाषा, ที่นี่ كَتَبَ", None, "हिन्दी भाषा ที่นี่ كَتَبَ"),
    ],
)
def test_spoken_words(text, language, words):
    assert spoken_words(text, language) == words.split()


def test_proper_nouns_and_non_speech():
    assert capitalised_inside("Il vit à Paris. Merci d'Artagnan : Oui") == {"Paris", "Artagnan"}
    assert [is_non_speech(text) for text in ("[beep]", "(rires)", "oui [beep]")] == [True, True, False]


def test_lexicon_formats_and_liaison():
    assert without_stress(parse_lexicon(";;; c\nTHE  DH AH0\nTHE(2) DH IY1 # c\nx 0.5 EH1 K S\n", "")) == {
        "the": [("dh", "ax"), ("dh", "iy")],
        "x": [("eh", "k", "s")],
    }
    assert parse_lexicon("a 0.99 0 1 1.0 ə\nb 1 0.1 1.0 0 b i\n", "") == {"a": [("ə",)], "b": [("b", "i")]}
    assert parse_lexicon("y 1 n\nsi S 1\n", "") == {"y": [("1", "n")], "si": [("S", "1")]}
    lexicon = parse_lexicon("les l e z‿\nl' l\nami a m i\nmots m o\n", "")
    assert split_unknown(["l'ami", "les-mots"], lexicon) == ["l'", "ami", "les", "mots"]
    (linked,), _, (unlinked,), _ = realisations(
        ["les", "ami", "les", "mots"], lexicon, load_settings().phones.restricted_to("leamioz")
    )
    assert linked == [*unlinked, [[], ["z"]]]


def test_french_g2p_offers_mute_e_and_liaison():
    pytest.importorskip("phonemizer")
    from phonetk.text.g2p import guess_pronunciations

    found = guess_pronunciations([["petites", "et", "nuit"]], (), "fr-fr")
    assert found == {
        "petites": [("p", "ə", "t", "i", "t", "(ə)", "z‿")],
        "et": [("e",)],
        "nuit": [("n", "ɥ", "i", "t‿")],
    }
    assert guess_pronunciations([["il", "y", "a"]], {"il"}, "fr-fr")["y"][0] == ("i",)
