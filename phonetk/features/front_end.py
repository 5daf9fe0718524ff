"""The front-end interface, and the default one."""

from functools import lru_cache
from typing import Any, Protocol

import msgspec
import numpy as np

from phonetk.errors import PhonetkError
from phonetk.features.mfcc import frame_count, mfcc
from phonetk.plugins import FRONT_ENDS, find_plugin
from phonetk.segments import FRAME_ORIGIN, FRAME_SHIFT
from phonetk.settings import FeatureSettings


class FrontEnd(Protocol):
    """Built from the `features` settings.

    The first `cepstra` columns must suit diagonal Gaussians once deltas are added. Any further
    columns reach the HMMs through LDA, and the product's recogniser as they are.

    Two class attributes are optional. `Options`, a msgspec Struct, declares settings of its own: it is then built as
    `(settings, options)`, from `features.options.NAME`. `frame_shift`, in seconds, says that its row n is centred at
    n * frame_shift: its rows are then interpolated to the MFCC clock, after MFCCs if it has no cepstra.
    """

    cepstra: int

    def extract(self, samples: np.ndarray) -> np.ndarray:
        """16 kHz float32 samples to (frame_count(len(samples)), columns) float32, on the MFCC clock."""
        ...


class MfccFrontEnd:
    """Kaldi's MFCCs."""

    def __init__(self, settings: FeatureSettings) -> None:
        self._settings = settings.mfcc
        self.cepstra = settings.mfcc.num_ceps

    def extract(self, samples: np.ndarray) -> np.ndarray:
        """Shape (frames, num_ceps)."""
        return mfcc(samples, self._settings)


class _Retimed:
    """A front end with a frame shift of its own, on the MFCC clock."""

    def __init__(self, front_end: Any, settings: FeatureSettings) -> None:
        self._front_end = front_end
        self._mfcc = None if front_end.cepstra else MfccFrontEnd(settings)
        self.cepstra: int = (self._mfcc or front_end).cepstra

    def extract(self, samples: np.ndarray) -> np.ndarray:
        rows = on_mfcc_clock(self._front_end.extract(samples), self._front_end.frame_shift, frame_count(len(samples)))
        return np.hstack([self._mfcc.extract(samples), rows]) if self._mfcc else rows


def on_mfcc_clock(rows: np.ndarray, frame_shift: float, frames: int) -> np.ndarray:
    """Rows centred at n * `frame_shift` seconds, interpolated to float32 (frames, columns)."""
    if not frames:
        return np.zeros((0, rows.shape[1]), np.float32)
    places = np.minimum((FRAME_ORIGIN + FRAME_SHIFT * (np.arange(frames) + 0.5)) / frame_shift, len(rows) - 1)
    before, past = places.astype(int), (places % 1).astype(np.float32)[:, None]
    return (rows[before] * (1 - past) + rows[np.minimum(before + 1, len(rows) - 1)] * past).astype(
        np.float32, copy=False
    )


@lru_cache(maxsize=1)
def _built(encoded: bytes) -> FrontEnd:
    settings = msgspec.json.decode(encoded, type=FeatureSettings)
    kind, name = find_plugin(FRONT_ENDS, settings.front_end).load(), settings.front_end
    try:
        options = (
            [msgspec.convert(settings.options.get(name, {}), kind.Options, strict=False)]
            if hasattr(kind, "Options")
            else []
        )
    except msgspec.ValidationError as error:
        raise PhonetkError(f"features.options.{name}: {error}") from None
    front_end = kind(settings, *options)
    return _Retimed(front_end, settings) if hasattr(kind, "frame_shift") else front_end


def load_front_end(settings: FeatureSettings) -> FrontEnd:
    """The one that the settings name, built once in each process."""
    return _built(msgspec.json.encode(settings))
