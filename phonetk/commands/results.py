"""The results command: several finished runs scored as one."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from phonetk.commands.output_folder import OutputFolder, output_file
from phonetk.io.files import write_text
from phonetk.report.page import write_report
from phonetk.stages.score import aligned_lines, print_results, read_material
from phonetk.workdir.stage_list import LAST_STAGE
from phonetk.workdir.work import Work


def pool_results(folders: Sequence[Path], markdown: Path | None, report: Path | None) -> None:
    """Prints the pooled figures, and writes them as Markdown and as a report if asked."""
    works = [Work.open(folder) for folder in folders]
    for work in works:
        work.require(range(LAST_STAGE))
    material = read_material(works)
    print_results(material)
    if markdown:
        header, *rows = (f"| {line} |" for line in aligned_lines(material.results, " | "))
        notes = [textwrap.fill(note, 110) + "\n" for note in material.notes]
        title = (
            f"# Results with the {works[0].settings.features.front_end} front end\n\nWritten by `phonetk results`.\n"
        )
        with output_file(markdown) as draft:
            rule = "|---" * len(material.results.header) + "|"
            write_text(draft, "\n".join([title, *notes, header, rule, *rows, ""]))
    if report:
        with OutputFolder(report).writing("report") as draft:
            write_report(draft, material)
