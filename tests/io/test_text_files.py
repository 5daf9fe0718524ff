"""Labels, lexicons and settings as people save them."""

import random
import unicodedata

import pytest
from helpers import SHORT_GRID, needs, run, spoken

from phonetk.errors import PhonetkError
from phonetk.io.config import settings_from
from phonetk.io.ctm import parse_ctm, read_ctm
from phonetk.io.extras import require_extra
from phonetk.io.files import read_text
from phonetk.io.labels import check_labels, read_lab
from phonetk.io.line_index import OnDisk
from phonetk.io.textgrid import PHONE_TIERS, TextGrid, Tier, find_tier, read_textgrid, write_textgrid
from phonetk.io.tsv import Table, format_tsv
from phonetk.segments import Segment


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_line_ends(tmp_path, encoding):
    (tmp_path / "a").write_bytes("Où est l'été ?\r\nÇa, c’est un cœur.\r\n".encode(encoding))
    assert read_text(tmp_path / "a") == "Où est l'été ?\nÇa, c’est un cœur.\n"


def test_a_file_that_a_crash_filled_with_zeros_is_refused(tmp_path):
    (path := tmp_path / "wav.scp").write_bytes(b"u u.wav\nv v" + bytes(50))
    with pytest.raises(PhonetkError, match=r"wav\.scp: not text"):
        read_text(path)


def test_an_indexed_ctm_reads_like_a_whole_one_and_names_its_faults(tmp_path):
    text = "é 1 0 1 a\r\n\r\n;; a note\r\né 1 1 1 ʃ\r\nv 1 0 2 b"
    (path := tmp_path / "phones.ctm").write_bytes(text.encode("utf-8-sig"))
    assert dict(OnDisk([path], parse_ctm)) == read_ctm(path) and len(read_ctm(path)["é"]) == 2
    for content, message in (
        (b"u 1 0 1 a\nv 1 0 1 a\nu 1 1 1 a\n", "ctm:3: the lines of u are not together"),
        (b"u 1 0 1 a\nv 1 0 1 a\nv 1 x 1 a\n", "ctm:3: 'x' is not a number"),
        (text.encode("utf-16"), "save it as UTF-8"),
    ):
        path.write_bytes(content)
        with pytest.raises(PhonetkError, match=message):
            dict(OnDisk([path], parse_ctm))


def test_ipa_in_utf8_is_never_taken_for_another_encoding(tmp_path):
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(
            f"u 1 0.{n} 0.1 {rng.choice(['a', 'θ', 'tʰ', 'œ', 'ʒ', 'é'])}\n" for n in range(rng.randint(1, 5))
        )
        (tmp_path / "a").write_text(unicodedata.normalize("NFD", text), "utf-8")
        assert read_text(tmp_path / "a") == text


@pytest.mark.parametrize(
    "content",
    [
        "#\n0.25 125 sil\n0.5 125 a\n",
        "0 2500000 sil -3.2\r\n2500000 5000000 a -1\r\n",
        "0\t0,25\tsil\n\n0,25\t0,5\ta",
    ],
)
def test_lab_dialects(tmp_path, content):
    (tmp_path / "a.lab").write_text(content)
    assert read_lab(tmp_path / "a.lab") == spoken("sil", 0.25, "a", 0.5)


def test_labels_may_pass_the_end_by_rounding_only():
    assert check_labels(spoken("a", 1.01), 1.0, "f") == spoken("a", 1.0)
    with pytest.raises(PhonetkError, match="f: the label 'a' ends at 1.100"):
        check_labels(spoken("a", 1.1), 1.0, "f")


def test_textgrids_keep_signs_exponents_quotes_and_repeated_names(tmp_path):
    (tmp_path / "a").write_text(SHORT_GRID, "utf-16")
    grid = read_textgrid(tmp_path / "a")
    assert find_tier(grid, None, PHONE_TIERS, "a").entries == [
        Segment(-1, 6.25e-05, ""),
        Segment(6.25e-05, 2, 'ʃ "x" item [2]'),
    ]
    doubled = TextGrid(-1, 2, [*grid.tiers, Tier("a - Phones", [Segment(1, 1, "!")], points=True)])
    write_textgrid(tmp_path / "b", doubled)
    assert read_textgrid(tmp_path / "b") == doubled
    with pytest.raises(PhonetkError, match="choose one by number"):
        find_tier(doubled, "a - Phones", (), "b")
    (tmp_path / "a").write_text(SHORT_GRID[:-30], "utf-8")
    with pytest.raises(PhonetkError, match="truncated"):
        read_textgrid(tmp_path / "a")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("hmm: {mixturs: {}}", "unknown setting 'hmm.mixturs' .did you mean 'mixtures'"),
        ("elitist: {iterations: many}", "elitist.iterations"),
        ("elitist: {iterations: 1}\nelitist: {iterations: 2}", ":2: bad YAML: 'elitist' is set twice"),
        ("corpus: {speaker_pattern: (}", "bad YAML|regular expression"),
    ],
)
def test_bad_settings_are_named(tmp_path, content, message):
    (tmp_path / "my.yaml").write_text(content)
    with pytest.raises(PhonetkError, match=rf"my\.yaml.*({message})"):
        settings_from(tmp_path / "my.yaml")


def test_phones_that_yaml_would_convert_stay_text(tmp_path):
    (tmp_path / "my.yaml").write_text(
        "phones: {targets: [no, y, 2, on]}\nhmm:\n\tmixtures: {variance_floor:\u00a01e-3}", "utf-8"
    )
    settings = settings_from(tmp_path / "my.yaml")
    assert (settings.phones.targets, settings.hmm.mixtures.variance_floor) == (["no", "y", "2", "on"], 0.001)


@needs("praat")
@pytest.mark.parametrize("way", ["binary", "chronological text", "short text"])
def test_textgrids_as_praat_saves_them(tmp_path, way):
    tiers = [Tier("é", spoken("a", 0.5, 'ʃ "x" 𝄞!', 1, "é", 2)), Tier("points", [Segment(1, 1, "b")], points=True)]
    write_textgrid(tmp_path / "a", grid := TextGrid(0, 2, tiers))
    (tmp_path / "a.praat").write_text(f'Read from file: "a"\nSave as {way} file: "b"\n')
    run("praat", "--run", tmp_path / "a.praat")
    assert read_textgrid(tmp_path / "b") == grid


def test_the_language_chooses_a_legacy_files_code_page(tmp_path):
    for text, encoding, language in (
        ("Привет, мир", "cp1251", "ru-RU"),
        ("où", "cp1252", "fr"),
        ("Привет", "utf-8", "ru"),
    ):
        (tmp_path / "a").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "a", language) == text


def test_a_missing_extra_is_never_installed(monkeypatch):
    monkeypatch.setattr("subprocess.run", lambda *_, **__: pytest.fail("a program was run"))
    with pytest.raises(PhonetkError, match="install it with: .* -m pip install 'espeakng-loader"):
        require_extra("g2p", "no_such_module")


def test_spreadsheets_get_no_formulas():
    assert format_tsv(Table(["a"], [["=1+1"], ["@"], [-0.5], ["x\ty"]]), 1) == 'a\n\'=1+1\n@\n-0.5\n"x\ty"\n'
