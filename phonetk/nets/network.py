"""A feed-forward network, over frames (a TDNN) or over independent rows, run with numpy."""

from dataclasses import dataclass

import numpy as np

_BLOCK_ROWS = 512
PATCH_FRAMES, PATCH_BANDS, PATCH_STRIDE, POOLED_PATCHES = 5, 8, 2, 3


def patch_starts(bands: int) -> np.ndarray:
    """Shape (POOLED_PATCHES, pools): the first band of each patch."""
    pools = ((bands - PATCH_BANDS) // PATCH_STRIDE + 2) // POOLED_PATCHES
    starts = PATCH_STRIDE * np.arange(pools * POOLED_PATCHES) - 1
    return np.clip(starts, 0, bands - PATCH_BANDS).reshape(pools, POOLED_PATCHES).T


@dataclass(frozen=True)
class Convolution:
    """Filters over patches of the first `bands` columns, pooled along frequency so that a formant may move a little.

    All columns are standardised first, and those past the bands pass through.
    """

    bands: int
    mean: np.ndarray
    deviation: np.ndarray
    filters: np.ndarray
    gain: np.ndarray
    bias: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x = (x - self.mean) / self.deviation
        rows, starts = len(x) - PATCH_FRAMES + 1, patch_starts(self.bands)
        strips = x[:, starts[..., None] + np.arange(PATCH_BANDS)]
        patches = np.concatenate([strips[tap : tap + rows] for tap in range(PATCH_FRAMES)], axis=3)
        responses = (patches.reshape(-1, len(self.filters)) @ self.filters).reshape(rows, *starts.shape, -1)
        pooled = np.maximum(responses.max(axis=1) * self.gain + self.bias, 0).reshape(rows, -1)
        return np.hstack([pooled, x[PATCH_FRAMES // 2 :][:rows, self.bands :]])


@dataclass(frozen=True)
class Layer:
    """Sees the rows at `offsets`. `weights` is (len(offsets) * inputs, outputs)."""

    offsets: list[int]
    weights: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True)
class Network:
    """Hidden layers are rectified, and all but the first add their input. The last layer is linear."""

    layers: list[Layer]
    front: Convolution | None = None

    @property
    def reach(self) -> int:
        """How many rows it sees on either side."""
        return sum(max(layer.offsets) for layer in self.layers) + (PATCH_FRAMES // 2 if self.front else 0)

    def _run(self, x: np.ndarray) -> np.ndarray:
        x = self.front(x) if self.front else x
        for number, layer in enumerate(self.layers):
            reach = max(layer.offsets)
            rows = len(x) - 2 * reach
            seen = np.hstack([x[reach + offset :][:rows] for offset in layer.offsets]) if reach else x
            y = seen @ layer.weights
            y += layer.bias
            if number < len(self.layers) - 1:
                np.maximum(y, 0, out=y)
                if number:
                    y += x[reach : reach + rows]
            x = y
        return x

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """(rows, inputs) to float32 (rows, outputs). The first and last row repeat past the ends."""
        outputs = np.empty((len(inputs), len(self.layers[-1].bias)), np.float32)
        for start in range(0, len(inputs), _BLOCK_ROWS):
            stop = min(start + _BLOCK_ROWS, len(inputs))
            rows = np.clip(np.arange(start - self.reach, stop + self.reach), 0, len(inputs) - 1)
            outputs[start:stop] = self._run(inputs[rows].astype(np.float32, copy=False))
        return outputs


def sigmoid(x: np.ndarray) -> np.ndarray:
    """From logits to probabilities."""
    return 0.5 + 0.5 * np.tanh(x / 2)


def log_softmax(x: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    shifted = x - x.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def logit(probability: np.ndarray) -> np.ndarray:
    """From probabilities to logits, which stay within about ±9."""
    bounded = np.clip(probability, 1e-4, 1 - 1e-4)
    return np.log(bounded / (1 - bounded))


def log_sigmoid(x: np.ndarray) -> np.ndarray:
    """From logits to log probabilities."""
    return -np.logaddexp(0, -x)
