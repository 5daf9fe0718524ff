"""The elitist paper's trigger tables: which models fire on which reference phones."""

from collections import Counter
from collections.abc import Iterable, Sequence

from phonetk.io.tsv import Cell, Table
from phonetk.scoring.time_alignment import warp
from phonetk.segments import Segment


def split_demoted(tokens: Sequence[Segment], mark: str) -> tuple[list[Segment], list[bool]]:
    """Tokens without their demotion marks, and which had one."""
    demoted = [token.label.endswith(mark) and token.label != mark for token in tokens]
    return [
        t._replace(label=t.label.removesuffix(mark)) if d else t for t, d in zip(tokens, demoted, strict=True)
    ], demoted


def trigger_tables(
    utterances: Iterable[tuple[Sequence[Segment], Sequence[Segment], Sequence[bool]]],
    targets: Sequence[str],
    partners: Sequence[str],
) -> tuple[Table, Table]:
    """For the elite and the demoted models, from (reference, hypothesis, its demotion flags).

    Cells are percent of the row's tokens; for insertions, of the column phone's reference tokens.
    """
    named = list(dict.fromkeys([*targets, *partners]))
    others, insertions = len(named), len(named) + 1
    row_of = {label: row for row, label in enumerate(named)}
    tokens: Counter[int] = Counter()
    fired: Counter[tuple[bool, int, str]] = Counter()
    for reference, hypothesis, demoted in utterances:
        rows = [row_of.get(token.label, others) for token in reference]
        tokens.update(rows)
        source = {h: rows[r] for r, h in warp(reference, hypothesis).items()}
        fired.update((demoted[h], source.get(h, insertions), token.label) for h, token in enumerate(hypothesis))

    def table(demoted: bool) -> Table:
        lines: list[list[Cell]] = []
        for row, name in enumerate([*named, "others", "insertions"]):
            bases = [tokens[row_of[target] if row == insertions else row] for target in targets]
            cells = [
                100 * fired[demoted, row, t] / base if base else None for t, base in zip(targets, bases, strict=True)
            ]
            lines.append([name, *cells])
        return Table(["reference", *targets], lines)

    return table(False), table(True)
