"""The papers' acoustic model."""

from dataclasses import dataclass, replace

import numpy as np

from phonetk.features.transforms import Projection
from phonetk.hmm.estimation import MIN_STATE_FRAMES, Statistics, flat_mixtures, stay_probabilities, update_mixtures
from phonetk.hmm.graphs import STATES_PER_PHONE, PhoneGraph, free_bigram, states_of_phones
from phonetk.hmm.mixtures import Mixtures
from phonetk.hmm.scorers import MixtureScorer, SelectiveScorer, WindowedScorer
from phonetk.hmm.search import Search
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.settings import MixtureSettings, Schedule

_TRAINING_SCALE = 0.1


@dataclass(frozen=True)
class GmmHmm:
    """`demoted` flags the units for demoted tokens: there are none, or a twin of each elite unit follows them all."""

    phones: PhoneSet
    projection: Projection
    mixtures: Mixtures
    search: Search
    demoted: list[bool]

    @staticmethod
    def flat(phones: PhoneSet, labels: list[str], projection: Projection, beam: float) -> "GmmHmm":
        """An untrained model."""
        states = STATES_PER_PHONE * len(labels)
        dimensions = projection(np.zeros((1, projection.columns), np.float32)).shape[1]
        search = Search(labels, np.full(states, 0.7), free_bigram(len(labels)), _TRAINING_SCALE, 0.0, beam, 1.0)
        return GmmHmm(phones, projection, flat_mixtures(states, dimensions), search, [False] * len(labels))

    def scorer(self, projected: np.ndarray) -> MixtureScorer:
        """For features that have been through `projection`."""
        return MixtureScorer(self.mixtures, projected, self.search.scale)

    def decoding_scorer(self, projected: np.ndarray) -> SelectiveScorer:
        """The same, for a search of the phone loop."""
        return SelectiveScorer(self.mixtures, projected, self.search.scale)

    def windowed_scorer(self, projected: np.ndarray, chain: PhoneGraph, windows: np.ndarray) -> WindowedScorer:
        """The same, for an alignment within these windows."""
        return WindowedScorer(self.mixtures, projected, self.search.scale, states_of_phones(chain.phones), windows)

    def updated(self, stats: Statistics, settings: MixtureSettings, schedule: Schedule, number: int) -> "GmmHmm":
        """The model after pass `number` of a schedule, counted from 1."""
        growth = None
        if schedule.grow_from <= number <= schedule.grow_until and number < schedule.passes:
            growth = (number - schedule.grow_from + 1) / (schedule.grow_until - schedule.grow_from + 1)
        mixtures = update_mixtures(self.mixtures, stats, settings, growth, np.random.default_rng(number))
        frames = np.add.reduceat(stats.moments[:, -1], self.mixtures.offsets[:-1])
        stay = stay_probabilities(frames, stats.visits)
        if any(self.demoted):
            # A thin demoted state is an exact copy of its elite twin. One that differed at all, even in its usual
            # length, would steal the tokens that it happened to fit better.
            sources = np.arange(len(frames))
            sources[np.repeat(self.demoted, STATES_PER_PHONE) & (frames < MIN_STATE_FRAMES)] -= len(frames) // 2
            mixtures = Mixtures.from_states([mixtures.of_state(state) for state in sources.tolist()])
            stay = stay[sources]
        return replace(self, mixtures=mixtures, search=replace(self.search, stay=stay))

    def with_units(self, parents: list[int], demoted: list[bool]) -> "GmmHmm":
        """A free loop over new units, each starting as a copy of its parent."""
        states = states_of_phones(np.array(parents))
        # A copy with no data of its own ties with its parent; the earlier unit should win on every backend.
        bigram = free_bigram(len(set(self.search.labels)))[0, 0] - 1e-4 * np.arange(len(parents) + 1)
        search = replace(
            self.search,
            labels=[self.search.labels[parent] for parent in parents],
            stay=self.search.stay[states],
            bigram=np.tile(bigram, (len(bigram), 1)),
        )
        mixtures = Mixtures.from_states([self.mixtures.of_state(state) for state in states])
        return replace(self, mixtures=mixtures, search=search, demoted=demoted)
