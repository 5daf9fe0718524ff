"""Cross-checks against Kaldi and sclite, where they are installed."""

import re

import numpy as np
import pytest
from helpers import ROOT, needs, run, shell

from phonetk.io.tables import read_matrices

kaldi = needs("copy-feats", "compute-mfcc-feats", "compute-wer")


def assert_same(first, second, tolerance):
    ours, theirs = dict(read_matrices(f"ark:{first}")), dict(read_matrices(f"ark:{second}"))
    assert ours and list(ours) == list(theirs)
    for key in ours:
        np.testing.assert_allclose(ours[key], theirs[key], atol=tolerance)


@kaldi
@pytest.mark.parametrize(
    "options", ["--use-energy=false", "--use-energy=true --num-ceps=20 --num-mel-bins=40 --high-freq=-400"]
)
def test_mfccs_match(toy, tmp_path, options):
    wav = f"--dither=0 {options} scp:{toy}/data/test/wav.scp"
    shell(f"compute-mfcc-feats {wav} ark:kaldi; phonetk compute-mfcc {wav} ark:ours", tmp_path)
    assert_same(tmp_path / "ours", tmp_path / "kaldi", 0.01)


@kaldi
@pytest.mark.parametrize(
    "written", ["ark:-", "ark,t:-", *(f"--compress=true --compression-method={n} ark:-" for n in (2, 3, 5))]
)
def test_we_read_kaldis_arks(toy, tmp_path, written):
    *options, specifier = written.split()
    source = f"copy-feats {' '.join(options)} scp:{toy}/data/test/feats.scp {specifier}"
    shell(f"{source} | copy-feats ark:- ark:kaldi; {source} | phonetk copy-feats ark:- ark:ours", tmp_path)
    assert_same(tmp_path / "ours", tmp_path / "kaldi", 1e-4)


@kaldi
@pytest.mark.parametrize(("written", "tolerance"), [("ark:-", 0), ("ark,t:-", 0), ("ark:- --compress=true", 1)])
def test_kaldi_reads_our_arks(toy, tmp_path, written, tolerance):
    source = f"phonetk copy-feats scp:{toy}/data/test/feats.scp"
    shell(f"{source} ark:ours; {source} {written} | copy-feats ark:- ark:kaldi", tmp_path)
    assert_same(tmp_path / "ours", tmp_path / "kaldi", tolerance)


@kaldi
def test_an_alternating_pipe_gives_kaldis_matrices(toy, tmp_path):
    data = toy / "data/test"
    (tmp_path / "segments").write_text("eve-s1 eve-s1 0.25 1.5\neve-s2 eve-s2 0 -1\n")
    cut, mfcc = (
        f"extract-segments scp:{data}/wav.scp segments ark:-",
        "--dither=0 --use-energy=false ark:- ark:-",
    )
    stats = f"--spk2utt=ark:{data}/spk2utt scp:{data}/feats.scp ark:-"
    cmvn = f"apply-cmvn --norm-vars=true --utt2spk=ark:{data}/utt2spk"
    shell(
        f"""{cut} | compute-mfcc-feats {mfcc} | {cmvn} 'ark:compute-cmvn-stats {stats} |' ark:- ark:- | add-deltas ark:- ark:kaldi
        {cut} | phonetk compute-mfcc {mfcc} | copy-feats ark:- ark:- |
          phonetk {cmvn} 'ark:phonetk compute-cmvn-stats {stats} |' ark:- ark:- | copy-feats ark:- ark,t:- | phonetk add-deltas ark:- ark:ours
        phonetk compute-mfcc --segments segments scp:{data}/wav.scp ark:own-cut; {cut} | compute-mfcc-feats {mfcc} > kaldi-cut""",
        tmp_path,
    )
    assert_same(tmp_path / "ours", tmp_path / "kaldi", 1e-3)
    assert_same(tmp_path / "own-cut", tmp_path / "kaldi-cut", 0.01)


@pytest.fixture
def transcripts(tmp_path):
    rng, labels = np.random.default_rng(0), ["a", "A", "(b)", "ʃ", "@", "c", "d", "e", "f/"]
    references = [rng.choice(labels, rng.integers(5, 40)) for _ in range(200)]
    edited = [
        [
            new
            for token in own
            for new in [[token], [], rng.choice(labels, 1), rng.choice(labels, 2)][
                rng.choice(4, p=[0.8, 0.06, 0.1, 0.04])
            ]
        ]
        for own in references
    ]
    for name, lines in (("ref", references), ("hyp", edited)):
        (tmp_path / name).write_text("".join(f"s-{n:03d} {' '.join(own)}\n" for n, own in enumerate(lines)), "utf-8")
    return tmp_path


@kaldi
def test_error_counts_match_compute_wer(transcripts):
    theirs = shell("compute-wer --text ark:ref ark:hyp", transcripts).splitlines()[0]
    assert run(ROOT / "utils/score_per.sh", "ref", "hyp", cwd=transcripts).strip() == theirs.replace("WER", "PER")


@needs("sctk")
def test_sclite_reads_our_export(transcripts):
    summary = shell("sctk " + run(ROOT / "utils/export_sclite.sh", "ref", "hyp", "out", cwd=transcripts), transcripts)
    theirs = float(re.findall(r"[\d.]+", next(line for line in summary.splitlines() if "Sum/Avg" in line))[-2])
    assert float(run(ROOT / "utils/score_per.sh", "ref", "hyp", cwd=transcripts).split()[1]) == pytest.approx(
        theirs, abs=0.3
    )
