"""What a packaged model makes of one recording.

Every step works through the whole recording in blocks that give exactly the unblocked result,
so a long recording has no joins.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from phonetk.confidence.calibration import PhonePosteriors, token_evidence
from phonetk.errors import PhonetkError
from phonetk.events.boundaries import refine_boundaries
from phonetk.events.bursts import Proposals, broad_posteriors
from phonetk.events.contours import Contours
from phonetk.events.transitions import transition_peaks
from phonetk.events.vot import voice_onset_times
from phonetk.features.conditioning import conditioned
from phonetk.features.front_end import load_front_end
from phonetk.features.multitaper import multitaper
from phonetk.hmm.backends import load_backend
from phonetk.hmm.graphs import STATES_PER_PHONE, PhoneGraph
from phonetk.hmm.paths import even_states, timed, token_bounds, token_phones, token_times
from phonetk.hmm.search import states_of
from phonetk.hmm.transcripts import token_words
from phonetk.model.package import Package
from phonetk.recogniser.filterbank import Filterbank
from phonetk.recogniser.hybrid import PRODUCT_BACKEND
from phonetk.recogniser.speaker import spectrum_for
from phonetk.segments import SAMPLE_RATE, Segment, frame_at

ANALYSIS_STEPS = 5
_ALIGNMENT_BEAM = 150  # a network's scores spread less than mixtures' do


@dataclass(frozen=True)
class Stretch:
    """A transcript and the seconds that it covers."""

    graph: PhoneGraph
    start: float
    end: float


class Analysis:
    """`voice` has the speaker's pooled spectra, or None to use this recording's alone.
    `features` are the front end's, if already computed. `step` is called ANALYSIS_STEPS times.
    """

    def __init__(
        self,
        package: Package,
        samples: np.ndarray,
        voice: np.ndarray | None = None,
        features: np.ndarray | None = None,
        backend: str = PRODUCT_BACKEND,
        step: Callable[[], object] = lambda: None,
    ) -> None:
        self.package, self.samples, self.duration = package, conditioned(samples), len(samples) / SAMPLE_RATE
        self._backend = load_backend(backend)
        self._stops = np.isin(package.labels, list(package.phones.members("stop")))
        recogniser, detector = package.recogniser, package.detector
        self._scores = recogniser.state_scores(self._inputs(samples, voice, features))
        step()
        (posteriors,) = recogniser.search.posteriors([recogniser.scorer(self._scores)], self._backend)
        self._posteriors = PhonePosteriors.of(
            posteriors, self._scores, recogniser.log_priors, package.labels, package.phones
        )
        broad = broad_posteriors(posteriors, package.labels, package.phones)
        del posteriors
        step()
        stream = multitaper(self.samples, package.features.tapers, bands=True)
        step()
        self._proposals = Proposals.of(stream, Contours.of(stream), detector.proposer if detector else None, broad)
        step()
        # Rows of (seconds, probability): all of the detector's peaks, and those over its threshold.
        self.peaks = detector.detect(self._proposals, package.locator) if detector else np.zeros((0, 2))
        self.bursts = self.peaks[self.peaks[:, 1] >= (detector.threshold if detector else 1)]
        step()

    def _inputs(self, samples: np.ndarray, voice: np.ndarray | None, features: np.ndarray | None) -> np.ndarray:
        package, bank = self.package, Filterbank.of(self.samples)
        embedding = np.zeros((len(bank.energies), 0), np.float32)
        if package.embedded:
            features = load_front_end(package.features).extract(samples) if features is None else features
            embedding = features[:, package.cepstra :]
        return bank.inputs(spectrum_for(bank.spectrum_sum, voice), package.recogniser.prior_shape, embedding)

    def voice_onset_times(self, bursts: np.ndarray) -> np.ndarray:
        return voice_onset_times(bursts, self.samples, self._proposals, self.package.locator)

    def transitions(self, left: Collection[str], right: Collection[str]) -> np.ndarray:
        """Rows of (seconds, score) where the posteriors pass from one class of phones to another."""
        phones, searched = self.package.phones, self._posteriors.searched
        # Posteriors are already summed over phones that are scored alike, so each such group counts once.
        columns = (
            {phones.scoring_label(p): n for n, p in enumerate(self.package.labels) if p in side}
            for side in (left, right)
        )
        before, after = (searched[:, list(own.values())].sum(axis=1) for own in columns)
        return transition_peaks(before, after)

    def best_states(self) -> np.ndarray:
        recogniser = self.package.recogniser
        return recogniser.search.decode([recogniser.scorer(self._scores)], self._backend)[0]

    def aligned_states(self, stretches: Sequence[Stretch]) -> tuple[np.ndarray, np.ndarray]:
        """Per-frame states, with pauses between the stretches; and each token's (stretch, word), word -1 if none."""
        recogniser, frames = self.package.recogniser, len(self._scores)
        pause = np.array([self.package.labels.index(self.package.phones.pause)])
        states, owners, reached = [np.zeros(0, np.int32)], [np.zeros((0, 2), int)], 0

        def rest_until(frame: int) -> None:
            if frame > reached:
                states.append(even_states(pause, np.array([0, frame - reached])))
                owners.append(np.array([[-1, -1]]))

        for number, stretch in enumerate(stretches):
            first, last = frame_at(stretch.start), frame_at(stretch.end)
            first = first if first - reached >= STATES_PER_PHONE else reached
            last = last if frames - last >= STATES_PER_PHONE else frames
            (nodes,) = recogniser.search.align(
                [stretch.graph], [recogniser.scorer(self._scores[first:last])], self._backend, beam=_ALIGNMENT_BEAM
            )
            if nodes is None:
                raise PhonetkError(f"the transcript has too many phones for {stretch.start:.2f} to {stretch.end:.2f} s")
            rest_until(first)
            states.append(states_of(stretch.graph, nodes))
            words = token_words(stretch.graph, nodes)
            owners.append(np.column_stack([np.full(len(words), number), words]))
            reached = last
        rest_until(frames)
        return np.concatenate(states), np.concatenate(owners)

    def timed_evidence(self, states: np.ndarray) -> tuple[list[Segment], np.ndarray]:
        """A path's tokens with refined boundaries, and the evidence for each one's confidence."""
        package, sequence = self.package, token_phones(states)
        releases = self._stops[sequence] & (package.phones.stop_labels == "release")
        times = token_times(token_bounds(states), self.duration)
        times = refine_boundaries(
            times, sequence, self._proposals.contours, package.locator, releases, self.bursts[:, 0]
        )
        tokens = timed(times.round(4), [package.labels[phone] for phone in sequence])
        return tokens, token_evidence(states, times, self._posteriors, self.peaks, self._stops)

    def tokens(self, states: np.ndarray) -> list[Segment]:
        """With confidences. A recording too short for one phone is a pause."""
        assert self.package.calibration
        if not len(states):
            return [Segment(0.0, self.duration, self.package.phones.pause, 0.0)] if self.duration else []
        tokens, evidence = self.timed_evidence(states)
        confidences = self.package.calibration(evidence).round(6).tolist()
        return [token._replace(confidence=confidence) for token, confidence in zip(tokens, confidences, strict=True)]

    def likeliest(self, labels: Sequence[str], start: float, end: float) -> tuple[str, float]:
        """Which of these phones fits a stretch best by the networks alone, and its share among them."""
        first = min(frame_at(start), len(self._scores) - 1)
        columns = [self.package.labels.index(label) for label in labels]
        heard = self._posteriors.framewise[first : max(frame_at(end), first + 1), columns].sum(axis=0) + 1e-12
        return labels[heard.argmax()], float(heard.max() / heard.sum())

    def confidence_of(self, marked: Segment) -> float | None:
        """For a phone that someone else placed, over the part that fits best; None if the model lacks it."""
        package, label = self.package, marked.label
        assert package.calibration
        first = min(frame_at(marked.start), len(self._scores) - STATES_PER_PHONE)
        if label not in package.labels or first < 0:
            return None
        phone = package.labels.index(label)
        last = min(max(frame_at(marked.end), first + STATES_PER_PHONE), len(self._scores))
        # A user's stop may include a closure that the model labels apart.
        heard = self._posteriors.searched[first:last, phone]
        first += min(int(np.argmax(heard >= heard.max() / 2)), last - first - STATES_PER_PHONE)
        own = PhonePosteriors(self._posteriors.searched[first:last], self._posteriors.framewise[first:last])
        states = even_states(np.array([phone]), np.array([0, last - first]))
        evidence = token_evidence(states, np.array([marked.start, marked.end]), own, self.peaks, self._stops)
        return round(float(package.calibration(evidence)[0]), 6)

    def filter_output(self) -> np.ndarray | None:
        """The paper's detector C, one value a millisecond."""
        detector = self.package.detector
        return detector.proposer(multitaper(self.samples, self.package.features.tapers)) if detector else None
