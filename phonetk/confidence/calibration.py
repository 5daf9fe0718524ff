"""The probability that a token is right: the same phone is really there, overlapping it in time."""

from dataclasses import dataclass

import numpy as np

from phonetk.events.peaks import Peaks
from phonetk.hmm.graphs import STATES_PER_PHONE
from phonetk.hmm.search import frames_on_path, same_label_states, token_means
from phonetk.nets.logistic import fit_logistic
from phonetk.nets.network import Network, logit, sigmoid
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.scoring.tokens import precision_curve

_BURST_REACH = 0.02
_PHONE_FEATURE = 0.3  # small, so that the ridge holds each phone's own bias near zero
_CURVE_POINTS = 200
_MIN_CURVE_TOKENS = 20


@dataclass(frozen=True)
class PhonePosteriors:
    """Shape (frames, phones), summed over phones scored alike: from the search, and from the networks alone."""

    searched: np.ndarray
    framewise: np.ndarray

    @staticmethod
    def of(
        posteriors: np.ndarray,
        scores: np.ndarray,
        log_priors: np.ndarray,
        labels: list[str],
        phones: PhoneSet,
    ) -> "PhonePosteriors":
        """From a search's state posteriors and a Hearing's scores, both (frames, states)."""
        alike = same_label_states([phones.scoring_label(label) for label in labels])
        return PhonePosteriors(posteriors @ alike, np.exp(scores) @ (np.exp(log_priors)[:, None] * alike))


def token_evidence(
    sequence: np.ndarray,
    bounds: np.ndarray,
    times: np.ndarray,
    posteriors: PhonePosteriors,
    peaks: Peaks,
    stops: np.ndarray,
    traits: np.ndarray,
) -> np.ndarray:
    """Shape (tokens, features) for phones between frame `bounds`, which are at `times`.

    `peaks` are the detector's; `stops` flags phones, and `traits` is a Hearing's.
    """
    states = np.repeat(STATES_PER_PHONE * sequence, np.diff(bounds))
    columns = []
    for by_phone in (posteriors.searched, posteriors.framewise):
        along_path = frames_on_path(by_phone, states)
        columns += [logit(token_means(along_path, bounds)), logit(np.maximum.reduceat(along_path, bounds[:-1]))]
    certainty = token_means(frames_on_path(posteriors.searched, states), bounds)
    around = np.pad(certainty, 1, constant_values=1)
    frames = np.diff(bounds)
    columns += [certainty, around[:-2], around[2:], np.log(frames), frames == STATES_PER_PHONE]
    burst = peaks.best_between(times[:-1] - _BURST_REACH, times[1:])
    columns += [stops[sequence], stops[sequence] * burst, ~stops[sequence] * burst]
    return np.column_stack([*columns, _PHONE_FEATURE * traits[sequence]]).astype(np.float32)


@dataclass(frozen=True)
class Calibration:
    """`curve` has rows of (threshold, precision at or above it) from held-out training speakers."""

    network: Network
    curve: np.ndarray
    elite_threshold: float
    usual_confidence: float

    def __call__(self, evidence: np.ndarray) -> np.ndarray:
        return sigmoid(self.network(evidence)[:, 0].astype(np.float64))

    def threshold_for(self, precision: float) -> float | None:
        """The lowest confidence that gave this precision, if any did."""
        enough = self.curve[self.curve[:, 1] >= precision, 0]
        return float(enough.min()) if len(enough) else None

    @staticmethod
    def fit(evidence: np.ndarray, correct: np.ndarray, speech: np.ndarray, elite_precision: float) -> "Calibration":
        """`speech` flags the tokens that are not silence; only they count towards precision."""
        network = fit_logistic(evidence, correct, ridge=3.0)
        confidence = sigmoid(network(evidence[speech])[:, 0].astype(np.float64))
        thresholds, _, precisions = precision_curve(np.column_stack([correct[speech], confidence]))
        points = np.column_stack([thresholds, precisions / 100])[_MIN_CURVE_TOKENS:]
        curve = points[:: -max(1, len(points) // _CURVE_POINTS)]
        reached = Calibration(network, curve, 0, 0).threshold_for(elite_precision)
        return Calibration(
            network,
            curve,
            elite_precision if reached is None else max(reached, 0.5),
            float(confidence.mean()),
        )
