"""Start-up and memory of the table commands, and agreement with Kaldi and sclite, on a finished run's real speech."""

import argparse
import re
from pathlib import Path

import numpy as np

from benchmarks.kaldi import MFCC
from benchmarks.measuring import ROOT, print_table, run
from phonetk.io.files import read_pairs, read_text, write_pairs
from phonetk.io.tables import read_matrices, write_matrices

_AUDIO_COPIES = 60
_MANY_KEYS = 1_000_000
_COMMANDS = {
    "compute-mfcc": "scp:{}.wav.scp",
    "compute-multitaper": "scp:{}.wav.scp",
    "copy-feats": "ark:{}.ark",
    "add-deltas": "ark:{}.ark",
    "compute-cmvn-stats": "ark:{}.ark",
    "apply-cmvn": "'ark,s,cs:compute-cmvn-stats ark:{0}.ark ark:- |' ark:{0}.ark",
}


def _costs(data: Path, scratch: Path) -> None:
    audio = read_pairs(data / "wav.scp")
    write_pairs(scratch / "one.wav.scp", dict([min(audio.items())]))
    write_pairs(scratch / "many.wav.scp", {f"{k}-{n}": own for k, own in audio.items() for n in range(_AUDIO_COPIES)})
    _, features = next(read_matrices(f"scp:{data}/feats.scp"))
    for name, count in (("one", 1), ("many", _MANY_KEYS)):
        with write_matrices(f"ark:{scratch}/{name}.ark") as write:
            for number in range(count):
                write(f"speaker-{number:09d}", features[:5])
    rows = []
    for command, inputs in _COMMANDS.items():
        script = f"phonetk {command} {inputs} ark:/dev/null"
        small = min((run(script.format("one"), scratch) for _ in range(3)), key=lambda cost: cost.wall)
        entries = len(audio) * _AUDIO_COPIES if "wav" in inputs else _MANY_KEYS
        large = run(script.format("many"), scratch)
        rows.append([command, small.wall, round(small.megabytes), entries, round(large.megabytes)])
    print_table(["Command", "One entry, s", "One entry, MB", "Many entries", "Many entries, MB"], rows)


def _pipe_difference(data: Path) -> float:
    """The largest difference from Kaldi alone, over both ways of taking turns."""
    stats = f"compute-cmvn-stats --spk2utt=ark:{data}/spk2utt scp:{data}/feats.scp ark:-"
    steps = [
        f"scp:{data}/wav.scp ark:-",
        f"apply-cmvn --norm-vars=true --utt2spk=ark:{data}/utt2spk 'ark:{stats} |' ark:- ark:-",
        "add-deltas ark:- ark:-",
        "copy-feats ark:- ark,t:-",
    ]
    theirs = [f"{MFCC} {steps[0]}", *steps[1:]]
    ours = [f"phonetk {step}" for step in (f"compute-mfcc {steps[0]}", *steps[1:])]
    pipes = [theirs, *([(theirs, ours)[(first + n) % 2][n] for n in range(4)] for first in (0, 1))]
    alone, *mixed = (
        np.concatenate([m for _, m in read_matrices(f"ark:({' | '.join(pipe)}) 2>/dev/null |")]) for pipe in pipes
    )
    return max(float(np.abs(matrices - alone).max()) for matrices in mixed)


def _error_rates(work: Path, system: str, scratch: Path) -> str:
    files = f"{work}/data/test/phones.ctm {work}/exp/{system}/decode_test/hyp.ctm"
    run(
        f"{ROOT}/utils/score_per.sh {files} > per; eval sctk $({ROOT}/utils/export_sclite.sh {files} trn) > sum",
        scratch,
    )
    summary = next(line for line in read_text(scratch / "sum").splitlines() if "Sum/Avg" in line)
    return "{} / {}".format(read_text(scratch / "per").split()[1], re.findall(r"[\d.]+", summary)[-2])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a finished work directory whose corpus is WAV files with phone labels")
    parser.add_argument("scratch", type=Path)
    arguments = parser.parse_args()
    work, scratch = arguments.work.resolve(), arguments.scratch.resolve()
    _costs(work / "data/test", scratch)
    checks = [[f"PER of exp/{name}, ours / sclite's", _error_rates(work, name, scratch)] for name in ("mono", "final")]
    difference = f"{_pipe_difference(work / 'data/test'):.0e}"
    print_table(["Check", "Result"], [*checks, ["An alternating pipe's largest difference from Kaldi's", difference]])
