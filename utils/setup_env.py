"""Builds the virtual environment named on the command line from requirements.lock. Standard library only."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def build(environment: Path) -> None:
    def pip(*arguments: str) -> subprocess.CompletedProcess[str]:
        command = [
            str(environment / "bin/python"),
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-deps",
            *arguments,
        ]
        return subprocess.run(command, capture_output=True, text=True)

    def check(result: subprocess.CompletedProcess[str]) -> None:
        if result.returncode:
            sys.exit(f"{result.stderr}\nphonetk: could not build {environment}")

    print(f"Building {environment}; this takes a few minutes, once.", file=sys.stderr)
    check(subprocess.run([sys.executable, "-m", "venv", str(environment)], capture_output=True, text=True))
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    pins = [line for line in lines if line and not line.startswith("#")]
    (torch,) = (pin for pin in pins if pin.startswith("torch=="))
    if os.environ.get("PHONETK_GPU") or sys.platform == "darwin":
        check(subprocess.run([str(environment / "bin/python"), "-m", "pip", "install", "-q", torch], text=True))
    elif pip(f"{torch}+cpu").returncode:  # the plain wheel would bring several GB of CUDA
        check(pip(f"{torch}+cpu", "--index-url", CPU_INDEX))
    check(pip(*(pin for pin in pins if pin != torch)))
    check(pip("--no-build-isolation", "--editable", str(ROOT)))


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("phonetk needs Python 3.11 or later; set PYTHON to one")
    environment = Path(sys.argv[1])
    stamp = environment / "built-from"
    wanted = b"".join((ROOT / name).read_bytes() for name in ("requirements.lock", "pyproject.toml")) + os.fsencode(
        ROOT
    )
    with open(f"{environment}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (stamp.exists() and stamp.read_bytes() == wanted):
            if stamp.exists():
                shutil.rmtree(environment)
            build(environment)
            stamp.write_bytes(wanted)


if __name__ == "__main__":
    main()
