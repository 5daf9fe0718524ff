"""The recipes of this clone and of an earlier one, stage by stage, in CPU time with one job."""

import argparse
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import ROOT, print_machine, print_table, run
from benchmarks.scaling import write_copies
from phonetk.io.tsv import read_tsv

_ACCURACY = [
    ("final", "per"),
    ("final", "target_precision_at_55"),
    ("final", "boundaries_within_20ms"),
    ("nonlinear", "eer_per_non_stop_phone"),
]


class Trial(NamedTuple):
    """A recipe's run up to `last` stage, of which some are timed. With no `hours`, it takes its own corpus."""

    name: str
    recipe: str
    hours: int | None
    timed: range
    last: int


TRIALS = [
    Trial("`egs/timit/run.sh`", "timit", None, range(9), 8),
    Trial("Stages 4 and 5 on one hour", "custom", 1, range(4, 6), 8),
    Trial("Stage 3 on ten hours", "custom", 10, range(3, 4), 3),
]


def _accuracy(work: Path) -> str:
    if not (work / "exp/results.tsv").exists():
        last = [row for row in read_tsv(work / "exp/elitist/iterations.tsv") if row["phones"] == "all"][-1]
        return f"accuracy {last['accuracy']}, kept {last['kept']}"
    values = {(row["system"], row["measure"]): row["value"] for row in read_tsv(work / "exp/results.tsv")}
    return ", ".join(values[key] for key in _ACCURACY)


def compare(earlier: Path, corpus: Path, scratch: Path) -> None:
    clones = {"earlier": earlier, "now": ROOT}
    for name, clone in clones.items():
        run(f"{clone}/egs/toy/run.sh --work {scratch}/warm-{name} --nj 1")  # sets up, compiles and caches
        run(f"{clone}/egs/toy/run.sh --work {scratch}/warm-{name} --backend native --stage 2 --stop-stage 3")
    rows = []
    for number, trial in enumerate(TRIALS):
        options = "--nj 1"
        if trial.hours:
            write_copies(corpus, trial.hours, scratch / f"corpus{number}")
            options += f" --corpus {scratch}/corpus{number} --backend native"
        seconds, accuracies = [], []
        for name, clone in clones.items():
            work = scratch / f"{name}{number}"
            recipe = f"{clone}/egs/{trial.recipe}/run.sh --work {work} {options}"
            if trial.timed.start:
                run(f"{recipe} --stop-stage {trial.timed.start - 1}")
            seconds.append(run(f"{recipe} --stage {trial.timed.start} --stop-stage {trial.timed[-1]}").cpu)
            if trial.timed.stop <= trial.last:
                run(f"{recipe} --stage {trial.timed.stop} --stop-stage {trial.last}")
            accuracies.append(_accuracy(work))
        rows.append([trial.name, *seconds, seconds[0] / seconds[1], *accuracies])
    print_machine()
    print_table(["Run", "Earlier, s", "Now, s", "Ratio", "Earlier accuracy", "Accuracy now"], rows)
    print("Accuracy of a whole run:", ", ".join(map(" ".join, _ACCURACY)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, help="a clone of the earlier version")
    parser.add_argument("corpus", type=Path, help="with Festival or HTK labels")
    parser.add_argument("scratch", type=Path, help="a new folder")
    arguments = parser.parse_args()
    compare(arguments.earlier.resolve(), arguments.corpus, arguments.scratch.resolve())
