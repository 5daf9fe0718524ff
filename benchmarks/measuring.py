"""Running commands and measuring what they cost."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]


class Cost(NamedTuple):
    """Seconds, and the peak memory of the largest process."""

    cpu: float
    wall: float
    megabytes: float


def run(script: str, folder: Path | None = None) -> Cost:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(["bash", "-euo", "pipefail", "-c", script], cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            output.seek(0)
            sys.exit(f"{script}\n{output.read().decode()[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)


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
