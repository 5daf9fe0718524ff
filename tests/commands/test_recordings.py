"""annotate, align, extract, enhance, plot and the Python API."""

import itertools
import pickle
import re
import shutil
import subprocess

import msgspec
import numpy as np
import pytest
import soundfile
import soxr
from helpers import ROOT, needs, noise, refusal, run, shell

from phonetk.audio.files import read_audio, write_wav
from phonetk.cli.main import build_parser
from phonetk.io.ctm import read_ctm
from phonetk.io.labels import read_phn
from phonetk.io.textgrid import TextGrid, Tier, read_textgrid, write_textgrid
from phonetk.io.tsv import read_tsv
from phonetk.model import PhonetkError, Segment
from phonetk.model.spelling import Spelling


def bursts(annotation):
    return np.array([event.time for event in annotation.events])


def test_a_moved_model_reproduces_stage_7(toy, final, recordings, tmp_path):
    run(
        "phonetk",
        "annotate",
        shutil.copytree(final, tmp_path / "moved"),
        recordings,
        "--out",
        tmp_path / "out",
    )
    expected = [token for own in read_ctm(final / "decode_test/hyp.ctm").values() for token in own]
    rows = read_tsv(tmp_path / "out/tokens.tsv")
    assert list(rows[0])[:6] == ["file", "start", "end", "phone", "elite", "confidence"]
    assert [(float(row["start"]), row["phone"]) for row in rows] == [(token.start, token.label) for token in expected]
    assert list(read_tsv(tmp_path / "out/events.tsv")[0])[:5] == ["file", "time", "event", "score", "vot"]


def test_format_level_and_length_do_not_move_bursts(model, recordings):
    samples = read_audio(recordings / "s1.wav")
    plain = bursts(model.annotate((samples, 16000)))
    wide = soxr.resample(samples, 16000, 44100)
    for audio in ((samples / 10, 16000), (np.column_stack([wide, -wide]), 44100)):
        np.testing.assert_allclose(bursts(model.annotate(audio)), plain, atol=0.002)
    period = samples[: len(samples) // 160 * 160]
    repeated = bursts(model.annotate((np.tile(period, 40), 16000))).reshape(40, -1)
    np.testing.assert_allclose(
        repeated - np.arange(40)[:, None] * len(period) / 16000, np.tile(plain, (40, 1)), atol=0.002
    )


@needs("praat")
def test_odd_recordings_finish_a_bad_one_is_named_and_praat_opens_everything(final, recordings, tmp_path):
    speech = read_audio(recordings / "s1.wav")
    odd = {
        "empty": speech[:0],
        "tiny": speech[:90],
        "silent": np.zeros(9000),
        "hiss": noise(1),
        'é "x" =1': np.clip(30 * speech, -1, 1),
        "s1": speech,
    }
    for name, samples in odd.items():
        write_wav(tmp_path / "odd" / f"{name}.wav", samples)
    (tmp_path / "odd/bad.wav").write_bytes((recordings / "s1.wav").read_bytes()[:999])
    assert "bad.wav: truncated" in refusal(
        "phonetk", "annotate", final, "odd", "eve", "--labels", "ipa", "--out", "out", cwd=tmp_path
    )
    rows = read_tsv(tmp_path / "out/tokens.tsv")
    assert {row["phone"] for row in rows if row["file"] in ("odd/silent.wav", "odd/tiny.wav")} == {"sil"}
    assert "ʃ" in (heard := {row["phone"] for row in rows}) and "sh" not in heard
    grids = list((tmp_path / "out").rglob("*.TextGrid"))
    assert len(grids) == 12
    script = "".join(
        f'Read from file: "{str(grid).replace(chr(34), 2 * chr(34))}"\nn = Get number of tiers\nappendInfoLine: n\n'
        for grid in grids
    )
    (tmp_path / "open.praat").write_text(script, "utf-8")
    assert run("praat", "--run", tmp_path / "open.praat").split() == ["5"] * 12


def test_marked_stops_are_measured_and_no_textgrid_of_the_users_is_replaced(final, recordings):
    phones = read_phn(recordings / "s1.phn", 16000)
    marks = [Segment(0.01, 0.05, "k"), *(phone for phone in phones if phone.label != "sil")]
    theirs = TextGrid(
        0,
        phones[-1].end,
        [Tier("phones", marks), Tier("words", [Segment(0, phones[-1].end, "=all")]), Tier("words", [], True)],
    )
    write_textgrid(recordings / "s1.TextGrid", theirs)
    original = (recordings / "s1.TextGrid").read_bytes()
    command = "phonetk", "annotate", final, recordings / "s1.wav", "--tier", "phones", "--out", recordings
    for _ in range(2):
        run(*command)
    assert (recordings / "s1.TextGrid").read_bytes() == original and len(list(recordings.glob("*.TextGrid"))) == 2
    written = read_textgrid(recordings / "s1.phonetk.TextGrid").tiers
    assert [tier.name for tier in written[:4]] == ["phones", "words", "words", "phonetk-phones"] and written[
        0
    ].labelled == marks
    missing, *rows = read_tsv(recordings / "events.tsv")
    assert (missing["time"], missing["reason"], missing["word"]) == ("", "no burst found", "'=all")
    stops = [(closure, stop) for closure, stop in itertools.pairwise(phones) if closure.label == "cl"]
    measured = [(float(row["time"]), float(row["closure"])) for row in rows]
    np.testing.assert_allclose(
        measured, [(stop.start, closure.end - closure.start) for closure, stop in stops], atol=0.006
    )
    edited = (recordings / "s1.phonetk.TextGrid").read_text().replace('"sil"', '"my edit"')
    (recordings / "s1.phonetk.TextGrid").write_text(edited)
    run(*command)
    assert (recordings / "s1.phonetk.TextGrid").read_text() == edited


def test_each_tier_is_measured_in_its_own_alphabet_and_strange_labels_are_named(final, recordings, tmp_path):
    phones = read_phn(recordings / "s1.phn", 16000)
    stops = [Segment(a.start, b.end, b.label) for a, b in itertools.pairwise(phones) if a.label == "cl"]
    tiers = [
        Tier(name, [stop._replace(label=label) for stop in stops])
        for name, label in (("a", "qʷ"), ("b", "t_h"), ("c", "banana"))
    ]
    write_textgrid(recordings / "s1.TextGrid", TextGrid(0, phones[-1].end, tiers))
    command = [
        "phonetk",
        "annotate",
        final,
        recordings / "s1.wav",
        "--out",
        tmp_path,
        *"--tier a --tier b --tier c".split(),
    ]
    assert (
        "no known phone, and are passed over: banana" in subprocess.run(command, capture_output=True, text=True).stderr
    )
    rows = [(row["tier"], row["phone"], float(row["start"])) for row in read_tsv(tmp_path / "events.tsv")]
    assert rows == [
        (tier, label, round(stop.start, 4)) for tier, label in (("a", "qʷ"), ("b", "t_h")) for stop in stops
    ]


def test_a_stop_after_a_pause_has_no_closure(model, recordings):
    phones = read_phn(recordings / "s1.phn", 16000)
    place = next(index for index, phone in enumerate(phones) if phone.label == "cl")
    closure, release = phones[place : place + 2]
    samples = read_audio(recordings / "s1.wav")
    audio = np.concatenate([samples[:2000]] * 4 + [samples[round(closure.start * 16000) :]]), 16000
    (event,) = model.annotate(audio, marked=[Segment(0.5, 0.5 + release.end - closure.start, release.label)]).events
    assert event.time == pytest.approx(0.5 + release.start - closure.start, abs=0.005) and event.closure is None


def test_selections_take_any_alphabet(model):
    assert model.selection(["ʃ", "ɑ"]).phones == model.selection(["S", "A"]).phones == {"sh", "aa"}
    assert model.selection(["stop"]).phones == {"p", "t", "k", "d"}


def test_ipa_needs_no_map_but_is_never_faked(model):
    phones = msgspec.structs.replace(model.package.phones, ipa={})
    assert Spelling.in_ipa(model.package.labels, phones).labels["sh"] == "ʃ"
    with pytest.raises(PhonetkError, match="no IPA for blob"):
        Spelling.in_ipa([*model.package.labels, "blob"], phones)


def test_the_api_takes_integers_and_unsorted_marks_and_pickles(model, recordings):
    samples, marks = read_audio(recordings / "s1.wav"), read_phn(recordings / "s1.phn", 16000)
    expected = model.annotate((samples, 16000), marked=marks)
    assert (
        pickle.loads(pickle.dumps(model)).annotate(((samples * 32768).astype(int), 16000), marked=marks[::-1])
        == expected
    )


@pytest.mark.parametrize(
    "options",
    [
        {"audio": "missing.wav"},
        {"audio": None},
        {"audio": (np.array(["a"]), 16000)},
        {"audio": (np.zeros(900), None)},
        {"audio": ([[1], [1, 2]], 16000)},
        {"audio": (np.zeros(900), 16000), "marked": [Segment(np.nan, 1, "t")]},
        {"audio": (np.zeros(900), 16000), "marked": ["t"]},
    ],
)
def test_the_api_raises_only_its_own_error(model, options):
    with pytest.raises(PhonetkError):
        model.annotate(**options)


def test_a_lack_of_memory_is_one_line(final, recordings, tmp_path):
    program = "import phonetk.model.api as api, phonetk.cli.main as cli; api.annotated = lambda *_: bytes(1 << 60); cli.main()"
    assert "s1.wav: out of memory" in refusal(
        "python", "-c", program, "annotate", final, recordings / "s1.wav", "--out", tmp_path
    )


def test_plot_leaves_matplotlibs_settings_alone(final, recordings):
    plot = f"from phonetk.model import Model; Model.load('{final}').plot('{recordings}/s1.wav')"
    run(
        "python",
        "-c",
        f"import matplotlib as m; before = m.rcParams['font.size']; {plot}; assert m.rcParams['font.size'] == before",
    )


def test_align_takes_words_phones_and_utterances(model, recordings):
    audio, text, truth = (
        recordings / "s1.wav",
        (recordings / "s1.txt").read_text(),
        read_phn(recordings / "s1.phn", 16000),
    )
    words = model.align(audio, text.upper())
    assert [word.label for word in words.words] == text.split() and not words.misfits
    bare = " ".join(phone.label for phone in truth if phone.label not in ("sil", "cl"))
    cut = words.words[3].start
    halves = [
        Segment(0.1, cut, " ".join(text.split()[:3])),
        Segment(cut, truth[-1].end - 0.1, " ".join(text.split()[3:])),
    ]
    empty = [halves[0], Segment(cut, cut, "sp"), halves[1]]
    for annotation in (
        words,
        model.align(audio, bare, phones=True),
        model.align(audio, halves),
        model.align(audio, empty),
    ):
        starts = [token.start for token in annotation.tokens if token.phone != "sil"]
        np.testing.assert_allclose(starts, [phone.start for phone in truth[1:-1]], atol=0.03)
    unknown = model.align(audio, " ".join(["zebra", *text.split()[1:]]))
    assert list(unknown.unknown_words) == ["zebra"] and unknown.words[2:] == words.words[2:]


def test_a_transcript_that_does_not_fit_is_flagged(final, recordings, tmp_path):
    assert "does not fit" in refusal(
        "phonetk", "align", final, recordings / "s1.wav", "--text", "moon " * 12, "--out", tmp_path
    )
    assert read_textgrid(tmp_path / "s1.TextGrid").tiers[-1].name == "misfit"


def test_extract_cuts_what_was_asked_for(final, recordings, tmp_path):
    run(
        "phonetk",
        "extract",
        final,
        recordings,
        "--phones",
        "t,k",
        "--next",
        "vowel",
        "--min-confidence",
        0.6,
        "--margin",
        0,
        "--out",
        tmp_path / "out",
    )
    rows = read_tsv(tmp_path / "out/clips.tsv")
    assert len(rows) > 3 and np.mean([row["vot"] != "" for row in rows]) > 0.7
    for row in rows:
        assert row["phone"] in "tk" and row["next"] in ("aa", "iy", "uw") and float(row["confidence"]) >= 0.6
        np.testing.assert_array_equal(
            read_audio(row["clip"]),
            read_audio(row["file"], span=slice(float(row["start"]), float(row["end"]))),
        )


def test_enhance_changes_only_its_tokens_and_never_clips(final, model, recordings, tmp_path):
    samples = soxr.resample(read_audio(recordings / "s1.wav"), 16000, 22050)
    soundfile.write(recordings / "x.wav", np.column_stack([samples, samples / 2]), 22050, "PCM_24")
    run("phonetk", "enhance", final, recordings / "x.wav", "--gain", 40, "--out", tmp_path / "out")
    (before, _), (after, rate) = (soundfile.read(path / "x.wav") for path in (recordings, tmp_path / "out"))
    inside = np.zeros(len(before), bool)
    for token in model.annotate(recordings / "x.wav").tokens:
        inside[int(token.start * rate) : int(token.end * rate)] |= (
            token.elite and token.phone in model.package.phones.targets
        )
    np.testing.assert_array_equal(after[~inside], before[~inside])
    assert after[inside].std() > 3 * before[inside].std() and np.abs(after).max() <= 0.991


def test_every_command_has_an_example_that_parses():
    import shlex

    parser = build_parser()
    for name, command in parser._subparsers._group_actions[0].choices.items():
        assert parser.parse_args(shlex.split(command.epilog.partition("phonetk ")[2])).command == name


def test_the_tutorial_runs_on_the_toy_corpus(toy, recordings, tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text()
    _set_up, *blocks = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    spanish = shutil.copytree(recordings, tmp_path / "berta")
    shell(f"MODEL={toy}/exp/final ENGLISH={recordings} SPANISH={spanish}\n" + "".join(blocks), tmp_path)
    (in_python,), (in_r,) = (re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL) for kind in ("python", "r"))
    run("python", "-c", in_python, cwd=tmp_path)
    if shutil.which("Rscript"):
        run("Rscript", "-", input=in_r, cwd=tmp_path)
    assert (tmp_path / "vot.png").exists()
    assert (tmp_path / "first.png").read_bytes().startswith(b"\x89PNG") and read_tsv(tmp_path / "clips/clips.tsv")
