"""Kills a recipe at random moments, reruns it each time, and compares its results with a clean run's."""

import argparse
import os
import random
import signal
import subprocess
from pathlib import Path


def results(work: Path) -> dict[Path, bytes]:
    files = (path for suffix in ("ctm", "events", "vot") for path in (work / "exp").rglob(f"*.{suffix}"))
    return {path.relative_to(work): path.read_bytes() for path in files}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clean", type=Path, help="a finished work directory")
    parser.add_argument("work", type=Path, help="a new one")
    parser.add_argument("longest", type=float, help="the most seconds between kills")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="run.sh and its options, less --work")
    arguments = parser.parse_args()
    rng, kills, finished = random.Random(0), 0, 0
    while kills < 20:
        status = None
        while status is None:
            command = [*arguments.command, "--work", arguments.work]
            process = subprocess.Popen(
                command, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            try:
                status = process.wait(rng.uniform(0.3, arguments.longest) if kills < 20 else None)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                kills += 1
                latest = max(arguments.work.glob("log/*.log"), key=os.path.getmtime, default=Path())
                print(f"kill {kills}: in {latest.stem}", flush=True)
        if status or results(arguments.work) != results(arguments.clean):
            raise SystemExit(f"after {kills} kills: status {status}, or other results")
        finished += 1
    print(
        f"{kills} kills over {finished} runs; each run ended with the clean run's {len(results(arguments.clean))} files"
    )


if __name__ == "__main__":
    main()
