"""Time, memory and disk of every stage, on speed-perturbed copies of a corpus with Festival or HTK labels."""

import argparse
from itertools import count
from pathlib import Path

import soxr

from benchmarks.measuring import ROOT, Cost, print_machine, print_table, run
from phonetk.io.audio import read_audio, write_wav
from phonetk.io.files import write_text
from phonetk.io.labels import read_lab
from phonetk.segments import SAMPLE_RATE

_SPEAKERS = 10


def write_copies(corpus: Path, hours: float, out: Path) -> None:
    """Ten 'speakers', each at a speed of its own."""
    labels = {path.stem: path for path in corpus.rglob("*.lab")}
    files, seconds = sorted(corpus.rglob("*.wav")), 0.0
    for number in count():
        speaker, audio = (number + number // len(files)) % _SPEAKERS, files[number % len(files)]
        speed, base = 0.91 + 0.02 * speaker, out / f"speaker{speaker}" / f"{number:06d}"
        samples = soxr.resample(read_audio(audio), SAMPLE_RATE * speed, SAMPLE_RATE, "MQ")
        write_wav(base.with_suffix(".wav"), samples)
        phones = read_lab(labels[audio.stem]) or []
        write_text(
            base.with_suffix(".lab"), ["#\n", *(f"{phone.end / speed:.4f} 125 {phone.label}\n" for phone in phones)]
        )
        seconds += len(samples) / SAMPLE_RATE
        if seconds >= 3600 * hours:
            return


def measure(corpus: Path, scratch: Path, runs: list[str]) -> None:
    columns: list[list[object]] = [[*range(9), "all", "disk, MB"]]
    for name in runs:
        hours, jobs = name.split(":")
        copies, work = scratch / f"corpus{hours}", scratch / f"work{hours}-{jobs}"
        if not copies.exists():
            write_copies(corpus, float(hours), copies)
        recipe = f"{ROOT}/egs/custom/run.sh --corpus {copies} --work {work} --backend native --nj {jobs}"
        costs = [run(f"{recipe} --stage {stage} --stop-stage {stage}") for stage in range(9)]
        costs.append(Cost(sum(c.cpu for c in costs), sum(c.wall for c in costs), max(c.megabytes for c in costs)))
        disk = sum(path.stat().st_size for path in work.rglob("*")) >> 20
        columns.append([*(f"{cost.wall:.0f} s, {cost.megabytes:.0f} MB" for cost in costs), disk])
    print_machine()
    print_table(["Stage", *("{} h, {} jobs".format(*name.split(":")) for name in runs)], zip(*columns, strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("runs", nargs="*", default=["1:2", "10:2", "1:1"], metavar="HOURS:JOBS")
    arguments = parser.parse_args()
    measure(arguments.corpus, arguments.scratch.resolve(), arguments.runs)
