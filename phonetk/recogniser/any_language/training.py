"""Training the heads. Import this only where training happens: torch is slow to load."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from phonetk.nets.network import Network
from phonetk.nets.training import Trainable, optimise, quick_arithmetic
from phonetk.recogniser.any_language.examples import Examples
from phonetk.recogniser.any_language.recogniser import Heads
from phonetk.recogniser.any_language.traits import phone_traits
from phonetk.recogniser.interface import BOUNDARY_STEPS

_CHUNKS, _CHUNK_FRAMES = 12, 112
_REDUCED, _WIDTH, _EMBEDDING = 128, 256, 96
_TAPS = [[0], [-1, 0, 1], [-2, 0, 2], [-4, 0, 4], [-1, 0, 1]]
_MEAN_FINE = 1.5
_DROPOUT, _LETTER_DROPOUT = 0.2, 0.3
_DEAF_SHARE = 0.1  # of the chunks come without the encoder, so that the fine spectra are learnt too
_BOUNDARY_LOSS = 4.0


@dataclass(frozen=True)
class Targets:
    """`phones` numbers the labels of the examples, and begins with the broad ones.

    `log_priors` (languages, phones) is -inf outside a language. `broad_states` (2 * phones,) has each state's broad
    state, and `broad_log_priors` (broad phones,) is over all languages.
    """

    phones: list[str]
    letters: list[str]
    log_priors: np.ndarray
    broad_states: np.ndarray
    broad_log_priors: np.ndarray


class _TrainableHeads(torch.nn.Module):
    def __init__(self, encoded: int, fine: int, traits: int, start: Heads | None) -> None:
        super().__init__()
        self.sizes, self.fine_mean = (encoded, fine, traits), 0.0 if start else _MEAN_FINE
        if start:
            self.reduction, self.frames = Trainable.of(start.reduction, _DROPOUT), Trainable.of(start.frames, _DROPOUT)
            self.phones = Trainable.of(start.phones, 0)
        else:
            self.reduction = Trainable(encoded, [[0]], _REDUCED, _WIDTH, _DROPOUT)
            self.frames = Trainable(_REDUCED + fine, _TAPS, BOUNDARY_STEPS + _EMBEDDING, _WIDTH, _DROPOUT)
            self.phones = Trainable(traits, [[0], [0]], _EMBEDDING + 1, 192, 0)

    def forward(self, encoded: torch.Tensor, fine: torch.Tensor) -> torch.Tensor:
        kept = (torch.rand(len(encoded), 1, encoded.shape[2]) >= _DROPOUT) / (1 - _DROPOUT)
        reduced = self.reduction(encoded * kept) * (torch.rand(len(encoded), 1, 1) >= _DEAF_SHARE)
        return self.frames(torch.cat([reduced.repeat_interleave(2, 1), fine - self.fine_mean], dim=2))

    def export(self, letters: list[str]) -> Heads:
        def exported(part: Trainable, mean: np.ndarray) -> Network:
            return part.export(mean.astype(np.float32), np.ones(len(mean), np.float32))

        encoded, fine, traits = self.sizes
        frame_mean = np.append(np.zeros(_REDUCED), np.full(fine, self.fine_mean))
        networks = (self.reduction, np.zeros(encoded)), (self.frames, frame_mean), (self.phones, np.zeros(traits))
        reduction, frames, phones = (exported(*pair) for pair in networks)
        return Heads(reduction, frames, phones, letters)


def train_heads(
    examples: Examples, targets: Targets, steps: int, learning_rate: float = 0.008, start: Heads | None = None
) -> Heads:
    """From nothing, or from given heads. Each frame is told from its own language's phones, and from all broad ones.

    The priors are added to the logits, so that the heads learn what the sound says and not how common a phone is.
    """
    rng = np.random.default_rng(steps)
    torch.manual_seed(steps)
    traits = torch.from_numpy(phone_traits(targets.phones, targets.letters)).flatten(0, 1)
    net = _TrainableHeads(examples.encoded.shape[1], examples.fine.shape[1], traits.shape[1], start)
    reach, letters = net.frames.reach, len(targets.letters)
    log_priors = torch.from_numpy(np.repeat(np.maximum(targets.log_priors, -50), 2, axis=1)).float()
    broad_log_priors = torch.from_numpy(np.repeat(targets.broad_log_priors, 2)).float()

    def next_loss() -> torch.Tensor:
        pairs = rng.integers(len(examples.encoded), size=(_CHUNKS, 1)) + np.arange(_CHUNK_FRAMES // 2 + reach)
        pairs %= len(examples.encoded)
        frames = (2 * pairs[..., None] + np.arange(2)).reshape(_CHUNKS, -1)
        seen = traits.clone()
        seen[:, -letters:] *= torch.rand(len(traits), 1) >= _LETTER_DROPOUT
        with quick_arithmetic():
            outputs = net(
                torch.from_numpy(examples.encoded[pairs]).float(), torch.from_numpy(examples.fine[frames]).float()
            )
            outputs, vectors = outputs.flatten(0, 1), net.phones(seen[None])[0]
            logits = (outputs[:, BOUNDARY_STEPS:] @ vectors[:, :-1].T).float() + vectors[:, -1]
        inner = frames[:, reach:-reach].ravel()
        states, languages = examples.state[inner].astype(np.int64), examples.language[inner].astype(np.int64)
        narrow = cross_entropy(logits + log_priors[languages], torch.from_numpy(states))
        broad_logits = logits[:, : len(broad_log_priors)] + broad_log_priors
        broad = cross_entropy(broad_logits, torch.from_numpy(targets.broad_states[states]), label_smoothing=0.03)
        boundary = torch.from_numpy(examples.boundary[inner]).float()
        edges = binary_cross_entropy_with_logits(
            outputs[:, :BOUNDARY_STEPS].float(), boundary.nan_to_num(), (~boundary.isnan()).float()
        )
        return (narrow + broad) / 2 + _BOUNDARY_LOSS * edges

    optimise(net, next_loss, steps, learning_rate)
    return net.export(targets.letters)
