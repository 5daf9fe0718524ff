"""Training examples on disk, a file for each shard and fold, so that a job loads only what it trains on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phonetk.io.files import write_text
from phonetk.io.records import load_record, save_record

# What it is filed under, a fold or a name, and its arrays.
Example = tuple[int | str, list[np.ndarray]]


@dataclass(frozen=True)
class _Examples:
    columns: list[np.ndarray]


def has_examples(folder: Path, shard: int) -> bool:
    """Whether a shard's are all saved."""
    return (folder / f"done.{shard}").exists()


def save_examples(folder: Path, shard: int, examples: Iterable[Example]) -> None:
    """Arrays in the same place are joined along their first axis."""
    by_fold: dict[int | str, list[list[np.ndarray]]] = {}
    for fold, arrays in examples:
        by_fold.setdefault(fold, []).append(arrays)
    for fold, fold_examples in by_fold.items():
        save_record(
            folder / f"fold{fold}.{shard:05d}", _Examples([np.concatenate(c) for c in zip(*fold_examples, strict=True)])
        )
    write_text(folder / f"done.{shard}", "")


def load_examples(folder: Path, folds: Sequence[int | str]) -> list[np.ndarray]:
    """The joined arrays of these folds; none if they have no examples."""
    files = [file for fold in folds for file in sorted(folder.glob(f"fold{fold}.*"))]
    return [np.concatenate(c) for c in zip(*(load_record(file, _Examples).columns for file in files), strict=True)]
