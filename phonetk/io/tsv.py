"""Tab-separated tables that open safely in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from phonetk.io.files import read_text, write_text

Cell = str | int | float | None


class Table(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[Cell]]


def format_cell(cell: Cell, decimals: int = 4) -> str:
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


def format_tsv(table: Table, decimals: int = 4) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow([_inert(name, decimals) for name in table.header])
    writer.writerows([_inert(cell, decimals) for cell in row] for row in table.rows)
    return text.getvalue()


def write_tsv(path: Path, table: Table, decimals: int = 4) -> None:
    write_text(path, format_tsv(table, decimals))


def read_tsv(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(read_text(path)), delimiter="\t"))
