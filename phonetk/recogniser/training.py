"""Training one of the recogniser's networks on frames with known states."""

import msgspec
import numpy as np
import torch

from phonetk.nets.network import PATCH_FRAMES, Network
from phonetk.nets.training import Batch, Shape, train_network
from phonetk.recogniser.filterbank import BANDS
from phonetk.settings import NetSettings, RecogniserSettings

_CHUNKS = 16
_CHUNK_FRAMES = 48
_EMBEDDING_DROPOUT = 0.3
_RIPPLES = 0.15 * np.cos(np.outer(np.arange(4), np.linspace(0, np.pi, BANDS)), dtype=np.float32)


def _trained(
    start: Shape | Network, inputs: np.ndarray, states: np.ndarray, settings: NetSettings, seed: int
) -> Network:
    wide = inputs.shape[1] > BANDS
    offsets = start.offsets if isinstance(start, Shape) else [layer.offsets for layer in start.layers]
    reach = PATCH_FRAMES // 2 + sum(map(max, offsets))
    span = np.arange(-reach, _CHUNK_FRAMES + reach)

    def draw(rng: np.random.Generator) -> Batch:
        rows = (rng.integers(len(inputs), size=(_CHUNKS, 1)) + span) % len(inputs)
        chunks = torch.from_numpy(inputs[rows]).float().numpy()
        # As if the speaker's mean spectrum had been misjudged from a short clip.
        chunks[..., :BANDS] += rng.standard_normal((_CHUNKS, 1, len(_RIPPLES)), np.float32) @ _RIPPLES
        if wide:
            kept = rng.random((_CHUNKS, 1, inputs.shape[1] - BANDS)) >= _EMBEDDING_DROPOUT
            chunks[..., BANDS:] *= kept / np.float32(1 - _EMBEDDING_DROPOUT)
        return chunks, states[rows[:, reach : reach + _CHUNK_FRAMES]].astype(np.int64)

    def loss(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(outputs.flatten(0, 1), targets.flatten(), label_smoothing=0.05)

    return train_network(draw, loss, start, len(inputs) / _CHUNKS / _CHUNK_FRAMES, settings, seed)


def train_state_network(
    inputs: np.ndarray, states: np.ndarray, state_count: int, settings: RecogniserSettings, seed: int
) -> Network:
    """`inputs` (frames, columns) and `states` (frames,) run through all utterances and copies."""
    offsets = [[0] if inputs.shape[1] > BANDS else [-1, 0, 1], *([-gap, 0, gap] for gap in settings.dilations)]
    return _trained(Shape(offsets, state_count, BANDS), inputs, states, settings.net, seed)


def fine_tune_state_network(
    network: Network, inputs: np.ndarray, states: np.ndarray, settings: NetSettings, learning_rate: float, seed: int
) -> Network:
    """The same, from a network's weights."""
    return _trained(network, inputs, states, msgspec.structs.replace(settings, learning_rate=learning_rate), seed)
