"""How far the landmark network's confidence in a VOT can be trusted, by stops that it never trained on."""

from collections.abc import Sequence

import numpy as np

from phonetk.events.landmarks.marks import ABSENT, MarkedSpeech
from phonetk.events.landmarks.model import LandmarkModel
from phonetk.features.conditioning import conditioned
from phonetk.features.degrading import degraded
from phonetk.nets.logistic import fit_logistic
from phonetk.nets.network import Network, logit

_LAG_TOLERANCE, _LEAD_TOLERANCE = 0.010, 0.020
_MARGIN = 0.05


def judged_vots(model: LandmarkModel, speech: Sequence[MarkedSpeech], copies: int) -> np.ndarray:
    """Rows of (the network's own confidence, 1 if the VOT is right), for each stop in each of some degraded copies.

    Copy 0 is the speech as it is.
    """
    rng, rows = np.random.default_rng(0), []
    for utterance in speech:
        for copy in range(copies):
            evidence = model.evidence(conditioned(degraded(utterance.samples, rng)) if copy else utterance.samples)
            for mark in utterance.stops:
                other_end = mark.voicing if mark.lead == ABSENT else mark.lead
                if not (mark.plosive and np.isfinite(other_end)):
                    continue
                first, last = sorted([mark.burst, other_end])
                stop = evidence.stop_at(evidence.burst_in(first - _MARGIN, last + _MARGIN))
                tolerance = _LAG_TOLERANCE if mark.lead == ABSENT else _LEAD_TOLERANCE
                right = stop.vot is not None and abs(stop.vot - (other_end - mark.burst)) <= tolerance
                rows.append((stop.vot_confidence or 0, right))
    return np.array(rows, float).reshape(-1, 2)


def fit_vot_calibration(judged: np.ndarray) -> Network:
    """From `judged_vots`."""
    return fit_logistic(logit(judged[:, :1]), judged[:, 1])
