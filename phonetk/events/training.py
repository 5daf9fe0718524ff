"""Training the burst classifier and the locator."""

import numpy as np
import torch

from phonetk.events.bursts import POSTERIOR_FEATURES
from phonetk.events.contours import Contours
from phonetk.events.locator import BURST, EDGES, head_count
from phonetk.nets.network import Network
from phonetk.nets.training import Batch, Shape, train_network
from phonetk.settings import NetSettings

_PEAKS = 256
_POSITIVE_SHARE = 0.2
_DEAF_SHARE = 0.2
_LANDMARKS = 96
_RIVALS = 7
_RIVAL_REACH_MS, _BURST_RIVAL_REACH_MS = 45, 20


def train_classifier(features: np.ndarray, outcomes: np.ndarray, settings: NetSettings, seed: int) -> Network:
    """Bursts are drawn more often than they occur, so the logit needs calibrating."""
    kinds = [np.flatnonzero(outcomes == kind) for kind in (0, 1)]
    positives = round(_POSITIVE_SHARE * _PEAKS) if len(kinds[1]) else 0

    def draw(rng: np.random.Generator) -> Batch:
        rows = np.concatenate([rng.choice(kinds[0], _PEAKS - positives), rng.choice(kinds[1], positives)])
        batch = torch.from_numpy(features[rows]).float().numpy()
        # Some examples come without the recogniser's opinion, so that the acoustics are learnt too.
        batch[rng.random(_PEAKS) < _DEAF_SHARE, -POSTERIOR_FEATURES:] = 0
        return batch[:, None], outcomes[rows].astype(np.float32)

    def loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.binary_cross_entropy_with_logits(outputs.flatten(), targets)

    return train_network(draw, loss, Shape([[0], [0]], 1), len(kinds[0]) / _PEAKS, settings, seed)


def train_locator(contours: Contours, landmarks: np.ndarray, phones: int, settings: NetSettings) -> Network:
    """Each landmark must outscore a few moments drawn evenly around it."""

    def draw(rng: np.random.Generator) -> Batch:
        chosen = landmarks[rng.integers(len(landmarks), size=_LANDMARKS)]
        reach = np.where(chosen[:, 1:2] == BURST[0], _BURST_RIVAL_REACH_MS, _RIVAL_REACH_MS)
        offsets = rng.integers(-reach, reach + 1, (_LANDMARKS, 1 + _RIVALS))
        offsets[:, 0] = 0
        return contours.describe(chosen[:, :1] + offsets, EDGES), chosen[:, 1:]

    def loss(outputs: torch.Tensor, heads: torch.Tensor) -> torch.Tensor:
        scores = outputs.gather(2, heads[:, None].expand(-1, 1 + _RIVALS, -1)).sum(dim=2)
        return -scores.log_softmax(dim=1)[:, 0].mean()

    return train_network(draw, loss, Shape([[0], [0]], head_count(phones)), len(landmarks) / _LANDMARKS, settings, 0)
