"""What a model makes of one recording. Each part is computed when it is first asked for, and kept."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phonetk.confidence.calibration import Calibration, PhonePosteriors, token_evidence
from phonetk.errors import PhonetkError
from phonetk.events.boundaries import place_boundaries, refine_boundaries
from phonetk.events.bursts import BROAD_CLASSES, Proposals, broad_posteriors
from phonetk.events.contours import Contours
from phonetk.events.landmarks.evidence import Evidence
from phonetk.events.landmarks.model import (
    BURST_THRESHOLD,
    BURST_THRESHOLD_WITH_DETECTOR,
    LandmarkModel,
    burst_scores,
    find_bursts,
)
from phonetk.events.landmarks.spectra import landmark_spectra
from phonetk.events.peaks import Peaks
from phonetk.events.stop import Stop
from phonetk.events.transitions import transition_peaks
from phonetk.features.conditioning import conditioned
from phonetk.features.front_end import load_front_end
from phonetk.features.mfcc import frame_count
from phonetk.features.multitaper import multitaper
from phonetk.hmm.backends import load_backend
from phonetk.hmm.graphs import STATES_PER_PHONE, PhoneGraph
from phonetk.hmm.paths import timed, token_bounds, token_phones, token_times
from phonetk.model.inventory import Inventory
from phonetk.model.landmarks import load_landmarks
from phonetk.model.package import Acoustics
from phonetk.recogniser.interface import BOUNDARY_ORIGIN, PRODUCT_BACKEND, Hearing, Recogniser, Speech
from phonetk.segments import FRAME_ORIGIN, FRAME_SHIFT, SAMPLE_RATE, Segment, frame_at

ANALYSIS_STEPS = 5
_ALIGNMENT_BEAM = 150  # a network's scores spread less than mixtures' do


class FoundStop(NamedTuple):
    """A stop, and the probability that there is a burst."""

    stop: Stop
    score: float


class _Posteriors(NamedTuple):
    by_phone: PhonePosteriors
    by_class: np.ndarray


@dataclass(frozen=True)
class Analysis:
    """`samples` are as read, at 16 kHz. With no `speaker_spectra`, the recording is normalised by itself.

    `features` are the front end's, and `heard` the recogniser's scores, if already computed. `step` is called up to
    ANALYSIS_STEPS times.
    """

    acoustics: Acoustics[Recogniser]
    inventory: Inventory
    samples: np.ndarray
    speaker_spectra: np.ndarray | None = None
    features: np.ndarray | None = None
    backend: str = PRODUCT_BACKEND
    step: Callable[[], object] = lambda: None
    landmarks: LandmarkModel = field(default_factory=load_landmarks)
    heard: Hearing | None = None

    @property
    def duration(self) -> float:
        """Seconds."""
        return len(self.samples) / SAMPLE_RATE

    @cached_property
    def conditioned(self) -> np.ndarray:
        """The samples without offset, rumble or hum."""
        return conditioned(self.samples)

    @cached_property
    def _spectra(self) -> np.ndarray:
        return landmark_spectra(self.conditioned)

    @cached_property
    def hearing(self) -> Hearing:
        """The recogniser's scores."""
        if self.heard:
            return self.heard
        acoustics = self.acoustics
        embedding = np.zeros((frame_count(len(self.samples)), 0), np.float32)
        if acoustics.embedded:
            features = (
                self.features if self.features is not None else load_front_end(acoustics.features).extract(self.samples)
            )
            embedding = features[:, acoustics.cepstra :]
        hearing = acoustics.recogniser.hear(
            Speech(self.conditioned, self.speaker_spectra, embedding, lambda: self._spectra), self.inventory.heard_as
        )
        self.step()
        return hearing

    @cached_property
    def _posteriors(self) -> _Posteriors:
        hearing, labels, phones = self.hearing, self.inventory.labels, self.inventory.phones
        (by_state,) = hearing.search.posteriors([hearing.scorer()], load_backend(self.backend))
        by_phone = PhonePosteriors.of(by_state, hearing.scores, hearing.log_priors, labels, phones)
        self.step()
        return _Posteriors(by_phone, broad_posteriors(by_state, labels, phones))

    @cached_property
    def _proposals(self) -> Proposals:
        detector, by_class = self.acoustics.detector, self._posteriors.by_class
        stream = multitaper(self.conditioned, self.acoustics.features.tapers, bands=True)
        proposals = Proposals.of(stream, Contours.of(stream), detector.proposer if detector else None, by_class)
        self.step()
        return proposals

    @cached_property
    def peaks(self) -> Peaks:
        """All of the burst detector's peaks, with their probabilities."""
        detector, locator = self.acoustics.detector, self.acoustics.locator
        peaks = detector.detect(self._proposals, locator) if detector and locator else Peaks.none()
        self.step()
        return peaks

    @cached_property
    def bursts(self) -> Peaks:
        """The peaks over the detector's threshold."""
        return self.peaks.above(self.acoustics.detector.threshold) if self.acoustics.detector else self.peaks

    @cached_property
    def _is_stop(self) -> np.ndarray:
        return np.isin(self.inventory.labels, list(self.inventory.phones.members("stop")))

    @cached_property
    def _evidence(self) -> Evidence:
        evidence = Evidence(self.landmarks.network(self._spectra), 0.0)
        self.step()
        return evidence

    @cached_property
    def stop_peaks(self) -> Peaks:
        """The landmark network's peaks, scored together with the model's own detector, or else its recogniser."""
        if self.acoustics.detector or not self._is_stop.any():
            return find_bursts(self._evidence, self.peaks if self.acoustics.detector else None)
        in_stop = self._posteriors.by_class[:, [BROAD_CLASSES.index("stop"), BROAD_CLASSES.index("affricate")]].sum(
            axis=(1, 2)
        )
        return find_bursts(self._evidence, Peaks(FRAME_ORIGIN + FRAME_SHIFT * (np.arange(len(in_stop)) + 0.5), in_stop))

    @property
    def stop_threshold(self) -> float:
        """The lowest score of `stop_peaks` that counts as a stop."""
        return BURST_THRESHOLD_WITH_DETECTOR if self.acoustics.detector else BURST_THRESHOLD

    def stops(self) -> list[FoundStop]:
        """Every stop whose burst is likely enough, found with no marks."""
        bursts, evidence = self.stop_peaks.above(self.stop_threshold), self._evidence
        placed = (evidence.burst_in(time, time) for time in bursts.times.tolist())
        return [
            FoundStop(self.landmarks.stop_at(evidence, burst), score)
            for burst, score in zip(placed, bursts.scores.tolist(), strict=True)
        ]

    def stops_in(self, intervals: Sequence[Segment]) -> list[FoundStop | None]:
        """The one stop in each of some intervals in time order, by the landmark network alone; None past the audio."""
        inside = [
            interval
            for interval in intervals
            if interval.start < self.duration and interval.end > 0 < len(self.samples)
        ]
        found = {}
        for interval, evidence in zip(inside, self.landmarks.evidence_around(self.conditioned, inside), strict=True):
            burst = evidence.burst_in(interval.start, interval.end)
            (score,) = burst_scores(evidence, np.array([burst.time]), None).tolist()
            found[interval] = FoundStop(self.landmarks.stop_at(evidence, burst), score)
        return [found.get(interval) for interval in intervals]

    def transitions(self, left: Collection[str], right: Collection[str]) -> Peaks:
        """Where the posteriors pass from one class of phones to another."""

        def posterior_of(members: Collection[str]) -> np.ndarray:
            # Posteriors are already summed over phones that are scored alike, so each such group counts once.
            scored_as = self.inventory.phones.scoring_label
            columns = {scored_as(label): n for n, label in enumerate(self.inventory.labels) if label in members}
            return self._posteriors.by_phone.searched[:, list(columns.values())].sum(axis=1)

        return transition_peaks(posterior_of(left), posterior_of(right))

    def best_states(self) -> np.ndarray:
        """Each frame's state on the best path through any phones."""
        return self.hearing.search.decode([self.hearing.scorer()], load_backend(self.backend))[0]

    def aligned(self, transcript: PhoneGraph) -> np.ndarray:
        """Each frame's node on the best path through a transcript that is known to be right."""
        hearing = self.hearing
        (nodes,) = hearing.search.align(
            [transcript], [hearing.scorer()], load_backend(self.backend), beam=_ALIGNMENT_BEAM
        )
        if nodes is None:
            raise PhonetkError(f"the transcript has too many phones for {self.duration:.2f} s")
        return nodes

    def timed_evidence(self, sequence: np.ndarray, bounds: np.ndarray) -> tuple[list[Segment], np.ndarray]:
        """Phones between frame bounds, as tokens with refined times; and the evidence for each one's confidence."""
        inventory, hearing = self.inventory, self.hearing
        times = token_times(bounds, self.duration)
        if locator := self.acoustics.locator:
            releases = self._is_stop[sequence] & (inventory.phones.stop_labels == "release")
            heads = np.array([self.acoustics.labels.index(label) for label in inventory.heard_as])[sequence]
            times = refine_boundaries(times, heads, self._proposals.contours, locator, releases, self.bursts.times)
        elif hearing.boundaries is not None:
            by_phone = hearing.scores.reshape(bounds[-1], -1, STATES_PER_PHONE)
            times = place_boundaries(
                times, sequence, np.logaddexp(by_phone[..., 1], by_phone[..., 2]), hearing.boundaries, BOUNDARY_ORIGIN
            )
        tokens = timed(times.round(4), [inventory.labels[phone] for phone in sequence])
        return tokens, token_evidence(
            sequence, bounds, times, self._posteriors.by_phone, self.peaks, self._is_stop, hearing.traits
        )

    def tokens(self, states: np.ndarray, calibration: Calibration) -> list[Segment]:
        """With confidences. A recording too short for one phone is a pause."""
        if not len(states):
            return [Segment(0.0, self.duration, self.inventory.phones.pause, 0.0)] if self.duration else []
        return self.tokens_between(token_phones(states), token_bounds(states), calibration)

    def tokens_between(self, sequence: np.ndarray, bounds: np.ndarray, calibration: Calibration) -> list[Segment]:
        """The same for phones between frame bounds."""
        tokens, evidence = self.timed_evidence(sequence, bounds)
        confidences = calibration(evidence).round(6).tolist()
        return [token._replace(confidence=confidence) for token, confidence in zip(tokens, confidences, strict=True)]

    def likeliest(self, labels: Sequence[str], start: float, end: float) -> tuple[str, float]:
        """Which of these phones fits a stretch best by the networks alone, and its share among them."""
        first = min(frame_at(start), len(self.hearing.scores) - 1)
        columns = [self.inventory.labels.index(label) for label in labels]
        framewise = self._posteriors.by_phone.framewise
        heard = framewise[first : max(frame_at(end), first + 1), columns].sum(axis=0) + 1e-12
        return labels[heard.argmax()], float(heard.max() / heard.sum())

    def confidence_of(self, marked: Segment, calibration: Calibration) -> float | None:
        """For a phone that someone else placed, over the part that fits best; None if the model lacks it."""
        frames = len(self.hearing.scores)
        first = min(frame_at(marked.start), frames - STATES_PER_PHONE)
        if marked.label not in self.inventory.labels or first < 0:
            return None
        phone, by_phone = self.inventory.labels.index(marked.label), self._posteriors.by_phone
        last = min(max(frame_at(marked.end), first + STATES_PER_PHONE), frames)
        # A user's stop may include a closure that the model labels apart.
        heard = by_phone.searched[first:last, phone]
        first += min(int(np.argmax(heard >= heard.max() / 2)), last - first - STATES_PER_PHONE)
        inside = PhonePosteriors(by_phone.searched[first:last], by_phone.framewise[first:last])
        sequence, bounds = np.array([phone]), np.array([0, last - first])
        evidence = token_evidence(
            sequence,
            bounds,
            np.array([marked.start, marked.end]),
            inside,
            self.peaks,
            self._is_stop,
            self.hearing.traits,
        )
        return round(float(calibration(evidence)[0]), 6)

    def filter_output(self) -> np.ndarray | None:
        """The paper's detector C, one value a millisecond."""
        detector = self.acoustics.detector
        return detector.proposer(multitaper(self.conditioned, self.acoustics.features.tapers)) if detector else None
