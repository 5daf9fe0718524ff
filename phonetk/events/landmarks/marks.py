"""Speech with known landmarks, to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import soxr

from phonetk.events.landmarks.spectra import STEP, STEP_SAMPLES
from phonetk.segments import SAMPLE_RATE

UNKNOWN = np.nan  # nothing is learnt about this landmark
ABSENT = np.inf  # the stop has no such landmark


class MarkedStop(NamedTuple):
    """Seconds, or UNKNOWN, or ABSENT. An affricate is no `plosive`: it can be measured, but is not to be detected."""

    burst: float
    voicing: float = UNKNOWN
    lead: float = UNKNOWN
    closure: float = UNKNOWN
    plosive: bool = True

    def moved(self, seconds: float, stretch: float = 1.0) -> "MarkedStop":
        burst, voicing, lead, closure = (time * stretch + seconds for time in self[:4])
        return MarkedStop(burst, voicing, lead, closure, self.plosive)


@dataclass(frozen=True)
class MarkedSpeech:
    """`samples` are conditioned. The tracks have a value for each STEP.

    `voiced` is 1, 0 or UNKNOWN. `complete` is true where no burst but those of `stops` can lie.
    """

    samples: np.ndarray
    stops: list[MarkedStop]
    voiced: np.ndarray
    complete: np.ndarray

    @property
    def duration(self) -> float:
        return len(self.voiced) * STEP

    @staticmethod
    def unvoiced(samples: np.ndarray) -> "MarkedSpeech":
        """Sound with neither stops nor voicing, cut to whole steps."""
        rows = len(samples) // STEP_SAMPLES
        return MarkedSpeech(samples[: rows * STEP_SAMPLES], [], np.zeros(rows), np.ones(rows, bool))

    def cut(self, start: float, end: float) -> "MarkedSpeech":
        """From the step nearest to `start` to that nearest to `end`. Landmarks that are cut off become UNKNOWN."""
        first, last = (min(max(round(time / STEP), 0), len(self.voiced)) for time in (start, end))
        length = (last - first) * STEP

        def kept(time: float) -> float:
            return time if time == ABSENT or 0 <= time < length else UNKNOWN

        stops = [
            stop._replace(voicing=kept(stop.voicing), lead=kept(stop.lead), closure=kept(stop.closure))
            for stop in (stop.moved(-first * STEP) for stop in self.stops)
            if 0 <= stop.burst < length
        ]
        samples = self.samples[first * STEP_SAMPLES : last * STEP_SAMPLES]
        return MarkedSpeech(samples, stops, self.voiced[first:last], self.complete[first:last])

    def at_speed(self, speed: float) -> "MarkedSpeech":
        """Played faster or slower, so with another pitch and other formants."""
        samples = soxr.resample(self.samples, SAMPLE_RATE * speed, SAMPLE_RATE, "MQ")
        rows = len(samples) // STEP_SAMPLES
        sources = np.minimum(np.round(np.arange(rows) * speed).astype(int), len(self.voiced) - 1)
        stops = [stop.moved(0, 1 / speed) for stop in self.stops]
        return MarkedSpeech(samples[: rows * STEP_SAMPLES], stops, self.voiced[sources], self.complete[sources])

    def with_samples(self, samples: np.ndarray) -> "MarkedSpeech":
        return replace(self, samples=samples.astype(np.float32))


def joined(parts: Sequence[MarkedSpeech]) -> MarkedSpeech:
    """One after another."""
    starts = np.cumsum([0, *(part.duration for part in parts)])
    return MarkedSpeech(
        np.concatenate([part.samples for part in parts]),
        [stop.moved(start) for part, start in zip(parts, starts, strict=False) for stop in part.stops],
        np.concatenate([part.voiced for part in parts]),
        np.concatenate([part.complete for part in parts]),
    )
