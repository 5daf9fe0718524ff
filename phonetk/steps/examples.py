"""Training examples on disk, a file for each shard and fold, so that a job loads only what it trains on."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phonetk.io.files import write_text
from phonetk.io.records import load_record, save_record


@dataclass(frozen=True)
class _Examples:
    columns: list[np.ndarray]


def has_examples(folder: Path, shard: int) -> bool:
    return (folder / f"done.{shard}").exists()


def save_examples(folder: Path, shard: int, examples: Iterable[tuple[int, list[np.ndarray]]]) -> None:
    """Each example is (fold, arrays); arrays in the same place are joined along their first axis."""
    by_fold: dict[int, list[list[np.ndarray]]] = {}
    for fold, arrays in examples:
        by_fold.setdefault(fold, []).append(arrays)
    for fold, own in by_fold.items():
        save_record(folder / f"fold{fold}.{shard:05d}", _Examples([np.concatenate(c) for c in zip(*own, strict=True)]))
    write_text(folder / f"done.{shard}", "")


def load_examples(folder: Path, folds: Collection[int]) -> list[np.ndarray]:
    files = [file for fold in sorted(folds) for file in sorted(folder.glob(f"fold{fold}.*"))]
    return [np.concatenate(c) for c in zip(*(load_record(file, _Examples).columns for file in files), strict=True)]
