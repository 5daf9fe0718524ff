"""The front-end interface, and the default one."""

from functools import lru_cache
from typing import Protocol

import numpy as np

from phonetk.features.mfcc import mfcc
from phonetk.plugins import FRONT_ENDS, find_plugin
from phonetk.settings import FeatureSettings


class FrontEnd(Protocol):
    """Built from the `features` settings.

    The first `cepstra` columns must suit diagonal Gaussians once deltas are added. Any further
    columns reach the HMMs through LDA, and the product's recogniser as they are.
    """

    cepstra: int

    def extract(self, samples: np.ndarray) -> np.ndarray:
        """16 kHz float32 samples to (frame_count(len(samples)), columns) float32, on the MFCC clock."""
        ...


class MfccFrontEnd:
    def __init__(self, settings: FeatureSettings) -> None:
        self._settings = settings.mfcc
        self.cepstra = settings.mfcc.num_ceps

    def extract(self, samples: np.ndarray) -> np.ndarray:
        return mfcc(samples, self._settings)


@lru_cache(maxsize=1)
def load_front_end(settings: FeatureSettings) -> FrontEnd:
    return find_plugin(FRONT_ENDS, settings.front_end).load()(settings)
