"""run.sh as a user drives it."""

import errno
import fcntl
import itertools
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import ROOT, refusal, results_of, run, shell

from phonetk.io import files
from phonetk.io.ctm import read_ctm
from phonetk.io.tsv import read_tsv
from phonetk.stages import make_features
from phonetk.workdir import publishing, running, work
from phonetk.workdir.stage_list import STAGES

RUN = ROOT / "egs/toy/run.sh"


def test_the_toy_run_learns_its_language(toy):
    results = {(row["system"], row["measure"]): float(row["value"]) for row in read_tsv(toy / "exp/results.tsv")}
    assert max(results["mono", "per"], results["final", "per"]) < 20
    assert max(results["linear", "eer_per_non_stop_phone"], results["nonlinear", "eer_per_stop"]) < 15
    assert min(results["final", "boundaries_within_10ms"], results["final", "vot_within_10ms"]) > 80


def test_demotion_is_for_good(toy):
    rounds = [read_ctm(toy / f"exp/elitist/iter{n}/train.ctm") for n in range(5)]
    demoted = [
        {(key, token.start) for key, own in ctm.items() for token in own if token.label.endswith("'")} for ctm in rounds
    ]
    assert demoted[0] and all(earlier <= later for earlier, later in itertools.pairwise(demoted))


def test_a_copied_work_directory_reruns_from_stage_3_with_other_job_options(toy, toy_copy):
    earlier = {
        path: path.stat().st_mtime_ns
        for pattern in ("data/*/arks/*", "exp/mono/model*")
        for path in toy_copy.glob(pattern)
    }
    before = (toy_copy / "exp/elitist/iterations.tsv").stat().st_mtime_ns
    run(RUN, "--work", toy_copy, "--stage", 3, "--nj", 1, "--backend", "native")
    assert (toy_copy / "exp/elitist/iterations.tsv").stat().st_mtime_ns > before
    assert {path: path.stat().st_mtime_ns for path in earlier} == earlier
    assert results_of(toy_copy) == results_of(toy)
    assert str(toy) not in (toy_copy / "data/train/feats.scp").read_text()


def test_killed_runs_resume_to_the_same_results(toy, tmp_path):
    command = [RUN, "--work", tmp_path, "--backend", "native"]
    for landmark in (
        "partial2/scratch/mono/progress",
        "partial3/scratch/plain/round1/1",
        "partial4/scratch/done.1",
        "partial7/scratch/test/mono/1",
    ):
        process = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
        while process.poll() is None and not (tmp_path / ".run" / landmark).exists():
            time.sleep(0.002)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    features = (tmp_path / "data/train/feats.scp").stat().st_mtime_ns
    run(*command, "--stop-stage", 7)
    assert (tmp_path / "data/train/feats.scp").stat().st_mtime_ns == features
    assert results_of(tmp_path) == results_of(toy)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a process that its parent died")
def test_killing_run_sh_alone_ends_its_stage_and_frees_the_work_directory(toy_copy):
    process = subprocess.Popen([RUN, "--work", toy_copy, "--stage", "4"], stderr=subprocess.DEVNULL)
    while process.poll() is None and not (toy_copy / ".run/partial4/scratch/done.1").exists():
        time.sleep(0.002)
    process.kill()
    run(RUN, "--work", toy_copy, "--stage", 1, "--stop-stage", 1)
    assert "finished" not in (toy_copy / "log/4-train-recogniser.log").read_text()


def test_a_failed_write_keeps_earlier_outputs_and_the_rerun_recovers(toy, toy_copy):
    limited = f"trap '' XFSZ; ulimit -f 40; {RUN} --work {toy_copy} --stage 1 --stop-stage 1"
    assert "File too large" in refusal("bash", "-c", limited)
    run("phonetk", "validate-data-dir", toy_copy / "data/train")
    run(RUN, "--work", toy_copy, "--stage", 1, "--stop-stage", 1)
    assert results_of(toy_copy) == results_of(toy)


@pytest.mark.parametrize("failing_write", range(3))
def test_a_disk_that_fills_while_outputs_move_loses_no_work(toy, toy_copy, monkeypatch, failing_write):
    run(RUN, "--work", toy_copy, "--stop-stage", 0)
    writes, runs = itertools.count(-1), []

    def write_json(path, value):
        if next(writes) == failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")
        files.write_json(path, value)

    def body(stage):
        runs.append(stage)
        make_features.run(stage)

    monkeypatch.setattr(publishing, "write_json", write_json)
    monkeypatch.setattr(running, "lock", lambda *_: None)
    with pytest.raises(OSError, match="No space"):
        running.run_stage(toy_copy, 1, body)
    running.run_stage(toy_copy, 1, body)
    assert len(runs) == (1 if failing_write else 2)
    work.Work.open(toy_copy).require(range(9))
    assert results_of(toy_copy) == results_of(toy)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ("rm -r exp/mono", "", "--stage 2"),
        ("sed -i s/aa/iy/ corpus/ann/s1.phn", "", "s1.phn has changed since stage 0"),
        ("cp corpus/ann/s1.wav corpus/ann/s9.wav", "", "--stage 0"),
        ("sed -i 1s/aa/iy/ data/train/text", "", "--stage 1"),
        ("truncate -s 999 data/train/arks/feats.1.ark", "", "feats.1.ark has changed since stage 1"),
        (
            "echo 'hmm: {search: {beam: 9}}' > my.yaml",
            "--config my.yaml",
            "hmm.search.beam has changed since stage 2",
        ),
        ("echo 'hmm: {serch: 1}' > my.yaml", "--config my.yaml", "unknown setting 'hmm.serch'"),
        (":", "--test-speakers ann", "--stage 0"),
        (":", "--features wav2vec2", "--stage 1"),
        (":", "--backend nativ", "unknown backend 'nativ'"),
        (":", "--stop-stag 4", "unknown option --stop-stag"),
    ],
)
def test_nothing_stale_or_misspelt_is_accepted(toy_copy, change, options, message):
    shell(change, toy_copy)
    remembered = (toy_copy / ".run/options.json").read_bytes()
    assert message in refusal(RUN, "--work", ".", "--stage", 3, *options.split(), cwd=toy_copy)
    assert (toy_copy / ".run/options.json").read_bytes() == remembered


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("truncate -s 9000 corpus/bob/s2.wav", "s2.wav: truncated"),
        ("rm corpus/bob/s2.wav", "s2.phn: its audio is missing"),
        ("echo '900000 990000 aa' >> corpus/bob/s2.phn", "s2.phn: the label 'aa' ends"),
    ],
)
def test_a_bad_corpus_is_named_and_outputs_stay_whole(toy, toy_copy, change, message):
    shell(change, toy_copy)
    assert message in refusal(RUN, "--work", toy_copy)
    assert results_of(toy_copy) == results_of(toy)


def test_a_new_split_retires_what_it_outdates_and_is_remembered(toy_copy):
    run(RUN, "--work", toy_copy, "--stop-stage", 0, "--test-speakers", "ANN,bob")
    assert not (toy_copy / "exp/results.tsv").exists() and not (toy_copy / "data/test/feats.scp").exists()
    run(RUN, "--work", toy_copy, "--stage", 1, "--stop-stage", 1)
    assert {line[:3] for line in (toy_copy / "data/test/feats.scp").read_text().splitlines()} == {
        "ann",
        "bob",
    }
    assert "unknown test speaker 'zed'" in refusal(RUN, "--work", toy_copy, "--test-speakers", "zed")
    run(RUN, "--work", toy_copy, "--stop-stage", 0, "--test-speakers", "none")
    assert (toy_copy / "data/test/spk2utt").read_text().startswith("eve ")


def test_a_plain_rerun_never_replaces_edits_under_data(toy_copy):
    shell("sed -i 1s/sil/aa/ data/train/text", toy_copy)
    edited = (toy_copy / "data/train/text").read_text()
    run(RUN, "--work", toy_copy, "--stop-stage", 1)
    assert "would replace your edits: move data/train/text" in refusal(
        RUN, "--work", toy_copy, "--test-speakers", "ann"
    )
    assert (toy_copy / "data/train/text").read_text() == edited


def test_a_minute_of_speech_is_called_too_little(toy):
    assert "is too little" in (toy / "log/0-prepare-data.log").read_text()
    assert "is too little" in (toy / "exp/report/index.html").read_text()


def test_short_clips_have_a_calibration_of_their_own(model):
    detector = model.package.detector
    assert detector.clip_calibration(np.zeros((1, 1))) != detector.calibration(np.zeros((1, 1)))


def test_a_second_run_is_refused(toy_copy):
    with (toy_copy / ".run/lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another run" in refusal(RUN, "--work", toy_copy)
        assert "another run" in refusal("phonetk", "train-mono", toy_copy)


@pytest.mark.parametrize(
    ("command", "model", "output"),
    [
        ("decode", "mono", "decode_test/hyp"),
        ("decode", "final", "decode_test/hyp"),
        ("force-align", "mono", "align_test/ali"),
        ("force-align", "final", "align_test/ali"),
    ],
)
def test_commands_repeat_stage_7(toy, tmp_path, command, model, output):
    run("phonetk", command, toy / "exp" / model, toy / "data/test", tmp_path, "--backend", "native", "--nj", 1)
    assert (tmp_path / f"{output[-3:]}.ctm").read_bytes() == (toy / f"exp/{model}/{output}.ctm").read_bytes()


def test_an_installed_wheel_copies_out_a_recipe_that_runs(toy, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        tmp_path / "site",
        *tmp_path.glob("*.whl"),
    )
    assert {path.name.partition("-")[0] for path in (tmp_path / "site").iterdir()} == {"bin", "phonetk"}
    installed = (
        f"export PYTHONPATH={tmp_path}/site; site/bin/phonetk new toy 'my toy' && 'my toy/run.sh' --stop-stage 1"
    )
    shell(f"{installed} && 'my toy/utils/validate_data_dir.sh' 'my toy/data/test'", tmp_path)
    assert (tmp_path / "my toy/data/test/arks/feats.1.ark").read_bytes() == (
        toy / "data/test/arks/feats.1.ark"
    ).read_bytes()


def test_a_users_own_data_directory_is_not_overwritten(toy, tmp_path):
    (tmp_path / "data/train").mkdir(parents=True)
    (tmp_path / "data/train/text").write_text("mine")
    assert "text: not written by this recipe" in refusal(RUN, "--work", tmp_path, "--corpus", toy / "corpus")
    assert (tmp_path / "data/train/text").read_text() == "mine"


def test_each_stage_has_a_script_that_runs_its_command():
    scripts = sorted((ROOT / "egs/stages").glob("[0-9]_*.sh"))
    assert [script.stem for script in scripts] == [f"{n}_{kind.name.replace('-', '_')}" for n, kind in STAGES.items()]
    assert all(f"phonetk {STAGES[n].name} " in script.read_text() for n, script in list(enumerate(scripts))[1:])
