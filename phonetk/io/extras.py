"""Optional dependencies, installed into the running virtual environment on first use."""

import importlib
import importlib.metadata
import importlib.util
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from phonetk.errors import PhonetkError
from phonetk.io.config import SHARE


def require_extra(extra: str, *modules: str) -> None:
    if all(importlib.util.find_spec(module) for module in modules):
        return
    declared = (line.partition(";") for line in importlib.metadata.requires("phonetk") or ())
    packages = [name.strip() for name, _, marker in declared if extra in marker]
    advice = f"the '{extra}' extra is missing: install {' '.join(map(repr, packages))} with pip"
    if sys.prefix == sys.base_prefix:
        raise PhonetkError(advice)
    print(f"Installing the '{extra}' extra: {', '.join(packages)}", file=sys.stderr)
    lock_file = SHARE / "requirements.lock"
    pins = ["--constraint", str(lock_file)] if lock_file.exists() else []
    with FileLock(Path(sys.prefix, "phonetk-extras.lock")):
        result = subprocess.run([sys.executable, "-m", "pip", "install", "-q", *pins, *packages], capture_output=True)
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise PhonetkError(f"{advice} ({reason})")
    importlib.invalidate_caches()
