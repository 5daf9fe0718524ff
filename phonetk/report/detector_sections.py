"""The detector paper's figures."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from phonetk.audio.files import wav_bytes
from phonetk.io.tsv import Cell, Table
from phonetk.report.figures import draw_scores, draw_waveform, encoded, new_figure
from phonetk.report.material import Clip, Material, Section
from phonetk.scoring import roc
from phonetk.scoring.outputs import Rows, joined
from phonetk.segments import FINE_RATE, SAMPLE_RATE

_NAMES = {
    "diff": "A: energy differences",
    "energy": "B: filter on energies",
    "linear": "C: filter on all three",
    "energy-4spk": "B, trained on 4 speakers",
    "linear-4spk": "C, trained on 4 speakers",
    "nonlinear": "non-linear",
}
# The operating points at which the paper studies detector C, in percent missed.
_MISSED_FOR_SPEAKERS, _MISSED_FOR_CONTEXTS = 18, 23
_LONGEST_PLOT = 3.0


def roc_table(curves: dict[str, roc.Roc]) -> Table:
    """Each curve where it first reaches every further percent of the events."""
    rows: list[list[Cell]] = []
    for system, curve in curves.items():
        for place in np.unique(np.ceil(curve.missed[1:]), return_index=True)[1][::-1] + 1:
            rows.append([system, f"{curve.thresholds[place]:.6g}", *(float(column[place]) for column in curve[1:])])
    return Table(["detector", "threshold", "missed", "false_per_other_phone", "false_per_event"], rows)


def _roc_section(name: str, title: str, text: str, curves: dict[str, roc.Roc], hmm: Rows | None) -> Section:
    figure, panels = new_figure(1, 2, height=3.8, sharey=True)
    bases = ("non-stop phone", "stop") if hmm else ("other phone", "event")
    denominators: tuple[roc.Denominator, ...] = ("other_phones", "events")
    point = hmm and roc.roc(joined(hmm))
    for axes, per, base, limit in zip(panels, denominators, bases, (40, 100), strict=True):
        for system, curve in curves.items():
            axes.plot(
                curve.false(per),
                curve.missed,
                "--" if "4spk" in system else "-",
                label=_NAMES.get(system, system),
            )
        if point:
            axes.plot(point.false(per)[-1], point.missed[-1], "k*", markersize=11, label="HMM, free phone loop")
        axes.plot([0, 60], [0, 60], color="0.8", linewidth=0.7, zorder=0)
        axes.set(xlim=(0, limit), ylim=(0, 60), xlabel=f"false acceptances per {base} (%)")
    if point:
        panels[0].plot([16, 12], [16, 12], "ko", fillstyle="none", label="the paper: linear, non-linear")
    panels[0].set(ylabel="missed (%)")
    panels[0].legend(fontsize=7)
    return Section(name, title, text, encoded(figure), roc_table(curves | ({"hmm": point} if point else {})), True)


def _threshold(rows: Rows, missed: float) -> float:
    curve = roc.roc(joined(rows))
    return float(curve.thresholds[np.abs(curve.missed - missed).argmin()])


def _example(
    material: Material,
    key: str,
    centre: float,
    seconds: float,
    heading: tuple[str, str, str],
    threshold: float,
) -> Section:
    utterance, outputs = material.utterances[key], material.outputs
    start = max(0.0, min(centre - seconds / 2, utterance.duration - seconds))
    samples = utterance.samples()[round(start * SAMPLE_RATE) : round((start + seconds) * SAMPLE_RATE)]
    stream = utterance.stream()
    times = np.arange(len(stream)) / FINE_RATE
    figure, (wave, features, output, scores) = new_figure(4, height=5, sharex=True, height_ratios=[2, 2, 2, 1])
    draw_waveform(wave, samples, start, outputs.reference[key])
    features.plot(times, stream, linewidth=0.6, label=["log energy", "above 3 kHz", "Wiener entropy"])
    features.legend(ncols=3, fontsize=7, loc="lower right")
    output.plot(times, material.filters[key](stream), linewidth=0.6, label="detector C")
    output.axhline(threshold, color="0.5", linestyle=":", label="threshold")
    output.vlines(
        outputs.events["burst"][key],
        0,
        1,
        "C2",
        transform=output.get_xaxis_transform(),
        zorder=0,
        label="target",
    )
    output.legend(ncols=3, fontsize=7, loc="lower right")
    draw_scores(scores, outputs.detections["nonlinear"].peaks.get(key, np.zeros((0, 2))))
    return Section(
        *heading, encoded(figure), clips=[Clip(key, wav_bytes(samples / max(np.abs(samples).max(), 1e-4) * 0.7))]
    )


def _speaker_sections(material: Material, rows: Rows) -> Iterator[Section]:
    threshold = _threshold(rows, _MISSED_FOR_SPEAKERS)
    keys: dict[str, list[str]] = {}
    for key in rows:
        keys.setdefault(material.utterances[key].speaker, []).append(key)
    rates = {
        speaker: roc.rates_at(np.concatenate([rows[key] for key in speaker_keys]), threshold)
        for speaker, speaker_keys in keys.items()
    }
    figure, axes = new_figure(height=3)
    for side, label in enumerate(("missed", "false acceptances per non-stop phone")):
        axes.bar(
            np.arange(len(rates)) + 0.4 * side - 0.2,
            [rate[side] for rate in rates.values()],
            0.4,
            label=label,
        )
    axes.set_xticks(range(len(rates)), list(rates), rotation=90 if len(rates) > 10 else 0)
    axes.set(ylabel="%")
    axes.legend()
    table = Table(
        ["speaker", "missed", "false_per_non_stop_phone"],
        [(speaker, *speaker_rates) for speaker, speaker_rates in rates.items()],
    )
    text = f"Detector C where it misses {_MISSED_FOR_SPEAKERS}% overall, as in the paper."
    yield Section("detector-figure-3", "Figure 3: errors by speaker", text, encoded(figure), table, True)

    def false_times(key: str) -> np.ndarray:
        return rows[key][(rows[key][:, roc.KIND] == roc.FALSE) & (rows[key][:, roc.SCORE] >= threshold), roc.TIME]

    speaker = max(rates, key=lambda name: rates[name][1])
    key = max(keys[speaker], key=lambda name: len(false_times(name)) / material.utterances[name].duration)
    heading = (
        "detector-figure-4",
        "Figure 4: many false alarms",
        f"The worst sentence of the worst speaker: {key}.",
    )
    yield _example(
        material,
        key,
        np.median(false_times(key)) if len(false_times(key)) else 0,
        _LONGEST_PLOT,
        heading,
        threshold,
    )
    speaker = max(rates, key=lambda name: rates[name][0])
    stops = [
        (row[roc.SCORE], key, row[roc.TIME])
        for key in keys[speaker]
        for row in rows[key]
        if row[roc.KIND] in (roc.HIT, roc.MISSED)
    ]
    if stops:
        _, key, time = min(stops)
        heading = (
            "detector-figure-5",
            "Figure 5: a weak burst",
            f"The weakest stop of the speaker with most misses: {key} at {time:.2f} s.",
        )
        yield _example(material, key, time, 0.6, heading, threshold)


def _context_sections(material: Material, rows: Rows) -> Iterator[Section]:
    threshold = _threshold(rows, _MISSED_FOR_CONTEXTS)
    sides: Sequence[Counter[str]] = Counter(), Counter()
    for key, peak_rows in rows.items():
        phones = material.outputs.reference[key]
        starts = np.array([phone.start for phone in phones[1:]])
        for time in (
            peak_rows[(peak_rows[:, roc.KIND] == roc.FALSE) & (peak_rows[:, roc.SCORE] >= threshold), roc.TIME]
            if len(starts)
            else ()
        ):
            nearest = int(np.abs(starts - time).argmin())
            sides[0][phones[nearest].label] += 1
            sides[1][phones[nearest + 1].label] += 1
    papers = "q, h#, pau, n and th", "q, ch, jh, s, ae and ix"
    for number, side, counts, paper in zip((6, 7), ("left", "right"), sides, papers, strict=True):
        figure, axes = new_figure(height=2.4)
        common = counts.most_common(40)
        axes.bar([label for label, _ in common], [count for _, count in common])
        axes.set(ylabel="false alarms")
        axes.tick_params(axis="x", labelsize=7)
        text = (
            f"Detector C where it misses {_MISSED_FOR_CONTEXTS}%, by the phone to the {side} of the nearest boundary. "
            f"Apart from stops, the paper's commonest were {paper}."
        )
        table = Table(["phone", "false_alarms"], counts.most_common())
        yield Section(
            f"detector-figure-{number}",
            f"Figure {number}: false alarms by {side} phone",
            text,
            encoded(figure),
            table,
            True,
        )


def detector_sections(material: Material) -> Iterator[Section]:
    """The stop detection paper's figures, from this run."""
    outputs = material.outputs
    curves = {system: roc.roc(joined(outputs.peak_rows(system))).corners() for system in outputs.detections}
    bursts = {system: curve for system, curve in curves.items() if outputs.detections[system].kind == "burst"}
    if bursts:
        times, linear = outputs.events["burst"], outputs.peak_rows("linear")
        key = material.shown or max(times, key=lambda name: len(times[name]) / material.utterances[name].duration)
        heading = (
            "detector-figure-1",
            "Figure 1: waveform, features and output",
            f"{key}. Choose another with report.utterance.",
        )
        centre = float(np.median(times[key])) if len(times[key]) else 0.0
        yield _example(material, key, centre, _LONGEST_PLOT, heading, _threshold(linear, _MISSED_FOR_SPEAKERS))
        text = (
            "The paper reports equal error rates of 16% (linear, trained on four speakers) and 12% (non-linear) on "
            "TIMIT's dialect region 4. It names no denominator; non-stop phones reproduce its operating point."
        )
        yield _roc_section(
            "detector-figure-2", "Figure 2: ROC curves", text, bursts, outputs.segment_rows("iteration0")
        )
        yield from _speaker_sections(material, linear)
        yield from _context_sections(material, linear)
    if others := {system: curve for system, curve in curves.items() if system not in bursts}:
        text = "The paper only proposes these. Each has a linear filter like C's; '.final' uses exp/final's posteriors."
        yield _roc_section("transitions", "Other events", text, others, None)
