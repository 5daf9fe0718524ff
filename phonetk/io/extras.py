"""Optional dependencies. The library never installs them: some are GPL, and that is the user's choice to make."""

import importlib.metadata
import importlib.util
import shlex
import sys

from phonetk.errors import PhonetkError


def require_extra(extra: str, *modules: str) -> None:
    """An error that gives the command to run, unless all these modules are there."""
    if all(importlib.util.find_spec(module) for module in modules):
        return
    declared = (line.partition(";") for line in importlib.metadata.requires("phonetk") or ())
    packages = [name.strip() for name, _, marker in declared if extra in marker]
    command = shlex.join([sys.executable, "-m", "pip", "install", *packages])
    raise PhonetkError(f"the '{extra}' extra is missing; install it with: {command}")
