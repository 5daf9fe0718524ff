"""Kills a recipe at random moments, reruns it each time, and compares its results with a clean run's."""

import argparse
import os
import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

_KILLS = 20


def results(work: Path) -> dict[Path, bytes]:
    files = (path for suffix in ("ctm", "events", "vot") for path in (work / "exp").rglob(f"*.{suffix}"))
    return {path.relative_to(work): path.read_bytes() for path in files}


def _log_times(work: Path) -> dict[int, float]:
    return {int(log.name[0]): log.stat().st_mtime for log in sorted(work.glob("log/[0-9]*.log"))}


def _kill_in(stage: int, delay: float, command: list[str], work: Path) -> int:
    """Kills the run some seconds after it has reached a stage. Returns the stage that it was in."""
    began = time.time()
    process = subprocess.Popen(command, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None and not any(n >= stage and t > began for n, t in _log_times(work).items()):
        time.sleep(0.01)
    try:
        raise SystemExit(f"the run ended with status {process.wait(delay)} before it could be killed")
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    return max(_log_times(work))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clean", type=Path, help="a work directory that one run took to stage 7 or 8")
    parser.add_argument("work", type=Path, help="a new one")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="run.sh and its options, less --work")
    arguments = parser.parse_args()
    rng, ends = random.Random(0), _log_times(arguments.clean)
    command = [*arguments.command, "--work", str(arguments.work)]
    # By stage, because moments drawn from the whole run would nearly all fall among the networks.
    stages = sorted([*range(8), *(rng.randrange(1, 8) for _ in range(_KILLS - 8))])
    hit: Counter[int] = Counter()
    for stage in stages:
        seconds = ends[stage] - ends.get(stage - 1, ends[stage] - 0.5)
        hit[_kill_in(stage, rng.uniform(0, seconds / stages.count(stage)), command, arguments.work)] += 1
    subprocess.run(command, check=True, capture_output=True)
    ours, clean = results(arguments.work), results(arguments.clean)
    print("Kills by stage:", ", ".join(f"{count} in {stage}" for stage, count in sorted(hit.items())))
    print(f"{sum(ours.get(name) == clean[name] for name in clean)} of {len(clean)} files equal the clean run's")
    raise SystemExit(ours != clean)


if __name__ == "__main__":
    main()
