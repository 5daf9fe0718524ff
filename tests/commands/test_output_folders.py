"""Nothing in a user's folder is lost, whichever command writes there."""

import os
import shutil
import subprocess
import time

import pytest
from helpers import refusal, run

from phonetk.io.tsv import read_tsv


def files_in(table):
    return list(dict.fromkeys(row["file"] for row in read_tsv(table)))


def test_enhance_spares_namesakes_and_does_not_take_its_own_output_for_a_recording(final, recordings):
    (day2 := recordings / "day2").mkdir()
    original = shutil.copyfile(recordings / "s2.wav", day2 / "s1.wav").read_bytes()
    for path in sorted(recordings.glob("*.wav"))[1:]:
        path.unlink()
    for _ in range(2):
        run("phonetk", "enhance", final, recordings, "--out", day2)
    assert (day2 / "s1.wav").read_bytes() == original
    assert sorted(str(path.relative_to(day2)) for path in day2.rglob("*.wav")) == [
        "day2/s1.wav",
        "s1.phonetk.wav",
        "s1.wav",
    ]


def test_a_users_table_and_an_edited_one_stay_and_the_new_ones_go_beside(final, recordings, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "tokens.tsv").write_text("mine")
    run("phonetk", "annotate", final, recordings / "s1.wav", "--out", out)
    (out / "events.tsv").write_text(edited := (out / "events.tsv").read_text() + "checked\n")
    run("phonetk", "annotate", final, recordings / "s2.wav", "--out", out)
    assert ((out / "tokens.tsv").read_text(), (out / "events.tsv").read_text()) == ("mine", edited)
    both = [str(recordings / name) for name in ("s1.wav", "s2.wav")]
    assert files_in(out / "tokens.phonetk.tsv") == files_in(out / "events.phonetk.tsv") == both


def test_a_rerun_by_another_path_and_after_a_move_replaces_only_its_own_rows(final, recordings, tmp_path):
    run("phonetk", "annotate", final, "eve", "--speaker", "file", "--out", "out", cwd=tmp_path)
    before = [list(row.values())[1:] for row in read_tsv(tmp_path / "out/tokens.tsv")]
    os.symlink(recordings, tmp_path / "link")
    run("phonetk", "annotate", final, tmp_path / "link/s2.wav", "--speaker", "file", "--out", tmp_path / "out")
    for name in ("eve", "out"):
        os.renames(tmp_path / name, tmp_path / "moved" / name)
    run("phonetk", "annotate", final, "eve/s3.wav", "--speaker", "file", "--out", "out", cwd=tmp_path / "moved")
    assert [list(row.values())[1:] for row in read_tsv(tmp_path / "moved/out/tokens.tsv")] == before
    assert len(list((tmp_path / "moved/out").rglob("*.TextGrid"))) == 6


def test_namesakes_in_runs_at_once_keep_their_own_files_and_rows(final, recordings, tmp_path):
    runs = []
    for number in (1, 2, 3):
        (day := tmp_path / f"day{number}").mkdir()
        shutil.copyfile(recordings / f"s{number}.wav", day / "a.wav")
        runs.append(subprocess.Popen(["phonetk", "annotate", final, "a.wav", "--out", "../out"], cwd=day))
    assert [process.wait() for process in runs] == [0, 0, 0]
    assert len({path.read_bytes() for path in (tmp_path / "out").rglob("*.TextGrid")}) == 3
    assert len(files_in(tmp_path / "out/tokens.tsv")) == 3


def test_old_clips_go_unless_they_were_edited(final, recordings, tmp_path):
    command = "phonetk", "extract", final, recordings / "s1.wav", "--min-confidence", 0, "--out", tmp_path / "out"
    run(*command, "--phones", "vowel")
    (edited := min((tmp_path / "out").rglob("*.wav"))).write_bytes(b"trimmed by hand")
    run(*command, "--phones", "stop")
    listed = {row["clip"] for row in read_tsv(tmp_path / "out/clips.tsv")}
    assert listed and {str(path) for path in (tmp_path / "out").rglob("*.wav")} == {*listed, str(edited)}


def test_a_killed_run_leaves_no_needless_copies(final, recordings, tmp_path):
    for number in range(40):
        shutil.copyfile(recordings / "s1.wav", recordings / f"copy{number}.wav")
    command = ["phonetk", "annotate", final, recordings, "--nj", "1", "--out", out := tmp_path / "out"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not list(out.glob("*.TextGrid")):
            time.sleep(0.002)
        process.kill()
    run(*command)
    assert len(list(out.rglob("*.TextGrid"))) == len(files_in(out / "tokens.tsv")) == 46


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("plot exp/final corpus/eve/s1.wav --out OUT/a.png", "a.png"),
        ("decode exp/final data/test OUT", "hyp.ctm"),
        ("score-events data/test/phones.ctm exp/detector/linear/test.events --roc OUT/roc.tsv", "roc.tsv"),
        ("results . --markdown OUT/notes.md", "notes.md"),
        ("export-sclite data/test/phones.ctm exp/mono/decode_test/hyp.ctm OUT", "ref.trn"),
        ("subset-data-dir data/test OUT --first 2", "segments"),
    ],
)
def test_every_other_command_spares_a_users_file(toy, tmp_path, command, name):
    (mine := tmp_path / name).write_text("mine")
    arguments = ["phonetk", *command.replace("OUT", str(tmp_path)).split()]
    result = subprocess.run(arguments, cwd=toy, capture_output=True, text=True)
    assert mine.read_text() == "mine" and str(mine) in result.stderr
    assert result.returncode == 1 or mine.with_suffix(f".phonetk{mine.suffix}").stat().st_size > 100


def test_a_loop_of_links_is_one_line(final, recordings, tmp_path):
    os.symlink(loop := tmp_path / "loop", loop)
    assert "loop" in refusal("phonetk", "annotate", final, recordings, "--out", loop)
    assert "loop" in refusal("phonetk", "annotate", final, loop, "--out", tmp_path / "out")


def test_a_log_gets_no_progress_bars(final, recordings, tmp_path):
    for number in range(60):
        shutil.copyfile(recordings / "s1.wav", recordings / f"copy{number}.wav")
    assert (
        subprocess.run(["phonetk", "annotate", final, recordings, "--out", tmp_path], capture_output=True).stderr == b""
    )
