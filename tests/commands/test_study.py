"""measure, review and adapt, and batches that are interrupted."""

import os
import shutil
import signal
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, needs, refusal, run

from phonetk.audio.files import write_wav
from phonetk.commands.output_folder import OutputFolder
from phonetk.commands.review import Wanted, doubts
from phonetk.io.textgrid import TextGrid, Tier, read_textgrid, write_textgrid
from phonetk.io.tsv import read_tsv
from phonetk.model import Measures, Model, Segment, Token


@pytest.fixture
def study(final, recordings, tmp_path):
    audio = tmp_path / "audio" / "it's \"a\" $x'.wav"
    audio.parent.mkdir()
    shutil.copy(recordings / "s1.wav", audio)
    run("phonetk", "annotate", final, audio, "--labels", "ipa", "--out", tmp_path / "ʃ")
    return audio, tmp_path / "ʃ"


def measured(final, audio, out, *options):
    run("phonetk", "measure", final, audio, "--textgrids", out, "--out", out, *options)
    return read_tsv(out / "measures.tsv")


def test_a_correction_reaches_the_table_and_survives_a_rerun(final, study):
    audio, out = study
    before = measured(final, audio, out)
    assert {row["source"] for row in before} == {"model"} and all(row["reason"] for row in before if not row["f0"])
    path = next(out.glob("*.TextGrid"))
    grid = read_textgrid(path)
    intervals = next(tier for tier in grid.tiers if tier.name == "vot").labelled
    stop = next(row for row in before if row["vot"] and float(row["vot"]) > 0)
    longer = [i._replace(end=i.end + 0.007) if abs(i.start - float(stop["burst"])) < 1e-4 else i for i in intervals]
    write_textgrid(path, replace(grid, tiers=[Tier("vot", longer) if t.name == "vot" else t for t in grid.tiers]))
    run("phonetk", "annotate", final, audio, "--out", out)
    (corrected,) = [row for row in measured(final, audio, out) if row["source"] == "corrected"]
    assert corrected["token"] == stop["token"] and float(corrected["vot"]) == pytest.approx(float(stop["vot"]) + 0.007)
    assert "Methods" in (out / "report.html").read_text()


def test_another_aligners_tiers_are_measured_for_each_speaker(final, recordings, tmp_path):
    tiers = [
        Tier("Ann - phones", [Segment(0.2, 0.4, "AA1")]),
        Tier("Bo - phones", [Segment(0.5, 0.6, "T"), Segment(0.6, 0.7, "??")]),
    ]
    write_textgrid(
        tmp_path / "grids/s1.TextGrid", TextGrid(0, 1, [Tier("Ann - words", [Segment(0.2, 0.4, "ah")]), *tiers])
    )
    rows = measured(final, recordings / "s1.wav", tmp_path / "grids")
    assert [
        (row["speaker"], row["phone"], row["word"], row["stress"], row["token"], row["source"]) for row in rows
    ] == [
        ("Ann", "AA1", "ah", "1", "1", "given"),
        ("Bo", "T", "", "", "2", "given"),
        ("Bo", "??", "", "", "3", "given"),
    ]
    assert "s2.wav: no TextGrid" in refusal("phonetk", "measure", final, recordings / "s2.wav", "--out", tmp_path / "o")


@needs("Rscript")
def test_r_reads_the_table_with_the_right_types(final, study):
    rows = measured(final, *study)
    script = 'd <- read.delim(commandArgs(TRUE), encoding="UTF-8"); cat(nrow(d), sapply(d[c("phone","token","f1_50","vot")], class), d$phone)'
    said = run("Rscript", "-e", script, study[1] / "measures.tsv", env=os.environ | {"LC_ALL": "C.UTF-8"})
    assert said.split() == [
        str(len(rows)),
        "character",
        "integer",
        "numeric",
        "numeric",
        *(row["phone"] for row in rows),
    ]


def window(display, title):
    found = run("timeout", "30", "xdotool", "search", "--sync", "--onlyvisible", "--name", title, env=display).split()[
        0
    ]
    time.sleep(1.5)
    return found


def click(display, button):
    pause, across = window(display, "Pause"), {"Reject": 272, "Next": 366, "Quit": 460}[button]
    run("xdotool", "mousemove", "--window", pause, across, 77, "sleep", 0.3, "click", 1, "sleep", 1, env=display)


def drag_start_of(span, display):
    """In Praat's default window, which shows 0.15 s on either side over 430 pixels. The phones are the top tier."""
    run("xdotool", "windowmove", window(display, "Pause"), 1000, 700, env=display)
    editor, x = window(display, "TextGrid"), round(105 + 430 * 0.15 / (span.end - span.start + 0.3))
    moves = [step for back in (5, 10, 15) for step in ("mousemove", "--window", editor, x - back, 345, "sleep", 0.2)]
    run(
        "xdotool",
        "mousemove",
        "--window",
        editor,
        x,
        345,
        "sleep",
        0.3,
        "mousedown",
        1,
        "sleep",
        0.3,
        *moves,
        "mouseup",
        1,
        env=display,
    )


@needs("praat", "Xvfb", "xdotool")
def test_a_boundary_moved_in_praat_reaches_the_table(final, study, tmp_path):
    audio, out = study
    first, second, *_ = doubts(OutputFolder(out), Wanted(["tokens"], (), 1), [])
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1200x24"], stdout=subprocess.PIPE, text=True
    ) as screen:
        display = os.environ | {
            "DISPLAY": f":{screen.stdout.readline().strip()}",
            "HOME": str(tmp_path),
            "LC_ALL": "C.UTF-8",
        }
        review = subprocess.Popen(
            ["phonetk", "review", out, "--only", "tokens", "--below", "1"], env=display, start_new_session=True
        )
        try:
            drag_start_of(first.span, display)
            for button in ("Next", "Reject", "Quit"):
                click(display, button)
            assert review.wait(30) == 0
        finally:
            if review.poll() is None:
                os.killpg(review.pid, signal.SIGKILL)
            screen.kill()
    rows = measured(final, audio, out)
    moved = next(row for row in rows if float(row["end"]) == first.span.end)
    assert moved["source"] == "corrected" and 0.005 < first.span.start - float(moved["start"]) < 0.03
    assert [float(row["start"]) for row in rows if row["rejected"] == "1"] == [second.span.start]
    assert {first.key, second.key}.isdisjoint(
        doubt.key for doubt in doubts(OutputFolder(out), Wanted(["tokens"], (), 1), [])
    )


def test_adapting_learns_a_markers_habit(final, sentences, tmp_path):
    """This marker puts voicing 15 ms later than the model does."""
    model = Model.load(final)

    def vots(model, sentence):
        releases = [
            Segment(p.start - 0.02, p.end, "x") for p in sentence.phones if p.label in ("p", "t", "k", "b", "d", "g")
        ]
        return model.annotate(sentence.audio, windows=releases).events

    for number, sentence in enumerate(sentences):
        marks = [Segment(e.time, e.time + e.vot + 0.015, "pos") for e in vots(model, sentence) if (e.vot or 0) > 0]
        write_wav(tmp_path / f"marked/{number}.wav", sentence.samples)
        write_textgrid(
            tmp_path / f"marked/{number}.TextGrid",
            TextGrid(0, 9, [Tier("vot", marks), Tier("phones", sentence.phones)]),
        )
    said = run("phonetk", "adapt", final, tmp_path / "marked", "--out", tmp_path / "new")
    assert "Phone starts" in said and said.rstrip().endswith("The new weights are kept.")
    pairs = (
        pair
        for sentence in sentences
        for pair in zip(vots(model, sentence), vots(Model.load(tmp_path / "new"), sentence), strict=True)
    )
    assert np.median([new.vot - old.vot for old, new in pairs if (old.vot or 0) > 0 and new.vot]) == pytest.approx(
        0.015, abs=0.006
    )
    assert "too little" in refusal("phonetk", "adapt", final, tmp_path / "marked/0.wav", "--out", tmp_path / "none")


def test_a_killed_batch_resumes_and_equals_a_clean_one(final, recordings, tmp_path):
    for number in range(150):
        shutil.copy(recordings / "s1.wav", recordings / f"copy{number}.wav")
    command = ["phonetk", "annotate", final, recordings, "--nj", "1", "--out"]
    with subprocess.Popen([*command, tmp_path / "out"]) as first:
        while len(done := list((tmp_path / "out").glob("*.TextGrid"))) < 3:
            time.sleep(0.005)
        first.kill()
    oldest = min(done, key=lambda path: path.stat().st_mtime_ns)
    written = oldest.stat().st_mtime_ns
    run(*command, tmp_path / "out")
    run(*command, tmp_path / "clean")
    assert oldest.stat().st_mtime_ns == written
    assert (tmp_path / "out/tokens.tsv").read_text() == (tmp_path / "clean/tokens.tsv").read_text()


@needs("slurmctld", "slurmd", "sbatch")
@pytest.mark.skipif(os.geteuid() != 0, reason="a one-machine Slurm runs as root")
def test_a_batch_on_slurm_equals_a_local_one(final, recordings, tmp_path):
    command = ["phonetk", "annotate", final, recordings, "--nj", "2", "--out"]
    run(ROOT / "tests/with_slurm.sh", *command, tmp_path / "slurm", "--cmd", "slurm", "--slurm", "minutes=5")
    run(*command, tmp_path / "local")
    assert list((tmp_path / "slurm/.phonetk/slurm").glob("*.out"))
    assert (tmp_path / "slurm/tokens.tsv").read_text() == (tmp_path / "local/tokens.tsv").read_text()


def test_recordings_need_neither_bash_nor_our_posix_locks(final, recordings, tmp_path):
    program = "import sys, phonetk.cli.main as cli; sys.modules['phonetk.workdir.work'] = None; cli.main()"
    for command in (["annotate"], ["measure", "--textgrids", tmp_path / "o"], ["extract"]):
        run(
            shutil.which("python"),
            "-c",
            program,
            *command,
            final,
            recordings / "s1.wav",
            "--out",
            tmp_path / "o",
            env=os.environ | {"PATH": ""},
        )
    assert read_tsv(tmp_path / "o/measures.tsv")


def test_measures_begin_with_a_tokens_columns():
    assert Measures._fields[: len(Token._fields)] == Token._fields
