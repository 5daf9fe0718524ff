"""Sections as one self-contained page."""

from base64 import b64encode
from collections.abc import Mapping, Sequence

import jinja2

from phonetk.io.tsv import format_cell
from phonetk.report.material import Section


def rendered(title: str, notes: Sequence[str], parts: Mapping[str, Sequence[Section]], tables: str = "") -> str:
    """HTML in which all text is escaped. `tables` is the folder that has each table as a file, if any has."""
    pages = jinja2.Environment(loader=jinja2.PackageLoader("phonetk.report", "."), autoescape=True, trim_blocks=True)
    pages.filters |= {"base64": lambda data: b64encode(data).decode(), "cell": lambda cell: format_cell(cell, 2)}
    return pages.get_template("page.html").render(title=title, notes=notes, parts=parts, tables=tables)
