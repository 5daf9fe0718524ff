"""The product's recogniser: small networks score the states, and a backend searches."""

from dataclasses import dataclass, replace

import numpy as np

from phonetk.hmm.backends import TableScorer
from phonetk.hmm.search import Search
from phonetk.nets.network import Network, log_softmax

PRODUCT_BACKEND = "native"
_BLOCK_FRAMES = 8192


@dataclass(frozen=True)
class Recogniser:
    """Network k and bigram k never saw fold k of the training data, so they can stand in for a test on it."""

    networks: list[Network]
    fold_bigrams: list[np.ndarray]
    log_priors: np.ndarray
    prior_shape: np.ndarray
    search: Search

    def without(self, fold: int) -> "Recogniser":
        return replace(
            self, networks=[self.networks[fold]], search=replace(self.search, bigram=self.fold_bigrams[fold])
        )

    def state_scores(self, inputs: np.ndarray) -> np.ndarray:
        """Log posteriors over priors, shape (frames, states)."""
        scores = self.networks[0](inputs)
        for network in self.networks[1:]:
            scores += network(inputs)
        for start in range(0, len(scores), _BLOCK_FRAMES):
            block = scores[start : start + _BLOCK_FRAMES]
            block[:] = log_softmax(block / len(self.networks)) - self.log_priors
        return scores

    def scorer(self, state_scores: np.ndarray) -> TableScorer:
        return TableScorer(state_scores, self.search.scale)
