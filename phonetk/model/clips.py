"""Well-realized tokens as clips, with the measurements that a phonetician would take of them."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonetk.events.cues import burst_peak
from phonetk.model.records import Annotation, Token
from phonetk.segments import SAMPLE_RATE


class Measurement(NamedTuple):
    """Times are seconds in the recording. `level_db` is relative to full scale; spectra stop at 8 kHz."""

    file: str
    start: float
    end: float
    phone: str
    confidence: float
    speaker: str
    word: str | None
    previous: str | None
    next: str | None
    duration: float
    level_db: float
    centroid_hz: float
    burst: float | None
    vot: float | None
    closure: float | None
    burst_peak_hz: float | None
    burst_prominence_db: float | None


@dataclass(frozen=True)
class Selection:
    """Empty collections allow anything. With no `min_confidence`, tokens must be elite."""

    phones: Collection[str] = ()
    previous: Collection[str] = ()
    next: Collection[str] = ()
    min_confidence: float | None = None

    def takes(self, token: Token) -> bool:
        """Whether a token is selected."""
        pairs = (self.phones, token.phone), (self.previous, token.previous), (self.next, token.next)
        confident = token.elite if self.min_confidence is None else token.confidence >= self.min_confidence
        return confident and all(label in wanted for wanted, label in pairs if wanted)


def measure(annotation: Annotation, samples: np.ndarray, selection: Selection) -> Iterator[Measurement]:
    """`samples` are mono at 16 kHz."""
    bursts = [event for event in annotation.events if event.time is not None and event.end is not None]
    for token in filter(selection.takes, annotation.tokens):
        piece = samples[round(token.start * SAMPLE_RATE) : round(token.end * SAMPLE_RATE)].astype(np.float64)
        power = np.abs(np.fft.rfft((piece - piece.mean()) * np.hanning(len(piece)))) ** 2 + 1e-20
        centroid = np.average(np.fft.rfftfreq(len(piece), 1 / SAMPLE_RATE), weights=power)
        place = bisect_left(bursts, token.end, key=lambda event: event.end or 0)
        stop = max(
            (e for e in bursts[place : place + 3] if e.end == token.end),
            key=lambda e: e.score or 0,
            default=None,
        )
        peak = burst_peak(samples, stop.time) if stop and stop.time else (None, None)
        yield Measurement(
            token.file,
            token.start,
            token.end,
            token.phone,
            token.confidence,
            token.speaker,
            token.word,
            token.previous,
            token.next,
            round(token.end - token.start, 4),
            float(10 * np.log10(np.mean(piece**2) + 1e-20)),
            float(centroid),
            stop.time if stop else None,
            stop.vot if stop else None,
            stop.closure if stop else None,
            *peak,
        )
