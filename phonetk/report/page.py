"""The report: one self-contained page, with every table also as a TSV."""

from base64 import b64encode
from pathlib import Path

import jinja2

from phonetk.io.files import write_text
from phonetk.io.tsv import format_cell, write_tsv
from phonetk.report.detector_sections import detector_sections
from phonetk.report.elitist_sections import elitist_sections
from phonetk.report.figures import our_style
from phonetk.report.material import Material, Section
from phonetk.report.product_sections import product_sections


@our_style()
def write_report(folder: Path, material: Material) -> None:
    """index.html, and tables/ beside it."""
    summary = Section(
        "results", "All measures", "In percent, except calibration error and AUROC.", table=material.results
    )
    parts = {
        "Results": [summary],
        "The elitist approach (Maj, Bonneau, Fohr and Laprie)": list(elitist_sections(material)),
        "Stop detection (Niyogi, Mitra and Sondhi)": list(detector_sections(material)),
        "The packaged model": list(product_sections(material)),
    }
    for section in (section for sections in parts.values() for section in sections):
        if section.table:
            write_tsv(folder / "tables" / f"{section.name}.tsv", section.table, 3)
    pages = jinja2.Environment(loader=jinja2.PackageLoader("phonetk.report", "."), autoescape=True, trim_blocks=True)
    pages.filters |= {
        "base64": lambda data: b64encode(data).decode(),
        "cell": lambda cell: format_cell(cell, 2),
    }
    write_text(folder / "index.html", pages.get_template("page.html").render(notes=material.notes, parts=parts))
