"""Pitch and formants by Praat's own code, through parselmouth, with settings that suit the speaker."""

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

FORMANT_PERCENTS = (20, 35, 50, 65, 80)
FORMANT_STEP = 0.01
_FORMANTS, _FORMANT_WINDOW = 5, 0.025
_PERIODS_IN_WINDOW = 3
_ONSET_SECONDS, _ONSET_REACH = 0.02, 0.05
_FEWEST_PITCHES = 10
# The formant ceiling for a median pitch up to so many Hz: most men, most women, and children.
_CEILINGS = ((160, 5000.0), (280, 5500.0), (np.inf, 6500.0))


def has_praat() -> bool:
    """Whether the `praat` extra is installed."""
    return find_spec("parselmouth") is not None


class VoiceSettings(NamedTuple):
    """Praat's settings for one speaker, in Hz. The defaults are wide enough to find any speaker's own."""

    pitch_floor: float = 60.0
    pitch_ceiling: float = 700.0
    formant_ceiling: float = 5500.0

    @staticmethod
    def for_pitches(pitches: np.ndarray) -> "VoiceSettings":
        """From a sample of the speaker's pitch under the defaults. Quartiles ignore its octave errors."""
        if len(pitches) < _FEWEST_PITCHES:
            return VoiceSettings()
        low, median, high = np.percentile(pitches, [25, 50, 75]).tolist()
        ceiling = next(ceiling for highest, ceiling in _CEILINGS if median <= highest)
        return VoiceSettings(max(5.0 * round(0.7 * low / 5), 50.0), 10.0 * round(2 * high / 10), ceiling)


@dataclass(frozen=True)
class Voice:
    """A stretch of one speaker's samples. Times count from its start. A value that Praat leaves undefined is None."""

    samples: np.ndarray
    rate: int
    settings: VoiceSettings

    @cached_property
    def _sound(self) -> Any:
        import parselmouth

        return parselmouth.Sound(self.samples.astype(np.float64), self.rate)

    @cached_property
    def _voiced_frames(self) -> tuple[np.ndarray, np.ndarray]:
        floor, ceiling, _ = self.settings
        if len(self.samples) <= self.rate * _PERIODS_IN_WINDOW / floor + 1:
            return np.zeros(0), np.zeros(0)
        pitch = self._sound.to_pitch(None, floor, ceiling)
        hertz = pitch.selected_array["frequency"]
        return pitch.xs()[hertz > 0], hertz[hertz > 0]

    def pitches(self, start: float, end: float) -> np.ndarray:
        """Of the voiced frames between two moments."""
        times, hertz = self._voiced_frames
        return hertz[slice(*np.searchsorted(times, [start, end]))]

    def f0(self, start: float, end: float) -> float | None:
        """The median over a token's middle half."""
        quarter = (end - start) / 4
        pitches = self.pitches(start + quarter, end - quarter)
        return float(np.median(pitches)) if len(pitches) else None

    def onset_f0(self, burst: float, lag: float, has_lead: bool) -> float | None:
        """The mean over the first voicing after a release. After a lead, no frame may reach back into it."""
        earliest = burst + max(lag, has_lead * _PERIODS_IN_WINDOW / 2 / self.settings.pitch_floor)
        times, _ = self._voiced_frames
        first = np.searchsorted(times, earliest)
        if first == len(times) or times[first] > earliest + _ONSET_REACH:
            return None
        return float(self.pitches(times[first], times[first] + _ONSET_SECONDS).mean())

    @property
    def formant_ceiling(self) -> float:
        """The speaker's, or the recording's limit if that is lower."""
        return min(self.settings.formant_ceiling, self.rate / 2)

    @cached_property
    def _formants(self) -> Any:
        if len(self.samples) <= self.rate * 2 * _FORMANT_WINDOW:
            return None
        # A narrower band holds fewer of them; Praat counts in halves.
        count = round(2 * _FORMANTS * self.formant_ceiling / self.settings.formant_ceiling) / 2
        return self._sound.to_formant_burg(FORMANT_STEP, max(count, 1), self.formant_ceiling, _FORMANT_WINDOW)

    def formants(self, start: float, end: float) -> dict[str, float | None]:
        """F1 to F3 at each of FORMANT_PERCENTS of a token, named as in f2_50."""
        found = {
            f"f{number}_{percent}": self._formants.get_value_at_time(number, start + (end - start) * percent / 100)
            for number in ((1, 2, 3) if self._formants is not None else ())
            for percent in FORMANT_PERCENTS
        }
        return {name: None if np.isnan(hertz) else hertz for name, hertz in found.items()}
