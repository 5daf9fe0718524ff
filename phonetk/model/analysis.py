"""What a model makes of one recording. Each part is computed when it is first asked for, and kept."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phonetk.confidence.calibration import Calibration, PhonePosteriors, token_evidence
from phonetk.errors import PhonetkError
from phonetk.events.boundaries import refine_boundaries
from phonetk.events.bursts import Proposals, broad_posteriors
from phonetk.events.contours import Contours
from phonetk.events.peaks import Peaks
from phonetk.events.stop import Stop
from phonetk.events.transitions import transition_peaks
from phonetk.events.vot import measure_stops
from phonetk.features.conditioning import conditioned
from phonetk.features.front_end import load_front_end
from phonetk.features.mfcc import frame_count
from phonetk.features.multitaper import multitaper
from phonetk.hmm.backends import load_backend
from phonetk.hmm.graphs import STATES_PER_PHONE, PhoneGraph
from phonetk.hmm.paths import even_states, timed, token_bounds, token_phones, token_times
from phonetk.hmm.search import states_of
from phonetk.hmm.transcripts import token_words
from phonetk.model.package import Acoustics
from phonetk.recogniser.interface import PRODUCT_BACKEND, Hearing, Recogniser, Speech
from phonetk.segments import SAMPLE_RATE, Segment, frame_at

ANALYSIS_STEPS = 4
NO_WORD = -1
_ALIGNMENT_BEAM = 150  # a network's scores spread less than mixtures' do


@dataclass(frozen=True)
class Stretch:
    """A transcript and the seconds that it covers."""

    graph: PhoneGraph
    start: float
    end: float


class Alignment(NamedTuple):
    """Each frame's state; and for each token its stretch and its word's place in that, or NO_WORD."""

    states: np.ndarray
    stretches: np.ndarray
    words: np.ndarray


class _Posteriors(NamedTuple):
    by_phone: PhonePosteriors
    by_class: np.ndarray


@dataclass(frozen=True)
class Analysis:
    """`samples` are as read, at 16 kHz. With no `speaker_spectra`, the recording is normalised by itself.

    `features` are the front end's, if already computed. `step` is called up to ANALYSIS_STEPS times.
    """

    acoustics: Acoustics[Recogniser]
    samples: np.ndarray
    speaker_spectra: np.ndarray | None = None
    features: np.ndarray | None = None
    backend: str = PRODUCT_BACKEND
    step: Callable[[], object] = lambda: None

    @property
    def duration(self) -> float:
        """Seconds."""
        return len(self.samples) / SAMPLE_RATE

    @cached_property
    def conditioned(self) -> np.ndarray:
        """The samples without offset, rumble or hum."""
        return conditioned(self.samples)

    @cached_property
    def hearing(self) -> Hearing:
        """The recogniser's scores."""
        acoustics = self.acoustics
        embedding = np.zeros((frame_count(len(self.samples)), 0), np.float32)
        if acoustics.embedded:
            features = (
                self.features if self.features is not None else load_front_end(acoustics.features).extract(self.samples)
            )
            embedding = features[:, acoustics.cepstra :]
        hearing = acoustics.recogniser.hear(Speech(self.conditioned, self.speaker_spectra, embedding), acoustics.labels)
        self.step()
        return hearing

    @cached_property
    def _posteriors(self) -> _Posteriors:
        hearing, labels, phones = self.hearing, self.acoustics.labels, self.acoustics.phones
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
        detector = self.acoustics.detector
        peaks = detector.detect(self._proposals, self.acoustics.locator) if detector else Peaks.none()
        self.step()
        return peaks

    @cached_property
    def bursts(self) -> Peaks:
        """The peaks over the detector's threshold."""
        return self.peaks.above(self.acoustics.detector.threshold) if self.acoustics.detector else self.peaks

    @cached_property
    def _is_stop(self) -> np.ndarray:
        return np.isin(self.acoustics.labels, list(self.acoustics.phones.members("stop")))

    def stops_at(self, bursts: Peaks) -> list[Stop]:
        """Each burst with its other landmarks."""
        return measure_stops(bursts, self.conditioned, self._proposals, self.acoustics.locator)

    def transitions(self, left: Collection[str], right: Collection[str]) -> Peaks:
        """Where the posteriors pass from one class of phones to another."""

        def posterior_of(members: Collection[str]) -> np.ndarray:
            # Posteriors are already summed over phones that are scored alike, so each such group counts once.
            scored_as = self.acoustics.phones.scoring_label
            columns = {scored_as(label): n for n, label in enumerate(self.acoustics.labels) if label in members}
            return self._posteriors.by_phone.searched[:, list(columns.values())].sum(axis=1)

        return transition_peaks(posterior_of(left), posterior_of(right))

    def best_states(self) -> np.ndarray:
        """Each frame's state on the best path through any phones."""
        return self.hearing.search.decode([self.hearing.scorer()], load_backend(self.backend))[0]

    def aligned(self, stretches: Sequence[Stretch]) -> Alignment:
        """The best path through each stretch's transcript, with pauses between the stretches."""
        hearing, frames = self.hearing, len(self.hearing.scores)
        pause = np.array([self.acoustics.labels.index(self.acoustics.phones.pause)])
        parts, reached = [Alignment(np.zeros(0, np.int32), np.zeros(0, int), np.zeros(0, int))], 0

        def rest_until(frame: int) -> None:
            if frame > reached:
                no_word = np.array([NO_WORD])
                parts.append(Alignment(even_states(pause, np.array([0, frame - reached])), no_word, no_word))

        for number, stretch in enumerate(stretches):
            first, last = frame_at(stretch.start), frame_at(stretch.end)
            first = first if first - reached >= STATES_PER_PHONE else reached
            last = last if frames - last >= STATES_PER_PHONE else frames
            scorer = hearing.scorer(slice(first, last))
            (nodes,) = hearing.search.align([stretch.graph], [scorer], load_backend(self.backend), beam=_ALIGNMENT_BEAM)
            if nodes is None:
                raise PhonetkError(f"the transcript has too many phones for {stretch.start:.2f} to {stretch.end:.2f} s")
            rest_until(first)
            words = token_words(stretch.graph, nodes)
            parts.append(Alignment(states_of(stretch.graph, nodes), np.full(len(words), number), words))
            reached = last
        rest_until(frames)
        return Alignment(*map(np.concatenate, zip(*parts, strict=True)))

    def timed_evidence(self, states: np.ndarray) -> tuple[list[Segment], np.ndarray]:
        """A path's tokens with refined boundaries, and the evidence for each one's confidence."""
        acoustics, sequence = self.acoustics, token_phones(states)
        releases = self._is_stop[sequence] & (acoustics.phones.stop_labels == "release")
        rough = token_times(token_bounds(states), self.duration)
        times = refine_boundaries(
            rough, sequence, self._proposals.contours, acoustics.locator, releases, self.bursts.times
        )
        tokens = timed(times.round(4), [acoustics.labels[phone] for phone in sequence])
        return tokens, token_evidence(states, times, self._posteriors.by_phone, self.peaks, self._is_stop)

    def tokens(self, states: np.ndarray, calibration: Calibration) -> list[Segment]:
        """With confidences. A recording too short for one phone is a pause."""
        if not len(states):
            return [Segment(0.0, self.duration, self.acoustics.phones.pause, 0.0)] if self.duration else []
        tokens, evidence = self.timed_evidence(states)
        confidences = calibration(evidence).round(6).tolist()
        return [token._replace(confidence=confidence) for token, confidence in zip(tokens, confidences, strict=True)]

    def likeliest(self, labels: Sequence[str], start: float, end: float) -> tuple[str, float]:
        """Which of these phones fits a stretch best by the networks alone, and its share among them."""
        first = min(frame_at(start), len(self.hearing.scores) - 1)
        columns = [self.acoustics.labels.index(label) for label in labels]
        framewise = self._posteriors.by_phone.framewise
        heard = framewise[first : max(frame_at(end), first + 1), columns].sum(axis=0) + 1e-12
        return labels[heard.argmax()], float(heard.max() / heard.sum())

    def confidence_of(self, marked: Segment, calibration: Calibration) -> float | None:
        """For a phone that someone else placed, over the part that fits best; None if the model lacks it."""
        frames = len(self.hearing.scores)
        first = min(frame_at(marked.start), frames - STATES_PER_PHONE)
        if marked.label not in self.acoustics.labels or first < 0:
            return None
        phone, by_phone = self.acoustics.labels.index(marked.label), self._posteriors.by_phone
        last = min(max(frame_at(marked.end), first + STATES_PER_PHONE), frames)
        # A user's stop may include a closure that the model labels apart.
        heard = by_phone.searched[first:last, phone]
        first += min(int(np.argmax(heard >= heard.max() / 2)), last - first - STATES_PER_PHONE)
        inside = PhonePosteriors(by_phone.searched[first:last], by_phone.framewise[first:last])
        states = even_states(np.array([phone]), np.array([0, last - first]))
        evidence = token_evidence(states, np.array([marked.start, marked.end]), inside, self.peaks, self._is_stop)
        return round(float(calibration(evidence)[0]), 6)

    def filter_output(self) -> np.ndarray | None:
        """The paper's detector C, one value a millisecond."""
        detector = self.acoustics.detector
        return detector.proposer(multitaper(self.conditioned, self.acoustics.features.tapers)) if detector else None
