"""Errors in time: forced-alignment boundaries and voice onset times."""

import itertools
from collections.abc import Collection, Sequence

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.scoring.roc import TOLERANCE
from phonetk.segments import Segment


def boundary_errors(reference: Sequence[Segment], aligned: Sequence[Segment], name: str) -> np.ndarray:
    """Seconds, for the start of every phone but the first."""
    if [token.label for token in reference] != [token.label for token in aligned]:
        raise PhonetkError(f"{name}: the alignment's {len(aligned)} phones are not the reference's {len(reference)}")
    return np.array([ours.start - theirs.start for theirs, ours in zip(reference, aligned, strict=True)][1:])


def share_within(errors: np.ndarray, seconds: float) -> float:
    """In percent; an infinite error is a miss."""
    return float(100 * np.mean(np.abs(errors) <= seconds + 1e-7)) if len(errors) else np.nan


def vot_errors(
    reference: Sequence[Segment], measured: np.ndarray, releases: Collection[str], vowels: Collection[str]
) -> np.ndarray:
    """Seconds, against the length of each release before a vowel. `measured` has rows of (burst, VOT)."""
    errors = []
    for stop, following in itertools.pairwise(reference):
        if stop.label in releases and following.label in vowels:
            distance = np.abs(measured[:, 0] - stop.start)
            found = len(distance) and distance.min() <= TOLERANCE + 1e-7
            errors.append(measured[distance.argmin(), 1] - (stop.end - stop.start) if found else np.inf)
    return np.array(errors)
