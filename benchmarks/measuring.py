"""Running commands and measuring what they cost."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
# A small process of its own, because a child's peak memory starts at its parent's.
_METER = """
import os, signal, sys, time
start, to_stderr = time.perf_counter(), [(os.POSIX_SPAWN_DUP2, 2, 1)]
child = os.posix_spawnp("bash", sys.argv[1:], os.environ, file_actions=to_stderr, setsigdef=[signal.SIGPIPE])
_, status, usage = os.wait4(child, 0)
print(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    """Seconds, and the peak memory of the largest process."""

    cpu: float
    wall: float
    megabytes: float


def run(script: str, folder: Path | None = None) -> Cost:
    shell = ["bash", "-euo", "pipefail", "-c", script]
    result = subprocess.run([sys.executable, "-S", "-c", _METER, *shell], cwd=folder, capture_output=True)
    if result.returncode:
        sys.exit(f"{script}\n{result.stderr.decode()[-2000:]}")
    return Cost(*map(float, result.stdout.split()))


def least_cpu(script: str, folder: Path | None = None, repeats: int = 3) -> float:
    return min(run(script, folder).cpu for _ in range(repeats))


def python_cpu(function: Callable[[], object], repeats: int = 2) -> float:
    """The best of a few calls, which leaves out imports and loading."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)
    print()


def print_machine() -> None:
    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(": ")[2] for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    kernel = os.environ.get("OPENBLAS_CORETYPE", "its own choice")
    print(f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores; OpenBLAS kernel: {kernel}.\n")
