"""A feed-forward network, over frames (a TDNN) or over independent rows, run with numpy."""

from dataclasses import dataclass

import numpy as np

_BLOCK_ROWS = 1024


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

    @property
    def reach(self) -> int:
        return sum(max(layer.offsets) for layer in self.layers)

    def _run(self, x: np.ndarray) -> np.ndarray:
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
    return 0.5 + 0.5 * np.tanh(x / 2)


def log_softmax(x: np.ndarray) -> np.ndarray:
    shifted = x - x.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
