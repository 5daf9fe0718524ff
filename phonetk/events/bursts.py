"""The non-linear burst detector: the paper's filter proposes, and networks with wider context decide."""

from dataclasses import dataclass, replace

import numpy as np

from phonetk.events.contours import Contours, symmetric_edges
from phonetk.events.filters import PEAK_SPACING_MS, Filter, keep_apart, pick_peaks
from phonetk.events.locator import BURST, Locator
from phonetk.events.peaks import Peaks
from phonetk.hmm.graphs import STATES_PER_PHONE
from phonetk.nets.network import Network, sigmoid
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.scoring.roc import TOLERANCE
from phonetk.segments import FINE_RATE, FRAME_ORIGIN, FRAME_SHIFT

BROAD_CLASSES = ("closure", "stop", "affricate", "fricative", "silence", "nasal", "approximant", "vowel")
LOWEST_SCORE = 0.001
_EDGES = symmetric_edges(3, 7, 13, 22, 35, 55, 85, 125)
_POSTERIOR_FRAMES = np.array([-5, -3, -1, 0, 1, 3, 5])
LONGEST_CLIP_MS = 1100
_ONE_RELEASE_MS = 45
_LESSER_RELEASE = 0.3
_PEAK_SPREAD_MS = 6
_BLOCK = 4096


def broad_posteriors(posteriors: np.ndarray, labels: list[str], phones: PhoneSet) -> np.ndarray:
    """State posteriors summed to shape (frames, BROAD_CLASSES, STATES_PER_PHONE)."""
    classes = [phones.members(name) for name in BROAD_CLASSES]
    member = np.array([[label in members for members in classes] for label in labels], np.float32)
    summed = posteriors @ np.kron(member, np.eye(STATES_PER_PHONE, dtype=np.float32))
    return summed.reshape(len(posteriors), len(BROAD_CLASSES), STATES_PER_PHONE)


def frames_at(milliseconds: np.ndarray, frames: int) -> np.ndarray:
    """The 10 ms frame that holds each moment, out of `frames`."""
    return np.clip((milliseconds / FINE_RATE - FRAME_ORIGIN) // FRAME_SHIFT, 0, frames - 1).astype(int)


@dataclass(frozen=True)
class Proposals:
    """The filter's peaks in one recording, in ms, and what there is to judge them by."""

    places: np.ndarray
    contours: Contours
    broad: np.ndarray

    @staticmethod
    def of(stream: np.ndarray, contours: Contours, proposer: Filter | None, broad: np.ndarray) -> "Proposals":
        """From the 1 ms stream with its bands, and `broad_posteriors`."""
        places = pick_peaks(proposer(stream)) if proposer and len(broad) else np.zeros(0, int)
        # A clip may be cut right at a burst, where the filter sees no rise.
        if len(stream) < LONGEST_CLIP_MS and len(places) and places[0] > PEAK_SPACING_MS // 2:
            places = np.append(0, places)
        return Proposals(places, contours, broad)

    def features(self, places: np.ndarray) -> np.ndarray:
        """The contours' description, then the posteriors'."""
        frames = np.clip(frames_at(places, len(self.broad))[:, None] + _POSTERIOR_FRAMES, 0, len(self.broad) - 1)
        heard = np.sqrt(self.broad[frames]).reshape(len(places), POSTERIOR_FEATURES)
        return np.hstack([self.contours.describe(places[:, None], _EDGES)[:, 0], heard])

    def outcomes(self, bursts: np.ndarray) -> np.ndarray:
        """1 for the peak nearest to each burst, -1 (not to learn from) for others in its reach, else 0."""
        outcomes = np.zeros(len(self.places), np.int8)
        for burst in bursts if len(self.places) else ():
            distance = np.abs(self.places / FINE_RATE - burst)
            outcomes[(distance <= TOLERANCE) & (outcomes == 0)] = -1
            if distance.min() <= TOLERANCE:
                outcomes[distance.argmin()] = 1
        return outcomes


POSTERIOR_FEATURES = len(_POSTERIOR_FRAMES) * len(BROAD_CLASSES) * STATES_PER_PHONE


@dataclass(frozen=True)
class BurstDetector:
    """As in the recogniser, network k never saw fold k. Scores at or above `threshold` are bursts.

    `clip_network` judges recordings as short as a word. Training one network on both costs accuracy on sentences.
    """

    proposer: Filter
    networks: list[Network]
    clip_network: Network
    calibration: Network
    threshold: float
    clip_calibration: Network

    def without(self, fold: int) -> "BurstDetector":
        """The part that never saw this fold."""
        return replace(self, networks=[self.networks[fold]])

    def _probabilities(self, proposals: Proposals, places: np.ndarray) -> np.ndarray:
        is_clip = len(proposals.contours.level) < LONGEST_CLIP_MS
        networks, calibration = (
            ([self.clip_network], self.clip_calibration) if is_clip else (self.networks, self.calibration)
        )
        features = proposals.features(places)
        logits = np.mean([network(features) for network in networks], axis=0)
        return sigmoid(calibration(logits)[:, 0].astype(np.float64))

    def detect(self, proposals: Proposals, locator: Locator) -> Peaks:
        """Probabilities down to about LOWEST_SCORE."""
        scores = np.zeros(len(proposals.places))
        for first in range(0, len(scores), _BLOCK):
            block = slice(first, first + _BLOCK)
            scores[block] = self._probabilities(proposals, proposals.places[block])
        likely = scores >= LOWEST_SCORE
        places = locator.locate(proposals.contours, proposals.places[likely], BURST, _PEAK_SPREAD_MS)
        # Again from there, so that the time hardly depends on which of a burst's peaks proposed it.
        places = locator.locate(proposals.contours, places, BURST, _PEAK_SPREAD_MS)
        places = np.maximum(places - locator.burst_lead, 0)
        found = Peaks(places / FINE_RATE, scores[likely])[np.argsort(places, kind="stable")]
        milliseconds = np.round(found.times * FINE_RATE).astype(np.int64)
        distinct = keep_apart(milliseconds, found.scores, PEAK_SPACING_MS)
        found = found[distinct]
        # Two releases this close are mostly one stop's, and the lesser is seldom the one that is labelled.
        found.scores[~keep_apart(milliseconds[distinct], found.scores, _ONE_RELEASE_MS)] *= _LESSER_RELEASE
        return found
