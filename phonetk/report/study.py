"""A first look at measures.tsv: one page that works offline, and whose size does not grow with the study."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonetk.audio.files import wav_bytes
from phonetk.io.files import write_text
from phonetk.io.tsv import Cell, Table
from phonetk.report.figures import draw_spectrogram, encoded, new_figure, our_style
from phonetk.report.material import Clip, Section
from phonetk.report.template import rendered

_MOST_PHONES, _MOST_SPEAKERS, _MOST_POINTS, _MOST_ROWS, _MOST_OUTLIERS = 24, 10, 3000, 400, 12
_FEWEST_FOR_OUTLIERS, _OUTLYING = 8, 3.5
_MARGIN = 0.2
# A recording's 16 kHz samples between two moments, if it can still be read.
Sound = Callable[[str, float, float], np.ndarray | None]


class Row(NamedTuple):
    """What the page needs of a token. A missing value is NaN."""

    file: str
    speaker: str
    phone: str
    manner: str
    start: float
    end: float
    confidence: float
    vot: float
    f1_50: float
    f2_50: float
    cog: float
    sd: float


def _grouped(rows: Iterable[Row], *fields: str) -> dict[tuple[str, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(getattr(row, field) for field in fields)].append(row)
    return dict(sorted(groups.items()))


def _commonest(rows: Iterable[Row], field: str, most: int) -> list[str]:
    return sorted(name for name, _ in Counter(getattr(row, field) for row in rows).most_common(most))


def _values(rows: Iterable[Row], field: str) -> np.ndarray:
    return np.array([getattr(row, field) for row in rows])


def _medians(rows: Sequence[Row], columns: Mapping[str, tuple[str, float]]) -> Table:
    """For the largest groups by speaker and phone. Each column is a field, and its scale."""
    groups = sorted(sorted(_grouped(rows, "speaker", "phone").items(), key=lambda item: -len(item[1]))[:_MOST_ROWS])
    medians: list[list[Cell]] = [
        [*key, len(group), *(round(scale * np.median(_values(group, field))) for field, scale in columns.values())]
        for key, group in groups
    ]
    return Table(["speaker", "phone", "tokens", *columns], medians)


def _vot_section(rows: Sequence[Row]) -> Section:
    phones, speakers = _commonest(rows, "phone", _MOST_PHONES), _commonest(rows, "speaker", _MOST_SPEAKERS)
    by_phone, by_both = _grouped(rows, "phone"), _grouped(rows, "speaker", "phone")
    figure, axes = new_figure()
    axes.axhline(0, color="0.8", linewidth=0.7)
    values = [1000 * _values(by_phone[phone,], "vot") for phone in phones]
    axes.boxplot(values, tick_labels=phones, showfliers=False, medianprops={"color": "k"}, widths=0.7)
    for number, speaker in enumerate(speakers):
        medians = [
            np.median(_values(by_both[speaker, p], "vot")) if (speaker, p) in by_both else np.nan for p in phones
        ]
        places = 1 + np.arange(len(phones)) + 0.5 * ((number + 0.5) / len(speakers) - 0.5)
        axes.plot(places, 1000 * np.array(medians), "o", markersize=4, label=f" {speaker[:20]}")
    axes.set(ylabel="VOT (ms)")
    figure.legend(loc="outside right upper", fontsize=7)
    text = f"Boxes hold every speaker's tokens. Dots are the medians of up to {_MOST_SPEAKERS} speakers."
    table = _medians(rows, {"median VOT (ms)": ("vot", 1000)})
    return Section("vot", "VOT by phone and speaker", text, encoded(figure), table, True)


def _scatter(name: str, title: str, rows: Sequence[Row], across: tuple[str, str], up: tuple[str, str]) -> Section:
    """`across` and `up` are each a field and its caption."""
    figure, axes = new_figure(height=4.5)
    by_phone = _grouped(rows, "phone")
    for number, phone in enumerate(_commonest(rows, "phone", _MOST_PHONES)):
        x, y = (_values(by_phone[phone,], field) for field, _ in (across, up))
        step, colour = len(rows) // _MOST_POINTS + 1, f"C{number % 10}"
        axes.plot(x[::step], y[::step], ".", color=colour, alpha=0.3, markersize=4)
        axes.text(np.median(x), np.median(y), phone, color=colour, size=15, weight="bold", ha="center", va="center")
    axes.set(xlabel=across[1], ylabel=up[1])
    if name == "vowels":
        axes.invert_xaxis()
        axes.invert_yaxis()
    table = _medians(rows, {caption: (field, 1) for field, caption in (up, across)})
    text = "Each label stands at its phone's medians. Speakers are pooled, and not normalised."
    return Section(name, title, text, encoded(figure), table, True)


def _confidence_section(rows: Sequence[Row]) -> Section:
    thresholds = np.linspace(0, 1, 21)
    confidences = np.sort(_values(rows, "confidence"))
    kept = len(rows) - np.searchsorted(confidences, thresholds - 1e-9)
    figure, axes = new_figure(height=2.6)
    axes.plot(thresholds, kept, "o-", markersize=3)
    axes.set(xlabel="--min-confidence", ylabel="tokens kept", ylim=(0, None))
    table = Table(["confidence", "tokens kept"], list(zip(thresholds.tolist(), kept.tolist(), strict=True)))
    text = "Confidence is the probability that the phone is really there."
    return Section("confidence", "Tokens that each confidence keeps", text, encoded(figure), table, True)


def _outliers(rows: Sequence[Row], field: str) -> Iterator[tuple[float, str, Row, float]]:
    for group in _grouped(rows, "speaker", "phone").values():
        values = _values(group, field)
        median = float(np.median(values))
        spread = 1.48 * np.median(np.abs(values - median))
        if len(group) >= _FEWEST_FOR_OUTLIERS and spread:
            distances = np.abs(values - median) / spread
            if distances.max() > _OUTLYING:
                yield float(distances.max()), field, group[distances.argmax()], median


def _outlier_section(measured: Mapping[str, Sequence[Row]], sound: Sound) -> Section:
    share = _MOST_OUTLIERS // len(measured)
    worst = [outlier for field, rows in measured.items() for outlier in sorted(_outliers(rows, field))[::-1][:share]]
    clips = []
    for _, field, row, median in worst:
        start, end = max(row.start - _MARGIN, 0), min(row.end, row.start + 1) + _MARGIN
        if (samples := sound(row.file, start, end)) is None or not len(samples):
            continue
        figure, axes = new_figure(height=1.8)
        figure.set_figwidth(2.8)
        draw_spectrogram(axes, samples, start)
        axes.vlines([row.start, min(row.end, end)], 0, 8, "C3", linewidth=0.8)
        scale, unit = (1000, "ms") if field == "vot" else (1, "Hz")
        caption = (
            f"{row.phone}: {field} {scale * getattr(row, field):.0f} {unit}, against {scale * median:.0f}. "
            f"{Path(row.file).name} at {row.start:.2f} s"
        )
        clips.append(Clip(caption, wav_bytes(0.7 * samples / max(np.abs(samples).max(), 1e-4)), encoded(figure)))
    text = f"The tokens furthest from their speaker's median for that phone, by over {_OUTLYING} robust deviations."
    return Section("outliers", "Outliers", text + " There are none." * (not clips), clips=clips)


@our_style()
def write_study_report(path: Path, table: Iterable[Mapping[str, str]], sound: Sound, methods: str) -> None:
    """From the rows of measures.tsv, as text. Rejected tokens are counted, and left out."""
    rows, counts, names = [], Counter[str](), dict[str, str]()
    for cells in table:
        counts[cells["source"] if cells["rejected"] != "1" else "rejected"] += 1
        if cells["rejected"] != "1":
            texts = (names.setdefault(cells[field], cells[field]) for field in Row._fields[:4])
            rows.append(Row._make([*texts, *(float(cells[field] or "nan") for field in Row._fields[4:])]))
    stops = [row for row in rows if np.isfinite(row.vot)]
    vowels = [row for row in rows if row.manner == "vowel" and np.isfinite(row.f1_50 + row.f2_50)]
    fricatives = [row for row in rows if row.manner == "fricative" and np.isfinite(row.cog)]
    judged = [row for row in rows if np.isfinite(row.confidence)]

    sections = [_vot_section(stops)] if stops else []
    if vowels:
        sections.append(_scatter("vowels", "The vowel space", vowels, ("f2_50", "F2 (Hz)"), ("f1_50", "F1 (Hz)")))
    if fricatives:
        moments = ("cog", "centre of gravity (Hz)"), ("sd", "standard deviation (Hz)")
        sections.append(_scatter("fricatives", "Fricative moments", fricatives, *moments))
    sections += [_confidence_section(judged)] if judged else []
    outliers = _outlier_section({"vot": stops, "f1_50": vowels, "f2_50": vowels, "cog": fricatives}, sound)
    speakers, files = len({row.speaker for row in rows}), len({row.file for row in rows})
    summary = (
        f"{counts.total()} tokens by {speakers} speakers in {files} "
        f"recordings: {counts['model']} model-labelled, {counts['given']} from your own tiers, {counts['corrected']} "
        f"corrected, and {counts['rejected']} rejected, which this page leaves out."
    )
    parts = {"Measures": sections, "To check": [outliers], "To cite": [Section("methods", "Methods", methods)]}
    write_text(path, rendered("phonetk measures", [summary], {title: part for title, part in parts.items() if part}))
