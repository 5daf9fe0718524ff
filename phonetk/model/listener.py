"""What a Model needs in order to work through one recording, excerpt by excerpt."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from phonetk.events.landmarks.model import LandmarkModel
from phonetk.model.analysis import Analysis
from phonetk.model.describing import Describer, SpokenWord
from phonetk.model.excerpts import Excerpt
from phonetk.model.inventory import Inventory
from phonetk.model.package import Package
from phonetk.model.spelling import Spelling
from phonetk.recogniser.interface import Hearing, Recogniser

R = TypeVar("R")
E = TypeVar("E", bound=Excerpt)
# Like `map`. It may run the function in other processes.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


def no_progress() -> None:
    """For those who show none."""


@dataclass(frozen=True)
class Listener:
    """With no `spelling`, labels are written as they are. `channel` counts from 1; None mixes them."""

    package: Package[Recogniser]
    landmarks: LandmarkModel
    inventory: Inventory
    spelling: Spelling | None
    channel: int | None
    speaker: str
    speaker_spectra: np.ndarray | None
    progress: Callable[[], object]
    mapper: Mapper = map

    def analysis(self, excerpt: Excerpt, heard: Hearing | None = None) -> Analysis:
        """Nothing is computed yet."""
        samples = excerpt.samples(self.channel)
        return Analysis(
            self.package,
            self.inventory,
            samples,
            self.speaker_spectra,
            step=self.progress,
            landmarks=self.landmarks,
            heard=heard,
        )

    def describer(self, excerpt: Excerpt, analysis: Analysis, words: Sequence[SpokenWord] = ()) -> Describer:
        """`words` are on the excerpt's own clock."""
        return Describer(analysis, self.package.calibration, excerpt.name, self.speaker, words, self.spelling)

    def each(self, work: Callable[["Listener", E], R], parts: Iterator[E]) -> Iterator[tuple[E, R]]:
        """Each excerpt with what `work` makes of it. Those of a long recording go through the mapper."""
        first = next(parts)
        if first.end == np.inf:
            yield first, work(self, first)
            return
        waiting: deque[E] = deque()

        def handed_out() -> Iterator[E]:
            for excerpt in chain([first], parts):
                waiting.append(excerpt)
                yield excerpt

        for result in self.mapper(partial(work, replace(self, progress=no_progress, mapper=map)), handed_out()):
            self.progress()
            yield waiting.popleft(), result

    def on(self, channel: int | None) -> "Listener":
        """The same, on another channel."""
        return replace(self, channel=channel)
