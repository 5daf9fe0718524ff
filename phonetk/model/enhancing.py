"""The elitist paper's application: making confident stops and fricatives louder."""

from collections.abc import Iterable

import numpy as np

_RAMP_SECONDS = 0.004
_CEILING = 0.99


def amplify(samples: np.ndarray, rate: int, spans: Iterable[tuple[float, float]], gain_db: float) -> np.ndarray:
    """A copy with each span louder, by less where it would clip. The ramps lie inside it; nothing else changes."""
    result = samples.copy()
    for start, end in spans:
        piece = result[int(np.ceil(start * rate)) : int(end * rate)]
        if piece.any():
            gain = min(10 ** (gain_db / 20), max(1.0, _CEILING / float(np.abs(piece).max())))
            inward = np.minimum(np.arange(len(piece)), np.arange(len(piece))[::-1])
            envelope = 1 + (gain - 1) * np.sin(np.pi / 2 * np.minimum(inward / (_RAMP_SECONDS * rate), 1)) ** 2
            piece[:] = (piece.T * envelope).T
    return result
