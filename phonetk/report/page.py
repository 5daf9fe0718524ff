"""A recipe's report: one self-contained page, with every table also as a TSV."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from phonetk.io.files import write_text
from phonetk.io.tsv import write_tsv
from phonetk.report.detector_sections import detector_sections
from phonetk.report.elitist_sections import elitist_sections
from phonetk.report.figures import our_style
from phonetk.report.material import Material, Section
from phonetk.report.product_sections import product_sections
from phonetk.report.template import rendered

_TABLES = "tables"
# For each paper: its title, the section whose picture stands for it, and sentences with the figures that they need.
_FINDINGS = (
    (
        "Well-realized sounds",
        "precision",
        (
            "The elitist loop finds {elitist[target_hit_rate]:.0f}% of the target phones, and "
            "{elitist[target_precision]:.0f}% of what it finds is right.",
            "A plain threshold on the model before the loop is {elitist[control_precision_at_same_hit_rate]:.0f}% "
            "right at the same hit rate.",
            "The packaged model is {final[target_precision_at_55]:.0f}% right where it finds 55%.",
            "Its phone error rate is {final[per]:.0f}%.",
        ),
    ),
    (
        "Stop bursts",
        "detector-figure-2",
        (
            "The paper's linear detector has an equal error rate of {linear[eer_per_non_stop_phone]:.0f}%, and the "
            "non-linear one {nonlinear[eer_per_non_stop_phone]:.0f}%.",
            "{final[vot_within_10ms]:.0f}% of VOTs are within 10 ms of the corpus's own.",
        ),
    ),
)


def _findings(material: Material, sections: Sequence[Section]) -> Iterator[Section]:
    figures: dict[str, dict[object, float]] = {}
    for system, measure, value, *_ in material.results.rows:
        if value not in (None, "", "nan"):
            figures.setdefault(str(system), {})[measure] = float(value or 0)

    def filled(sentence: str) -> str:
        try:
            return sentence.format_map(figures)
        except KeyError:  # this corpus cannot give that figure
            return ""

    pictures = {section.name: section.figure for section in sections}
    for title, name, sentences in _FINDINGS:
        if text := " ".join(filter(None, map(filled, sentences))):
            yield Section(f"found-{name}", title, text, pictures.get(name))


@our_style()
def write_report(folder: Path, material: Material) -> None:
    """index.html, and tables/ beside it."""
    summary = Section("results", "All measures", "In percent, except calibration error and AUROC.", folded=True)
    parts = {
        "The elitist approach (Maj, Bonneau, Fohr and Laprie)": list(elitist_sections(material)),
        "Stop detection (Niyogi, Mitra and Sondhi)": list(detector_sections(material)),
        "The packaged model": list(product_sections(material)),
        "Results": [replace(summary, table=material.results)],
    }
    sections = [section for sections in parts.values() for section in sections]
    for section in sections:
        if section.table:
            write_tsv(folder / _TABLES / f"{section.name}.tsv", section.table, 3)
    notes = [*material.notes, "The papers' figures come from other, larger corpora. They are context, not a baseline."]
    parts = {"What was found": list(_findings(material, sections))} | parts
    write_text(folder / "index.html", rendered("phonetk report", notes, parts, _TABLES))
