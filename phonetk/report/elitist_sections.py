"""The elitist paper's figures and tables, the control that it lacks, and its open question."""

from collections.abc import Iterator

import numpy as np

from phonetk.io.tsv import Cell, Table
from phonetk.measures.bursts import burst_peak
from phonetk.report.figures import encoded, new_figure
from phonetk.report.material import Loop, Material, Section
from phonetk.scoring import roc, tokens
from phonetk.scoring.outputs import joined
from phonetk.scoring.resampling import bootstrap_interval, paired_ratio_test, standardised_difference
from phonetk.scoring.time_alignment import warp
from phonetk.scoring.triggers import trigger_tables

_CONDITIONS = {"plain": "without contexts", "contexts": "with contexts", "jackknife": "jackknifed"}
_GROUPS = {"all": "all phones", "targets": "the target phones"}
_PAPER_ACCURACY = {"all": 83, "targets": 88}
_PAPER_KEPT = {"all": 51, "targets": 57}
_PAPER_DIAGONALS = (
    "p 44.9, t 55.8, k 48.0, f 69.7, s 59.4, ʃ 54.3; mean 55.3",
    "p 34.8, t 18.9, k 26.9, f 17.0, s 21.8, ʃ 24.3; mean 23.9",
)
_CUES = ("burst peak frequency (Hz)", "peak prominence (dB)", "detector C's score")
_MOST_CUE_UTTERANCES = 1000


def _scheme() -> Section:
    figure, axes = new_figure(height=1.5)
    steps = (
        "1  Train HMMs\non the labels",
        "2  Recognise the\ntraining set",
        "3  Align by DTW;\nerrors become p'",
        "4  Retrain\np and p'",
    )
    for place, step in enumerate(steps):
        axes.text(
            place,
            0,
            step,
            ha="center",
            va="center",
            bbox={"boxstyle": "round,pad=0.6", "fc": "#eef3fa", "ec": "C0"},
        )
        if place:
            axes.annotate("", (place - 0.33, 0), (place - 0.67, 0), arrowprops={"arrowstyle": "->"})
    axes.annotate("", (1, -0.4), (3, -0.4), arrowprops={"arrowstyle": "->", "connectionstyle": "bar,fraction=-0.04"})
    axes.set(xlim=(-0.5, 3.5), ylim=(-1, 0.5))
    axes.axis("off")
    return Section(
        "elitist-figure-1",
        "Figure 1: the loop",
        "A token that is once misrecognised stays demoted.",
        encoded(figure),
    )


def _accuracy(loop: Loop, group: int) -> np.ndarray:
    gained, elite = loop.terms[:, :, group].sum(axis=1).T
    return 100 * gained / np.maximum(elite, 1)


def _kept(loop: Loop, group: str) -> list[float]:
    by_iteration = [
        [row for row in loop.rows if row["phones"] == group and int(row["iteration"]) == n]
        for n in range(len(loop.terms))
    ]
    return [
        100 * sum(int(row["ok"]) for row in rows) / sum(int(row["tokens"]) for row in rows) for rows in by_iteration
    ]


def _iteration_sections(material: Material) -> Iterator[Section]:
    loops = material.loops
    groups = [group for group in _GROUPS if any(row["phones"] == group for row in loops["plain"].rows)]
    iterations = range(len(loops["plain"].terms))
    for number, group in enumerate(groups):
        figure, axes = new_figure(height=2.8)
        columns: dict[str, list[Cell]] = {}
        for variant, loop in loops.items():
            columns[_CONDITIONS[variant]] = _accuracy(loop, number).tolist()
            axes.plot(_accuracy(loop, number), "o-", label=_CONDITIONS[variant])
        axes.plot(iterations[-1], _PAPER_ACCURACY[group], "k*", markersize=10, label="the paper, on BREF")
        axes.set(xlabel="iteration", ylabel="accuracy (%)", xticks=iterations)
        axes.legend()
        text = f"(Ok − Ins) / (Ok + Sub + Omi) over elite training tokens. The paper ends at {_PAPER_ACCURACY[group]}%."
        if "contexts" in loops:
            pairs = zip(loops["plain"].terms[:, :, number], loops["contexts"].terms[:, :, number], strict=True)
            columns["p, contexts or not"] = [f"{paired_ratio_test(*pair):.4f}" for pair in pairs]
            text += (
                " p is from a paired permutation test over utterances; the paper found a difference up to iteration 3."
            )
        table = Table(["iteration", *columns], list(zip(iterations, *columns.values(), strict=True)))
        yield Section(
            f"elitist-figure-{number + 2}",
            f"Figure {number + 2}: accuracy on {_GROUPS[group]}",
            text,
            encoded(figure),
            table,
        )
    figure, axes = new_figure(height=2.8)
    shares = {
        f"{_GROUPS[g]}, {_CONDITIONS[variant]}": _kept(loop, g) for variant, loop in loops.items() for g in groups
    }
    for label, percents in shares.items():
        axes.plot(percents, "o-" if label.startswith("all") else "s--", label=label)
    axes.plot([iterations[-1]] * 2, list(_PAPER_KEPT.values()), "k*", markersize=10, label="the paper, on BREF")
    axes.set(xlabel="iteration", ylabel="still elite (%)", xticks=iterations)
    axes.legend(fontsize=7)
    text = "After each iteration's relabelling. The paper ends with 51% of all phones and 57% of the targets."
    table = Table(["iteration", *shares], list(zip(iterations, *shares.values(), strict=True)))
    yield Section("elitist-figure-4", "Figure 4: the share still elite", text, encoded(figure), table)


def _trigger_sections(material: Material) -> Iterator[Section]:
    outputs = material.outputs
    partners = outputs.scoring_labels(outputs.phones.voiced_partners)
    for number, table in enumerate(trigger_tables(outputs.compared("elitist"), outputs.targets, partners)):
        mean = np.mean(
            [
                cell
                for place, row in enumerate(table.rows)
                if place < len(outputs.targets) and isinstance(cell := row[place + 1], float)
            ]
        )
        text = (
            "Percent of each reference phone's test tokens on which each model fired; insertions are percent of "
            f"the column phone's tokens. Our diagonal's mean is {mean:.1f}. The paper's: {_PAPER_DIAGONALS[number]}."
        )
        title = f"Table {number + 1}: triggers of the {('elite', 'demoted')[number]} models"
        yield Section(f"elitist-table-{number + 1}", title, text, table=table)


def _control_section(material: Material) -> Section:
    outputs = material.outputs
    figure, axes = new_figure()
    rows: list[list[Cell]] = []
    for system, label in (
        ("iteration0", "control: iteration 0's posterior"),
        ("final", "exp/final's confidence"),
    ):
        detections = joined(outputs.token_rows(system, outputs.targets))
        axes.plot(*tokens.precision_curve(detections)[1:], label=label)
        rows += [
            [label, float(rate), tokens.precision_at(detections, rate)]
            for rate in range(10, int(tokens.hit_rate(detections)) + 1, 5)
        ]
    for system in (name for name in outputs.hypotheses if name.startswith("elitist")):
        detections = joined(outputs.token_rows(system, outputs.targets))
        axes.plot(tokens.hit_rate(detections), tokens.precision(detections), "o", label=system)
        rows.append([system, tokens.hit_rate(detections), tokens.precision(detections)])
    axes.set(xlabel="hit rate (%)", ylabel="precision (%)", xlim=(5, 100))
    axes.legend()
    text = "Target phones on the test set. The control thresholds the posterior of the model before the loop."
    return Section(
        "precision",
        "Precision against hit rate",
        text,
        encoded(figure),
        Table(["system", "hit_rate", "precision"], rows),
        True,
    )


def _cue_rows(material: Material, key: str) -> np.ndarray:
    """For each target stop with a burst: whether its elite model recognised it, its phone, then _CUES."""
    outputs, utterance = material.outputs, material.utterances[key]
    reference, (heard, demoted) = outputs.scored[key], outputs.heard("elitist", key)
    partner, bursts, samples = warp(reference, heard), outputs.events["burst"][key], utterance.samples()
    output = material.filters[key](utterance.stream())
    rows = []
    for place, token in enumerate(reference):
        inside = bursts[(bursts >= token.start - 1e-4) & (bursts < token.end - 1e-4)]
        if token.label in outputs.targets and token.label in outputs.phones.members("stop") and len(inside):
            elite = place in partner and heard[partner[place]].label == token.label and not demoted[partner[place]]
            score = output[np.abs(np.arange(len(output)) / 1000 - inside[0]) <= roc.TOLERANCE].max()
            rows.append([elite, outputs.targets.index(token.label), *burst_peak(samples, inside[0]), score])
    found = np.array(rows).reshape(-1, 2 + len(_CUES))
    return found[np.isfinite(found).all(axis=1)]


def _cue_section(material: Material) -> Section:
    outputs = material.outputs
    keys = list(outputs.scored)[:: -(-len(outputs.scored) // _MOST_CUE_UTTERANCES)]
    by_speaker = len({material.utterances[key].speaker for key in keys}) >= 8
    groups: dict[str, list[np.ndarray]] = {}
    for key in keys:
        groups.setdefault(material.utterances[key].speaker if by_speaker else key, []).append(_cue_rows(material, key))
    measured = [np.concatenate(measures) for measures in groups.values()]
    present = np.unique(np.concatenate(measured)[:, 1]).astype(int).tolist()
    rows: list[list[Cell]] = []
    for column, cue in enumerate(_CUES, 2):
        for name, wanted in [("all", present), *((outputs.targets[phone], [phone]) for phone in present)]:
            parts = [measures[np.isin(measures[:, 1], wanted)][:, [0, 1, column]] for measures in measured]
            every = np.concatenate(parts)
            sides = [every[every[:, 0] == elite, 2] for elite in (1, 0)]
            means = [float(side.mean()) if len(side) else None for side in sides]
            interval = bootstrap_interval(parts, standardised_difference, 200)
            rows.append([cue, name, *map(len, sides), *means, standardised_difference(every), *interval])
    text = (
        "The paper leaves this open. A test stop is elite here if its elite model recognised it. "
        "d is Cohen's, elite less demoted, within each phone; "
        f"its 95% interval resamples {'speakers' if by_speaker else 'utterances'}."
    )
    header = ["cue", "phone", "elite", "demoted", "elite mean", "demoted mean", "d", "low", "high"]
    return Section("cues", "Do elite stops have stronger cues?", text, table=Table(header, rows))


def elitist_sections(material: Material) -> Iterator[Section]:
    """The elitist paper's figures and tables, from this run."""
    yield _scheme()
    yield from _iteration_sections(material)
    if material.outputs.targets:
        yield from _trigger_sections(material)
        yield _control_section(material)
        if "linear" in material.outputs.detections:
            yield _cue_section(material)
