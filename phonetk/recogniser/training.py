"""Training one of the recogniser's networks on frames with known states."""

import numpy as np
import torch

from phonetk.nets.network import Network
from phonetk.nets.training import Batch, train_network
from phonetk.recogniser.voice import BANDS
from phonetk.settings import RecogniserSettings

_CHUNKS = 16
_CHUNK_FRAMES = 48
_EMBEDDING_DROPOUT = 0.3


def _distortions(rng: np.random.Generator, count: int) -> np.ndarray:
    """Matrices (count, BANDS, BANDS) that warp the frequency axis and blank a few bands."""
    band = np.arange(BANDS)
    knots = np.linspace(0, BANDS - 1, 5)
    shifts = (rng.normal(0, 0.5, (count, 1)) + rng.normal(0, 0.5, (count, 5))) * [0.5, 1, 1, 1, 0.5]
    source = np.clip(band + np.array([np.interp(band, knots, shift) for shift in shifts]), 0, BANDS - 1)
    blank = np.abs(band - rng.uniform(0, BANDS, (count, 1))) < rng.uniform(0, 3, (count, 1))
    return (np.maximum(0, 1 - np.abs(source[:, None] - band[:, None])) * ~blank[:, None]).astype(np.float32)


def train_state_network(
    inputs: np.ndarray, states: np.ndarray, state_count: int, settings: RecogniserSettings, seed: int
) -> Network:
    """`inputs` (frames, columns) and `states` (frames,) run through all utterances and copies."""
    wide = inputs.shape[1] > BANDS
    offsets = [[0] if wide else [-2, -1, 0, 1, 2], *([-gap, 0, gap] for gap in settings.dilations)]
    reach = sum(map(max, offsets))
    span = np.arange(-reach, _CHUNK_FRAMES + reach)
    distortions = _distortions(np.random.default_rng(seed), 512)
    ripples = np.cos(np.outer(np.arange(4), np.linspace(0, np.pi, BANDS))).astype(np.float32)

    def draw(rng: np.random.Generator) -> Batch:
        rows = (rng.integers(len(inputs), size=(_CHUNKS, 1)) + span) % len(inputs)
        chunks = torch.from_numpy(inputs[rows]).float().numpy()
        # The ripple stands for a speaker's mean spectrum misjudged from a short clip.
        ripple = 0.35 * rng.standard_normal((_CHUNKS, 1, 4), np.float32) @ ripples
        chunks[..., :BANDS] = chunks[..., :BANDS] @ distortions[rng.integers(len(distortions), size=_CHUNKS)] + ripple
        if wide:
            kept = rng.random((_CHUNKS, 1, inputs.shape[1] - BANDS)) >= _EMBEDDING_DROPOUT
            chunks[..., BANDS:] *= kept / np.float32(1 - _EMBEDDING_DROPOUT)
        return chunks, states[rows[:, reach : reach + _CHUNK_FRAMES]].astype(np.int64)

    def loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(outputs.flatten(0, 1), targets.flatten(), label_smoothing=0.05)

    return train_network(draw, loss, offsets, state_count, len(inputs) / _CHUNKS / _CHUNK_FRAMES, settings.net, seed)
