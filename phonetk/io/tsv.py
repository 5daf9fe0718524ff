"""Tab-separated tables that open safely in a spreadsheet."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

from phonetk.io.files import atomic, read_text

Cell = str | int | float | None


class Table(NamedTuple):
    """Rows as long as the header."""

    header: Sequence[str]
    rows: Iterable[Sequence[Cell]]


def format_cell(cell: Cell, decimals: int = 4) -> str:
    """Empty for None and NaN; 1 or 0 for a truth value."""
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float):
        return f"{cell:.{decimals}f}"
    if isinstance(cell, int):
        return str(int(cell))
    return cell


def _inert(cell: Cell, decimals: int) -> str:
    # A spreadsheet would run such text as a formula. One symbol alone, such as SAMPA's @, is harmless.
    formula = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r"
    return f"'{cell}" if formula else format_cell(cell, decimals)


def _write_rows(file: TextIO, decimals: int, rows: Iterable[Sequence[Cell]]) -> None:
    csv.writer(file, delimiter="\t", lineterminator="\n").writerows(
        [_inert(cell, decimals) for cell in row] for row in rows
    )


def format_tsv(table: Table, decimals: int = 4) -> str:
    """With its header."""
    text = io.StringIO()
    _write_rows(text, decimals, [table.header, *table.rows])
    return text.getvalue()


@contextmanager
def tsv_writer(
    path: Path, header: Sequence[str], decimals: int = 4
) -> Iterator[Callable[[Iterable[Sequence[Cell]]], None]]:
    """Yields a function that adds rows. The file appears once the block has ended well."""
    with (
        atomic(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        _write_rows(file, decimals, [header])
        yield partial(_write_rows, file, decimals)


def write_tsv(path: Path, table: Table, decimals: int = 4) -> None:
    """The file is whole or absent."""
    with tsv_writer(path, table.header, decimals) as write:
        write(table.rows)


def read_tsv(path: Path) -> list[dict[str, str]]:
    """Each row's cells, as text, by column."""
    return list(csv.DictReader(io.StringIO(read_text(path)), delimiter="\t"))
