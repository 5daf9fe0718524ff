"""Time, memory and disk of every stage, on speed-perturbed copies of a corpus with Festival or HTK labels."""

import argparse
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import soxr

from benchmarks.measuring import ROOT, Cost, print_machine, print_table, run
from phonetk.audio.files import read_audio, write_wav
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


@contextmanager
def _peak_disk(folder: Path) -> Iterator[list[int]]:
    """Yields a list that ends up holding the most megabytes taken from the folder's file system."""
    free, peak, done = shutil.disk_usage(folder).free, [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            peak[0] = max(peak[0], free - shutil.disk_usage(folder).free >> 20)

    threading.Thread(target=watch, daemon=True).start()
    yield peak
    done.set()


def measure(corpus: Path, scratch: Path, runs: list[str]) -> None:
    run(f"{ROOT}/egs/toy/run.sh --work {scratch}/warm --backend native")  # compiles and caches
    header, columns = ["Stage"], [[*map(str, range(9)), "all", "CPU, s", "Disk, MB: at the end, at most"]]
    for name in runs:
        hours, jobs, last = (*name.split(":"), "8")[:3]
        copies, work = scratch / f"corpus{hours}", scratch / f"work{hours}-{jobs}"
        if not copies.exists():
            write_copies(corpus, float(hours), copies)
        recipe = f"{ROOT}/egs/custom/run.sh --corpus {copies} --work {work} --backend native --nj {jobs}"
        with _peak_disk(scratch) as peak:
            costs = [run(f"{recipe} --stage {stage} --stop-stage {stage}") for stage in range(int(last) + 1)]
        total = Cost(sum(c.cpu for c in costs), sum(c.wall for c in costs), max(c.megabytes for c in costs))
        *cells, whole = (f"{cost.wall:.0f} s, {cost.megabytes:.0f} MB" for cost in (*costs, total))
        disk = sum(path.stat().st_size for path in work.rglob("*")) >> 20
        header.append(f"{hours} h, --nj {jobs}")
        columns.append([*cells, *[""] * (8 - int(last)), whole, f"{total.cpu:.0f}", f"{disk}, {max(disk, *peak)}"])
    print_machine()
    print_table(header, zip(*columns, strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("runs", nargs="*", default=["1:1", "1:2", "10:2"], metavar="HOURS:JOBS[:LAST_STAGE]")
    arguments = parser.parse_args()
    measure(arguments.corpus, arguments.scratch.resolve(), arguments.runs)
