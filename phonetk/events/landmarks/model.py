"""The landmark model as it is stored, and finding stops with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonetk.events.filters import keep_apart
from phonetk.events.landmarks.evidence import Evidence
from phonetk.events.landmarks.network import POOLED_ROWS, LandmarkNetwork
from phonetk.events.landmarks.spectra import LEVEL_REACH, STEP_SAMPLES, landmark_spectra
from phonetk.events.peaks import Peaks
from phonetk.events.stop import Landmark, Stop
from phonetk.nets.network import Network, logit, sigmoid
from phonetk.segments import FINE_RATE, SAMPLE_RATE, Segment

# A detector that knows one corpus doubts the bursts of other recordings, and pulls their scores down.
BURST_THRESHOLD, BURST_THRESHOLD_WITH_DETECTOR = 0.5, 0.3
_LOWEST_SCORE = 0.003
_SAME_BURST = 0.012
_ONE_RELEASE_MS = 40
_DETECTOR_WEIGHT = 0.4
_UNHEARD_BY_DETECTOR = 0.005
_CONTEXT = 0.55 + LEVEL_REACH  # seconds around an interval that can bear on its stop


@dataclass(frozen=True)
class LandmarkModel:
    """`calibration` takes the logit of the network's own confidence in a VOT to that of a true probability.

    The network finds a burst's acoustic onset, and people mark it `burst_lead` seconds earlier on average.
    No figure may be reported on `heard_speakers`.
    """

    network: LandmarkNetwork
    calibration: Network
    burst_lead: float
    heard_speakers: list[str]

    def evidence(self, samples: np.ndarray, start: float = 0.0, end: float | None = None) -> Evidence:
        """For conditioned samples: all of them, or as many as the stops between two moments need."""
        grid = POOLED_ROWS * STEP_SAMPLES
        first = min(max(round((start - _CONTEXT) * SAMPLE_RATE), 0), max(len(samples) - 1, 0)) // grid * grid
        last = None if end is None else max(round((end + _CONTEXT) * SAMPLE_RATE), first + 1)
        return Evidence(self.network(landmark_spectra(samples[first:last])), first / SAMPLE_RATE)

    def stop_at(self, evidence: Evidence, burst: Landmark) -> Stop:
        """The stop with this acoustic onset, as a person would mark it."""
        stop = evidence.stop_at(burst)
        marked = burst._replace(time=max(burst.time - self.burst_lead, 0.0))
        through = stop.voicing_onset if stop.lead_onset and stop.lag == 0 else None
        stop = replace(
            stop, burst=marked, voicing_onset=through._replace(time=marked.time) if through else stop.voicing_onset
        )
        if stop.vot_confidence is None:
            return stop
        confidence = sigmoid(self.calibration(logit(np.array([[stop.vot_confidence]]))))
        return replace(stop, vot_confidence=float(confidence[0, 0]))

    def evidence_around(self, samples: np.ndarray, intervals: Sequence[Segment]) -> list[Evidence]:
        """For each of some intervals in time order. Audio far from all of them is never looked at."""
        groups: list[list[Segment]] = []
        for interval in intervals:
            if (
                groups
                and interval.start - max(other.end for other in groups[-1][-4:]) < 2 * _CONTEXT
                and len(groups[-1]) < 200
            ):
                groups[-1].append(interval)
            else:
                groups.append([interval])
        found = (self.evidence(samples, group[0].start, max(other.end for other in group)) for group in groups)
        return [evidence for group, evidence in zip(groups, found, strict=True) for _ in group]


def burst_scores(evidence: Evidence, times: np.ndarray, detected: Peaks | None) -> np.ndarray:
    """The probability of a burst at each moment, joined with that of a model's own detector if it has one."""
    logits = np.array([evidence.burst_logit(time) for time in times.tolist()])
    if detected is not None:
        theirs = np.maximum(detected.best_between(times - _SAME_BURST, times + _SAME_BURST), _UNHEARD_BY_DETECTOR)
        logits = (1 - _DETECTOR_WEIGHT) * logits + _DETECTOR_WEIGHT * logit(theirs)
    return sigmoid(logits)


def find_bursts(evidence: Evidence, detected: Peaks | None) -> Peaks:
    """Every peak of a recording, down to scores low enough to draw a ROC curve."""
    if not len(evidence.outputs):
        return Peaks.none()
    times = evidence.candidates(_LOWEST_SCORE)
    peaks = Peaks(times, burst_scores(evidence, times, detected))
    return peaks[keep_apart(np.round(times * FINE_RATE).astype(np.int64), peaks.scores, _ONE_RELEASE_MS)]
