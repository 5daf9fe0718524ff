"""annotate on thousands of one-word files, and on the same speech as one file. One core, and a TIMIT folder."""

import argparse
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.measuring import print_machine, print_table, run
from phonetk.audio.files import read_audio, write_wav
from phonetk.segments import SAMPLE_RATE

_MARGIN = SAMPLE_RATE // 10


def _words(timit: Path) -> Iterator[np.ndarray]:
    for labels in sorted(timit.rglob("*.wrd")):
        samples = read_audio(labels.with_suffix(".wav"))
        for start, end, _ in map(str.split, labels.read_text().splitlines()):
            yield samples[max(int(start) - _MARGIN, 0) : int(end) + _MARGIN]


def measure(timit: Path, scratch: Path, models: list[str], count: int) -> None:
    words = list(islice(cycle(_words(timit)), count))
    for number, samples in enumerate(words):
        write_wav(scratch / "many" / f"{number}.wav", samples)
    write_wav(scratch / "one.wav", np.concatenate(words))
    rows = []
    for number, model in enumerate(models):
        one, many = (
            run(f"phonetk annotate {model} {scratch / name} --out {scratch}/out{number}-{name} --nj 1")
            for name in ("one.wav", "many")
        )
        rows.append([model, one.cpu, many.cpu, many.cpu / one.cpu, round(many.megabytes)])
    print_machine()
    print(f"{count} words, {sum(map(len, words)) / SAMPLE_RATE / 60:.0f} minutes.\n")
    print_table(["Model", "One file, CPU s", "A file for each word", "Ratio", "Peak MB"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timit", type=Path)
    parser.add_argument("scratch", type=Path, help="a new folder")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--files", type=int, default=10_000)
    arguments = parser.parse_args()
    measure(arguments.timit, arguments.scratch, arguments.models, arguments.files)
