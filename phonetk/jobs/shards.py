"""Shards: the parts of a corpus that jobs work on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonetk.io.data_dir import Utterance

_LONGEST_SHARD_SECONDS = 600
_USUAL_SHARD_SECONDS = 150


@dataclass(frozen=True)
class Shard:
    """`speakers` holds whatever statistics its speakers are normalised by."""

    number: int
    utterances: list[Utterance]
    speakers: dict[str, np.ndarray]

    def only(self, keep: Callable[[Utterance], bool]) -> "Shard":
        """The same shard with only these utterances."""
        return replace(self, utterances=list(filter(keep, self.utterances)))


def make_shards(utterances: Sequence[Utterance], enough: int = 32) -> list[Shard]:
    """Shards depend on the corpus alone, so results do not depend on --nj. Past `enough` of them, they grow longer."""
    starts = np.cumsum([0, *(utterance.duration + 1e-3 for utterance in utterances)])
    count = max(4, min(starts[-1] // _USUAL_SHARD_SECONDS, enough), starts[-1] // _LONGEST_SHARD_SECONDS)
    count += count % 2
    groups: dict[int, list[Utterance]] = {}
    for utterance, middle in zip(utterances, (starts[:-1] + starts[1:]) / 2, strict=True):
        groups.setdefault(int(middle * count / starts[-1]), []).append(utterance)
    return [Shard(number, group, {}) for number, group in enumerate(groups.values(), 1)]


def subset(shards: Sequence[Shard], keep: Callable[[Utterance], bool]) -> list[Shard]:
    """The shards with only these utterances, less those left empty."""
    return [kept for shard in shards if (kept := shard.only(keep)).utterances]
