"""Training the landmark network. Import this only where training happens: torch is slow to load."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from phonetk.events.landmarks.examples import Examples
from phonetk.events.landmarks.network import POOLED_ROWS, WALK_ROWS, WALK_WEIGHT, LandmarkNetwork, Output
from phonetk.events.landmarks.spectra import COLUMNS
from phonetk.nets.network import Network
from phonetk.nets.training import Trainable, optimise, quick_arithmetic

_CHUNKS, _CHUNK_ROWS = 2, 3072
_EDGE_ROWS = 30  # a stop this near a chunk's end is left out
_SHARED_COLUMNS = 32
_MEAN_INPUT = 1.5
_DROPOUT = 0.1
_BURST_RIVAL_ROWS, _OTHER_BURST_ROWS = 80, 12
_STOPS_PER_BATCH = 20


class _Walk(NamedTuple):
    """How one landmark is learnt: its column in Examples.stops, and how far people's marks scatter, in rows."""

    column: int
    place: Output
    exists: Output
    direction: int
    spread: float
    weight: float
    weight_of_existing: float


_WALKS = (
    _Walk(1, Output.VOICING, Output.HAS_VOICING, 1, spread=1.2, weight=1.0, weight_of_existing=1.0),
    _Walk(2, Output.LEAD, Output.HAS_LEAD, -1, spread=2.5, weight=0.6, weight_of_existing=2.0),
    _Walk(3, Output.CLOSURE, Output.HAS_CLOSURE, -1, spread=2.5, weight=0.4, weight_of_existing=1.0),
)


def _taps(*gaps: int) -> list[list[int]]:
    return [[-gap, 0, gap] for gap in gaps]


class _TrainableLandmarks(torch.nn.Module):
    def __init__(self, start: LandmarkNetwork | None) -> None:
        super().__init__()
        self.input_mean = 0.0 if start else _MEAN_INPUT
        if start:
            self.detail, self.joint = Trainable.of(start.detail, 0), Trainable.of(start.joint, 0)
            self.context = Trainable.of(start.context, _DROPOUT)
        else:
            self.detail = Trainable(COLUMNS, _taps(1, 2), _SHARED_COLUMNS, 48, 0)
            self.context = Trainable(
                _SHARED_COLUMNS * POOLED_ROWS, _taps(1, 2, 4, 8, 16, 2), _SHARED_COLUMNS, 112, _DROPOUT
            )
            self.joint = Trainable(2 * _SHARED_COLUMNS, _taps(1, 2, 4), len(Output), 48, 0)
        self.reach = self.detail.reach + POOLED_ROWS * self.context.reach + self.joint.reach

    def forward(self, spectra: torch.Tensor) -> torch.Tensor:
        detail = self.detail(spectra - self.input_mean)
        context = self.context(detail.reshape(len(detail), -1, _SHARED_COLUMNS * POOLED_ROWS))
        lost = POOLED_ROWS * self.context.reach
        return self.joint(torch.cat([detail[:, lost:-lost], context.repeat_interleave(POOLED_ROWS, 1)], 2))

    def export(self) -> LandmarkNetwork:
        def exported(part: Trainable, columns: int, mean: float = 0.0) -> Network:
            return part.export(np.full(columns, mean, np.float32), np.ones(columns, np.float32))

        return LandmarkNetwork(
            exported(self.detail, COLUMNS, self.input_mean),
            exported(self.context, _SHARED_COLUMNS * POOLED_ROWS),
            exported(self.joint, 2 * _SHARED_COLUMNS),
        )


def _known_loss(logits: torch.Tensor, targets: torch.Tensor, weight_of_ones: float = 1.0) -> torch.Tensor:
    """Summed over the targets that are not NaN."""
    weights = ~targets.isnan() * (1 + (weight_of_ones - 1) * targets.nan_to_num())
    return binary_cross_entropy_with_logits(logits, targets.nan_to_num(), weights, reduction="sum")


def _placing_loss(scores: torch.Tensor, rows: torch.Tensor, marks: torch.Tensor, spread: float) -> torch.Tensor:
    """Each mark must outscore the other `rows` (stops, candidates)."""
    wanted = (-0.5 * ((rows - marks[:, None]) / spread) ** 2).softmax(dim=1)
    return -(wanted * scores.log_softmax(dim=1)).sum()


def _loss(outputs: torch.Tensor, batch: Examples, rng: np.random.Generator) -> torch.Tensor:
    near_burst, voiced = torch.from_numpy(batch.near_burst).float(), torch.from_numpy(batch.voiced).float()
    total = (
        _known_loss(outputs[:, Output.BURST_NEAR], near_burst, 2.0) / 8
        + _known_loss(outputs[:, Output.VOICED], voiced) / 60
    )
    if not len(batch.stops):
        return total / _STOPS_PER_BATCH
    stops, last = torch.from_numpy(batch.stops), len(outputs) - 1
    bursts = stops[:, 0]
    found = (bursts + torch.from_numpy(rng.normal(0, 0.7, len(bursts)))).round().long().clamp(0, last)

    rows = (found[:, None] + torch.arange(-_BURST_RIVAL_ROWS, _BURST_RIVAL_ROWS + 1)).clamp(0, last)
    to_nearest = (rows[:, :, None] - bursts).abs().amin(dim=2)
    of_another_stop = (to_nearest < _OTHER_BURST_ROWS) & ((rows - bursts[:, None]).abs() > to_nearest)
    total += _placing_loss(outputs[rows, Output.BURST] - 30 * of_another_stop, rows, bursts, 0.7)

    for walk in _WALKS:
        marks = stops[:, walk.column]
        exists = torch.where(marks.isnan(), marks, marks.isfinite()).float()
        total += walk.weight_of_existing * _known_loss(outputs[found, walk.exists], exists)
        placed = (marks - bursts).abs() < WALK_ROWS
        rows = (found[placed, None] + walk.direction * torch.arange(WALK_ROWS)).clamp(0, last)
        scores = outputs[rows, walk.place] + WALK_WEIGHT * outputs[rows, walk.place + 1].cumsum(dim=1)
        total += walk.weight * _placing_loss(scores, rows, marks[placed], walk.spread)
    return total / _STOPS_PER_BATCH


def train_landmarks(
    examples: Examples, steps: int, learning_rate: float = 0.01, start: LandmarkNetwork | None = None
) -> LandmarkNetwork:
    """From nothing, or from a network's weights. Each step sees 12 s of the examples."""
    rng = np.random.default_rng(steps)
    torch.manual_seed(steps)
    net = _TrainableLandmarks(start)
    size = _CHUNK_ROWS + 2 * net.detail.reach

    def next_loss() -> torch.Tensor:
        starts = rng.integers(len(examples.spectra) - size, size=_CHUNKS)
        spectra = torch.from_numpy(np.stack([examples.spectra[first : first + size] for first in starts])).float()
        batch = Examples.joined(
            [examples.part(first + net.reach, first + size - net.reach, _EDGE_ROWS) for first in starts]
        )
        with quick_arithmetic():
            outputs = net(spectra)
        return _loss(outputs.float().flatten(0, 1), batch, rng)

    optimise(net, next_loss, steps, learning_rate)
    return net.export()
