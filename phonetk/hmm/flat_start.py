"""The first alignment of an utterance that has no phone times."""

from collections.abc import Collection

import numpy as np

from phonetk.hmm.graphs import STATES_PER_PHONE
from phonetk.hmm.paths import even_states

_SPEECH_ABOVE = 0.35  # of the way from an utterance's quiet frames to its loud ones


def flat_alignment(phones: np.ndarray, loudness: np.ndarray, silences: Collection[int]) -> np.ndarray:
    """Phones share the speech evenly; a silence at either end takes the quiet frames there."""
    frames = len(loudness)
    quiet, loud = np.percentile(loudness, [2, 90])
    speech = np.flatnonzero(loudness >= quiet + _SPEECH_ABOVE * (loud - quiet))
    lead, trail = int(phones[0] in silences), int(phones[-1] in silences)
    first = max(speech[0], STATES_PER_PHONE) if lead else 0
    last = min(speech[-1] + 1, frames - STATES_PER_PHONE) if trail else frames
    inner = len(phones) - lead - trail
    if inner < 1 or last - first < STATES_PER_PHONE * inner:
        return even_states(phones, np.arange(len(phones) + 1) * frames // len(phones))
    middle = first + np.arange(inner + 1) * (last - first) // inner
    return even_states(phones, np.array([0] * lead + middle.tolist() + [frames] * trail))
