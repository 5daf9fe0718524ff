"""Trains a Network with torch. Import this only where training happens: torch is slow to load."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import torch

from phonetk.nets.network import PATCH_BANDS, PATCH_FRAMES, POOLED_PATCHES, Convolution, Layer, Network, patch_starts
from phonetk.precision import has_bfloat16
from phonetk.settings import NetSettings

Batch = tuple[np.ndarray, np.ndarray]
_WEIGHT_DECAY = 0.1
_MATRIX_RATE = 2  # of the hidden matrices, relative to the learning rate
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_MIN_STEPS = 60
_FILTERS = 32


def _folded(norm: Any) -> tuple[np.ndarray, np.ndarray]:
    """Batch normalisation as a gain and a bias."""
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    return gain.numpy(), (norm.bias - gain * norm.running_mean).numpy()


class _TrainableConvolution(torch.nn.Module):
    def __init__(self, bands: int) -> None:
        super().__init__()
        self.bands, self.columns = bands, torch.from_numpy(patch_starts(bands)[..., None] + np.arange(PATCH_BANDS))
        self.filters = torch.nn.Linear(PATCH_FRAMES * PATCH_BANDS, _FILTERS, bias=False)
        self.norm = torch.nn.BatchNorm1d(_FILTERS, momentum=0.03)
        self.outputs = self.columns.shape[1] * _FILTERS

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows = x.shape[1] - PATCH_FRAMES + 1
        # With a patch's frames next to each other in memory, every patch is one run of values.
        strips = x[:, :, self.columns].permute(2, 0, 3, 1, 4).flatten(3)
        patches = strips.unfold(3, PATCH_FRAMES * PATCH_BANDS, PATCH_BANDS).transpose(2, 3).contiguous()
        # amax() gives the same, but its gradient costs as much as a whole layer.
        as_image = self.filters(patches).view(1, POOLED_PATCHES, 1, -1).permute(0, 3, 1, 2)
        responses = torch.nn.functional.max_pool2d(as_image, (POOLED_PATCHES, 1))
        pooled = self.norm(responses.view(-1, _FILTERS)).relu_().view(len(x), rows, -1)
        if x.shape[2] == self.bands:
            return pooled
        return torch.cat([pooled, x.narrow(1, PATCH_FRAMES // 2, rows)[..., self.bands :]], dim=2)


def _unfolded(norm: Any, gain: np.ndarray | float, bias: np.ndarray) -> None:
    """Sets a batch normalisation to a fixed gain and bias."""
    norm.eval()
    norm.running_var.fill_(1 - norm.eps)
    norm.weight.data[:], norm.bias.data[:] = torch.as_tensor(gain), torch.as_tensor(bias)


class Trainable(torch.nn.Module):
    """A Network with batch normalisation and dropout, on inputs of shape (examples, rows, inputs)."""

    def __init__(
        self, inputs: int, offsets: list[list[int]], outputs: int, width: int, dropout: float, bands: int = 0
    ) -> None:
        super().__init__()
        self.offsets, self.dropout = offsets, dropout
        self.front = _TrainableConvolution(bands) if bands else None
        sizes = [inputs - bands + (self.front.outputs if self.front else 0)] + [width] * (len(offsets) - 1)
        self.hidden: Any = torch.nn.ModuleList(
            torch.nn.Linear(size * len(taps), width, bias=False) for size, taps in zip(sizes, offsets, strict=True)
        )
        self.norms: Any = torch.nn.ModuleList(torch.nn.BatchNorm1d(width, momentum=0.03) for _ in offsets)
        self.output = torch.nn.Linear(width, outputs)

    @property
    def reach(self) -> int:
        """How many rows it loses at either end."""
        return sum(map(max, self.offsets)) + (PATCH_FRAMES // 2 if self.front else 0)

    @staticmethod
    def of(network: Network, dropout: float) -> "Trainable":
        """One that starts from a network's weights. Its normalisation stays fixed, as a few examples would skew it."""
        *hidden, last = network.layers
        front, offsets = network.front, [layer.offsets for layer in hidden]
        inputs = len(front.mean) if front else len(hidden[0].weights) // len(offsets[0])
        net = Trainable(inputs, offsets, len(last.bias), len(hidden[0].bias), dropout, front.bands if front else 0)
        for layer, linear, norm in zip(hidden, net.hidden, net.norms, strict=True):
            linear.weight.data[:] = torch.as_tensor(layer.weights.T)
            _unfolded(norm, 1.0, layer.bias)
        net.output.weight.data[:], net.output.bias.data[:] = torch.as_tensor(last.weights.T), torch.as_tensor(last.bias)
        if front and net.front:
            net.front.filters.weight.data[:] = torch.as_tensor(front.filters.T)
            _unfolded(net.front.norm, front.gain, front.bias)
        return net

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """To shape (examples, rows less the reach at both ends, outputs)."""
        x = x.to(torch.bfloat16) if torch.is_autocast_enabled("cpu") else x
        x = self.front(x) if self.front else x
        for number, (taps, linear, norm) in enumerate(zip(self.offsets, self.hidden, self.norms, strict=True)):
            reach = max(taps)
            rows = x.shape[1] - 2 * reach
            seen = torch.cat([x.narrow(1, reach + tap, rows) for tap in taps], dim=2) if reach else x
            y = norm(linear(seen).flatten(0, 1)).relu_().unflatten(0, (len(x), rows))
            # One mask for all rows of an example regularises as well and costs far less to draw.
            mask = (torch.rand(len(x), 1, y.shape[2]) >= self.dropout).to(y.dtype) / (1 - self.dropout)
            x = torch.addcmul(x.narrow(1, reach, rows), y, mask) if number else y * mask
        return self.output(x)

    @torch.no_grad()
    def export(self, mean: np.ndarray, deviation: np.ndarray) -> Network:
        """A Network that takes inputs before they were standardised by `mean` and `deviation`."""
        layers = []
        for taps, linear, norm in zip(self.offsets, self.hidden, self.norms, strict=True):
            gain, bias = _folded(norm)
            layers.append(Layer(taps, linear.weight.T.numpy() * gain, bias))
        layers.append(Layer([0], self.output.weight.T.numpy().copy(), self.output.bias.numpy().copy()))
        if self.front:
            filters = self.front.filters.weight.T.numpy().copy()
            return Network(layers, Convolution(self.front.bands, mean, deviation, filters, *_folded(self.front.norm)))
        first = layers[0]
        weights = first.weights / np.tile(deviation, len(first.offsets))[:, None]
        return Network(
            [Layer(first.offsets, weights, first.bias - np.tile(mean, len(first.offsets)) @ weights), *layers[1:]]
        )


@torch.no_grad()
def _orthogonal_step(matrix: Any, momentum: torch.Tensor, rate: float) -> None:
    """Muon's update, which needs half the steps that Adam does here.

    torch.optim.Muon always works in bfloat16, which is very slow on processors that lack it.
    """
    momentum.lerp_(matrix.grad, 0.1)
    direction = matrix.grad.lerp(momentum, 0.9)
    tall = direction.shape[0] > direction.shape[1]
    x = (direction.T if tall else direction) / (direction.norm() + 1e-7)
    x = x.to(torch.bfloat16) if has_bfloat16() else x
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    matrix.mul_(1 - rate * _WEIGHT_DECAY).sub_(x.T if tall else x, alpha=rate)


def quick_arithmetic() -> AbstractContextManager[object]:
    """Products in bfloat16, where the processor has it."""
    return torch.autocast("cpu", enabled=has_bfloat16())


def optimise(net: torch.nn.Module, next_loss: Callable[[], torch.Tensor], steps: int, learning_rate: float) -> None:
    """Trains a module that is made of Trainables. `next_loss` draws a batch and runs the module on it."""
    hidden = [layer for part in net.modules() if isinstance(part, Trainable) for layer in part.hidden]
    momenta = {layer.weight: torch.zeros_like(layer.weight) for layer in hidden}
    others = [parameter for parameter in net.parameters() if parameter not in momenta]
    optimiser = torch.optim.AdamW(others, weight_decay=_WEIGHT_DECAY, betas=(0.9, 0.98), fused=True)
    torch.set_flush_denormal(True)
    try:
        for step in range(steps):
            progress = (step + 0.5) / steps
            rate = optimiser.param_groups[0]["lr"] = learning_rate * min(progress / 0.05, 1 - progress)
            net.zero_grad()
            next_loss().backward()
            optimiser.step()
            for matrix, momentum in momenta.items():
                _orthogonal_step(matrix, momentum, _MATRIX_RATE * rate)
    finally:
        torch.set_flush_denormal(False)


class Shape(NamedTuple):
    """A new network's layers. `offsets` has one entry a hidden layer; with `bands`, a Convolution comes first."""

    offsets: list[list[int]]
    outputs: int
    bands: int = 0


def train_network(
    draw: Callable[[np.random.Generator], Batch],
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    start: Shape | Network,
    batches_per_epoch: float,
    settings: NetSettings,
    seed: int,
) -> Network:
    """From nothing, or from a network's weights. `draw` gives float32 inputs (examples, rows, inputs) and targets."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    sample = np.concatenate([draw(rng)[0] for _ in range(8)])
    if isinstance(start, Shape):
        mean, deviation = sample.mean(axis=(0, 1)), sample.std(axis=(0, 1)) + np.float32(0.01)
        net = Trainable(len(mean), start.offsets, start.outputs, settings.width, settings.dropout, start.bands)
    else:
        unchanged = np.zeros(sample.shape[2], np.float32), np.ones(sample.shape[2], np.float32)
        mean, deviation = (start.front.mean, start.front.deviation) if start.front else unchanged
        net = Trainable.of(start, settings.dropout)

    def next_loss() -> torch.Tensor:
        inputs, targets = draw(rng)
        with quick_arithmetic():
            outputs = net(torch.from_numpy((inputs - mean) / deviation))
        return loss(outputs.float(), torch.from_numpy(targets))

    steps = min(max(round(settings.epochs * batches_per_epoch), _MIN_STEPS), settings.max_steps)
    optimise(net, next_loss, steps, settings.learning_rate)
    return net.export(mean, deviation)
