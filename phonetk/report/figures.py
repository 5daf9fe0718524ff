"""Figures without pyplot's global state, in which labels are never read as TeX."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from phonetk.segments import FINE_RATE, SAMPLE_RATE, Segment

_STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 9}
_MOST_LABELS = 150


@contextmanager
def our_style() -> Iterator[None]:
    """Build and draw figures inside this. The user's own matplotlib settings are back afterwards."""
    with matplotlib.rc_context(_STYLE):
        yield


def new_figure(rows: int = 1, columns: int = 1, height: float = 3.4, **options: Any) -> tuple[Figure, Any]:
    """A figure of the report's width and `height` inches, and its axes."""
    figure = Figure((9, height), dpi=100, layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


@our_style()
def encoded(figure: Figure, kind: str = "png") -> bytes:
    """The bytes of a picture file of this kind."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=kind)
    return buffer.getvalue()


def draw_waveform(axes: Any, samples: np.ndarray, start: float, phones: Sequence[Segment]) -> None:
    """With boundaries and labels; a label is the paler the less confident it is."""
    end = start + len(samples) / SAMPLE_RATE
    axes.plot(start + np.arange(len(samples)) / SAMPLE_RATE, samples, color="0.25", linewidth=0.4)
    axes.set(xlim=(start, end), yticks=[], ylabel="waveform")
    visible = [phone for phone in phones if phone.end > start and phone.start < end]
    for phone in visible if len(visible) <= _MOST_LABELS else ():
        axes.axvline(phone.start, color="0.8", linewidth=0.5, zorder=0)
        middle = (max(phone.start, start) + min(phone.end, end)) / 2
        alpha = 1 if phone.confidence is None else 0.25 + 0.75 * phone.confidence
        axes.text(
            middle,
            1.02,
            phone.label,
            ha="center",
            fontsize=8,
            alpha=alpha,
            transform=axes.get_xaxis_transform(),
        )


def draw_spectrogram(axes: Any, samples: np.ndarray, start: float) -> None:
    """Wideband, of 16 kHz samples that begin at `start` seconds."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(np.diff(samples), 48), 96)
    frames = windows[:: max(16, len(samples) // 4000)]
    decibels = 10 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(96), 256)) ** 2 + 1e-14)
    extent = start, start + len(samples) / SAMPLE_RATE, 0, SAMPLE_RATE / 2000
    axes.imshow(decibels.T, "Greys", origin="lower", aspect="auto", extent=extent, vmin=decibels.max() - 55)
    axes.set(ylabel="kHz")


def _draw_vots(axes: Any, vots: Sequence[Segment]) -> None:
    """A lead is blue and a lag orange, each with its milliseconds."""
    for vot in vots if len(vots) <= _MOST_LABELS // 3 else ():
        colour = "C0" if vot.label.startswith("-") else "C1"
        axes.axvspan(vot.start, vot.end, color=colour, alpha=0.25, linewidth=0)
        place = (vot.start + vot.end) / 2, 0.03
        axes.text(
            *place,
            vot.label,
            color=colour,
            ha="center",
            weight="bold",
            clip_on=True,
            transform=axes.get_xaxis_transform(),
        )


def draw_scores(axes: Any, peaks: np.ndarray) -> None:
    """A line for each of `peaks`, rows of (seconds, probability)."""
    axes.vlines(peaks[:, 0], 0, peaks[:, 1], color="C3")
    axes.set(ylim=(0, 1.05), ylabel="P(burst)", xlabel="seconds")


class Trace(NamedTuple):
    """16 kHz samples, and the linear filter's output (a value a ms) if there is one. Both begin at `origin` seconds."""

    samples: np.ndarray
    output: np.ndarray | None
    origin: float = 0.0


@our_style()
def recording_figure(
    trace: Trace,
    start: float,
    end: float,
    phones: Sequence[Segment],
    peaks: np.ndarray,
    vots: Sequence[Segment] = (),
    words: Sequence[Segment] = (),
) -> Figure:
    """Waveform with labels and VOTs, spectrogram with words, the filter's output, and burst scores."""
    samples, output, origin = trace
    heights = [2, 3, 1] if output is None else [2, 3, 1, 1]
    figure, (wave, spectrum, *filtered, scores) = new_figure(
        len(heights), height=0.8 * sum(heights), sharex=True, height_ratios=heights
    )
    piece = samples[round((start - origin) * SAMPLE_RATE) : round((end - origin) * SAMPLE_RATE)]
    draw_waveform(wave, piece, start, phones)
    draw_spectrogram(spectrum, piece, start)
    _draw_vots(wave, [vot for vot in vots if vot.end > start and vot.start < end])
    for word in (word for word in words if start < (word.start + word.end) / 2 < end):
        spectrum.text(
            (word.start + word.end) / 2, 1.02, word.label, ha="center", transform=spectrum.get_xaxis_transform()
        )
    if output is not None:
        shown = np.arange(round((start - origin) * FINE_RATE), min(round((end - origin) * FINE_RATE), len(output)))
        filtered[0].plot(origin + shown / FINE_RATE, output[shown], linewidth=0.6)
        filtered[0].set(ylabel="filter", yticks=[])
    draw_scores(scores, peaks)
    return figure
