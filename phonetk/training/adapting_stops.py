"""The landmark network fine-tuned on a person's VOTs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phonetk.events.landmarks.examples import make_examples
from phonetk.events.landmarks.marks import ABSENT, UNKNOWN, MarkedSpeech, MarkedStop
from phonetk.events.landmarks.model import LandmarkModel
from phonetk.events.landmarks.self_labelling import self_labelled
from phonetk.nets.logistic import shifted_to_fit
from phonetk.nets.network import logit

_STEPS, _LEARNING_RATE, _MINUTES = 300, 0.001, 12
_WINDOW_MARGIN, _SAME_STOP = 0.05, 0.06
_LAG_TOLERANCE, _LEAD_TOLERANCE, _WORST_ERROR = 0.0101, 0.0201, 0.025


class MarkedVot(NamedTuple):
    """Conditioned samples around one stop, with its burst and signed VOT in seconds."""

    samples: np.ndarray
    burst: float
    vot: float
    speaker: str


class Judged(NamedTuple):
    """For each held-back item: how far off the model is in seconds, whether that is right, and its evidence."""

    errors: np.ndarray
    right: np.ndarray
    evidence: np.ndarray

    @property
    def mean_error(self) -> float:
        """With each error capped, it is steadier than the share that is right."""
        return float(np.minimum(self.errors, _WORST_ERROR).mean())


def judge_stops(model: LandmarkModel, marked: Sequence[MarkedVot]) -> Judged:
    """In windows around the marks. The evidence is the logit of the network's own confidence."""
    errors, confidences = [], []
    for samples, burst, vot, _ in marked:
        evidence, (first, last) = model.evidence(samples), sorted([burst, burst + vot])
        onset = evidence.burst_in(first - _WINDOW_MARGIN, last + _WINDOW_MARGIN)
        found = model.stop_at(evidence, onset).vot
        errors.append(np.inf if found is None else abs(found - vot))
        confidences.append(evidence.stop_at(onset).vot_confidence or 0)
    tolerances = [_LEAD_TOLERANCE if stop.vot < 0 else _LAG_TOLERANCE for stop in marked]
    return Judged(np.array(errors), np.array(errors) <= tolerances, logit(np.array(confidences))[:, None])


def _marked_speech(model: LandmarkModel, stop: MarkedVot) -> MarkedSpeech:
    """What the person did not mark is model-labelled, so that the network does not forget it."""
    speech, onset, other_end = (
        self_labelled(stop.samples, model.network),
        stop.burst + model.burst_lead,
        stop.burst + stop.vot,
    )
    same = [other for other in speech.stops if abs(other.burst - onset) < _SAME_STOP]
    closure = same[0].closure if same else UNKNOWN
    theirs = (
        MarkedStop(onset, UNKNOWN, other_end, closure)
        if stop.vot < 0
        else MarkedStop(onset, max(other_end, onset), ABSENT, closure)
    )
    others = [other._replace(voicing=UNKNOWN) for other in speech.stops if other not in same]
    return replace(speech, stops=sorted([theirs, *others]))


def adapted_landmarks(model: LandmarkModel, marked: Sequence[MarkedVot]) -> LandmarkModel:
    """With its old calibration."""
    from phonetk.events.landmarks.training import train_landmarks

    examples = make_examples([[_marked_speech(model, stop) for stop in marked]], [1.0], _MINUTES, seed=0)
    heard = sorted({*model.heard_speakers, *(stop.speaker for stop in marked)})
    return replace(
        model, network=train_landmarks(examples, _STEPS, _LEARNING_RATE, model.network), heard_speakers=heard
    )


def recalibrated_landmarks(model: LandmarkModel, judged: Judged) -> LandmarkModel:
    """By stops that it did not train on."""
    return replace(model, calibration=shifted_to_fit(model.calibration, judged.evidence, judged.right))
