"""Trains a Network with torch. Import this only where training happens: torch is slow to load."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from phonetk.nets.network import PATCH_BANDS, PATCH_FRAMES, Convolution, Layer, Network, patch_starts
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
        rows, strips = x.shape[1] - PATCH_FRAMES + 1, x[:, :, self.columns]
        responses = self.filters(torch.cat([strips.narrow(1, tap, rows) for tap in range(PATCH_FRAMES)], dim=4))
        pooled = self.norm(responses.amax(dim=2).flatten(0, 2)).relu_().view(len(x), rows, -1)
        return torch.cat([pooled, x.narrow(1, PATCH_FRAMES // 2, rows)[..., self.bands :]], dim=2)


class _Trainable(torch.nn.Module):
    """A Network with batch normalisation and dropout, on inputs of shape (examples, rows, inputs)."""

    def __init__(self, inputs: int, offsets: list[list[int]], outputs: int, settings: NetSettings, bands: int) -> None:
        super().__init__()
        self.offsets, self.dropout = offsets, settings.dropout
        self.front = _TrainableConvolution(bands) if bands else None
        sizes = [inputs - bands + (self.front.outputs if self.front else 0)] + [settings.width] * (len(offsets) - 1)
        self.hidden: Any = torch.nn.ModuleList(
            torch.nn.Linear(size * len(taps), settings.width, bias=False)
            for size, taps in zip(sizes, offsets, strict=True)
        )
        self.norms: Any = torch.nn.ModuleList(torch.nn.BatchNorm1d(settings.width, momentum=0.03) for _ in offsets)
        self.output = torch.nn.Linear(settings.width, outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.front(x) if self.front else x
        for number, (taps, linear, norm) in enumerate(zip(self.offsets, self.hidden, self.norms, strict=True)):
            reach = max(taps)
            rows = x.shape[1] - 2 * reach
            seen = torch.cat([x.narrow(1, reach + tap, rows) for tap in taps], dim=2) if reach else x
            y = norm(linear(seen).flatten(0, 1)).relu_().unflatten(0, (len(x), rows))
            # One mask for all rows of an example regularises as well and costs far less to draw.
            mask = (torch.rand(len(x), 1, y.shape[2]) >= self.dropout) / (1 - self.dropout)
            x = torch.addcmul(x.narrow(1, reach, rows), y, mask) if number else y * mask
        return self.output(x)

    @torch.no_grad()
    def export(self, mean: np.ndarray, deviation: np.ndarray) -> Network:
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

    torch.optim.Muon works in bfloat16, which is very slow on processors that lack it.
    """
    momentum.lerp_(matrix.grad, 0.1)
    direction = matrix.grad.lerp(momentum, 0.9)
    tall = direction.shape[0] > direction.shape[1]
    x = (direction.T if tall else direction) / (direction.norm() + 1e-7)
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    matrix.mul_(1 - rate * _WEIGHT_DECAY).sub_(x.T if tall else x, alpha=rate)


def train_network(
    draw: Callable[[np.random.Generator], Batch],
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    offsets: list[list[int]],
    outputs: int,
    batches_per_epoch: float,
    settings: NetSettings,
    seed: int,
    bands: int = 0,
) -> Network:
    """`draw` gives float32 inputs (examples, rows, inputs) and targets. `offsets` has one entry a hidden layer.

    With `bands`, a Convolution over that many columns comes first.
    """
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    sample = np.concatenate([draw(rng)[0] for _ in range(8)])
    mean, deviation = sample.mean(axis=(0, 1)), sample.std(axis=(0, 1)) + np.float32(0.01)
    net = _Trainable(len(mean), offsets, outputs, settings, bands)
    steps = min(max(round(settings.epochs * batches_per_epoch), _MIN_STEPS), settings.max_steps)
    momenta = {layer.weight: torch.zeros_like(layer.weight) for layer in net.hidden}
    others = [parameter for parameter in net.parameters() if parameter not in momenta]
    optimiser = torch.optim.AdamW(others, weight_decay=_WEIGHT_DECAY, betas=(0.9, 0.98), fused=True)
    try:
        for step in range(steps):
            progress = (step + 0.5) / steps
            rate = optimiser.param_groups[0]["lr"] = settings.learning_rate * min(progress / 0.05, 1 - progress)
            inputs, targets = draw(rng)
            net.zero_grad()
            loss(net(torch.from_numpy((inputs - mean) / deviation)), torch.from_numpy(targets)).backward()
            optimiser.step()
            for matrix, momentum in momenta.items():
                _orthogonal_step(matrix, momentum, _MATRIX_RATE * rate)
    finally:
        torch.set_flush_denormal(False)
    return net.export(mean, deviation)
