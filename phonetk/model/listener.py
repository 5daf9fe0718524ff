"""What a Model needs in order to work through one recording, excerpt by excerpt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonetk.events.landmarks.model import LandmarkModel
from phonetk.model.analysis import Analysis
from phonetk.model.describing import Describer, SpokenWord
from phonetk.model.excerpts import Excerpt
from phonetk.model.inventory import Inventory
from phonetk.model.package import Package
from phonetk.model.spelling import Spelling
from phonetk.recogniser.interface import Hearing, Recogniser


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

    def on(self, channel: int | None) -> "Listener":
        """The same, on another channel."""
        return replace(self, channel=channel)
