"""Results that an interrupted run need not compute again."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from phonetk.io.records import load_record, save_record

T = TypeVar("T")


def checkpoint(path: Path, kind: type[T], compute: Callable[[], T]) -> T:
    """Computes and stores a result, unless an interrupted run already has."""
    if not path.exists():
        save_record(path, compute())
    return load_record(path, kind)
