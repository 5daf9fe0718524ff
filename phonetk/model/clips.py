"""Well-realized tokens as clips, with the measurements that a phonetician would take of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from phonetk.events.stop import Source
from phonetk.measures.bursts import burst_peak
from phonetk.measures.spectrum import centroid_hz, level_db
from phonetk.model.records import Event, Token
from phonetk.segments import SAMPLE_RATE, Segment

_MARGIN = 0.04  # a burst may lie just outside its token
_OF_TOKEN = [name for name in Token._fields if name != "elite"]
_OF_STOP = ("vot", "closure", "lead", "lag", "closure_voiced", "vot_confidence")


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
    lead: float | None
    lag: float | None
    closure_voiced: float | None
    vot_confidence: float | None
    token: int
    source: Source
    stress: int | None
    position: str | None


def measure(
    tokens: Sequence[Token], events: Sequence[Event], cut: Callable[[Sequence[Segment]], Iterable[np.ndarray]]
) -> Iterator[Measurement]:
    """In order of time. `cut` gives the 16 kHz samples of stretches that start in order."""
    by_score = sorted(events, key=lambda event: event.score or 0)
    stops = {event.token: event for event in by_score if event.time is not None}
    tokens = sorted(tokens, key=lambda token: token.start)
    spans = [Segment(max(round(token.start - _MARGIN, 3), 0), token.end + _MARGIN, "") for token in tokens]
    for token, span, samples in zip(tokens, spans, cut(spans), strict=True):
        first, last = (round((time - span.start) * SAMPLE_RATE) for time in (token.start, token.end))
        piece = samples[first : max(last, first + 1)].astype(np.float64)
        stop = stops.get(token.token)
        peak_hz, prominence_db = burst_peak(samples, stop.time - span.start) if stop and stop.time else (None, None)
        copied: dict[str, Any] = {name: getattr(token, name) for name in _OF_TOKEN}
        copied |= {name: getattr(stop, name) if stop else None for name in _OF_STOP}
        yield Measurement(
            **copied,
            duration=round(token.end - token.start, 4),
            level_db=level_db(piece),
            centroid_hz=centroid_hz(piece, SAMPLE_RATE),
            burst=stop.time if stop else None,
            burst_peak_hz=peak_hz,
            burst_prominence_db=prominence_db,
        )
