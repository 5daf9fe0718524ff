"""Where events are, according to phone labels. Times are in seconds."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from phonetk.features.multitaper import ENERGY, HIGH_ENERGY
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.segments import FINE_RATE, Segment
from phonetk.settings import Transition

_BEFORE_MS, _AFTER_MS = 12, 4
_ONSET_SEARCH_MS = np.arange(-4, 13)
_MIN_RISE = 1.2  # natural-log units of energy, about 5 dB


def label_starts(phones: Sequence[Segment], labels: Collection[str]) -> np.ndarray:
    """Where each phone with one of these labels starts."""
    return np.array([phone.start for phone in phones if phone.label in labels])


def transition_times(phones: Sequence[Segment], left: Collection[str], right: Collection[str]) -> np.ndarray:
    """Where a phone of `left` gives way to one of `right`."""
    pairs = itertools.pairwise(phones)
    return np.array([after.start for before, after in pairs if before.label in left and after.label in right])


def _energy_sums(stream: np.ndarray) -> np.ndarray:
    energy = 0.7 * stream[:, HIGH_ENERGY] + 0.3 * stream[:, ENERGY]
    return np.concatenate([[0], np.cumsum(energy, dtype=np.float64)])


def acoustic_onsets(bursts: np.ndarray, stream: np.ndarray) -> np.ndarray:
    """Each labelled burst moved to the sharp rise nearby, if there is one.

    Some transcribers mark a burst up to 10 ms early. A model that learnt their times would learn
    to tell their speakers apart, and misplace the bursts of new ones.
    """
    sums = _energy_sums(stream)
    places = np.clip(np.round(bursts[:, None] * FINE_RATE).astype(int) + _ONSET_SEARCH_MS, 6, len(stream) - 3)
    rises = (sums[places + 3] - sums[places]) / 3 - (sums[places] - sums[places - 6]) / 6
    onsets = places[np.arange(len(bursts)), rises.argmax(axis=1)] / FINE_RATE
    return np.where(rises.max(axis=1) >= _MIN_RISE, onsets, bursts)


def bursts_inside(phones: Sequence[Segment], stops: Collection[str], stream: np.ndarray) -> np.ndarray:
    """Model-labelled bursts for stops whose labels start at the closure: the sharpest rise out of quiet.

    A stop with no such rise is taken to be unreleased.
    """
    sums = _energy_sums(stream)
    times = []
    for phone in phones:
        if phone.label not in stops:
            continue
        first = max(round(phone.start * FINE_RATE), _BEFORE_MS)
        places = np.arange(first, min(round(phone.end * FINE_RATE), len(stream) - _AFTER_MS))
        if len(places):
            before = (sums[places] - sums[places - _BEFORE_MS]) / _BEFORE_MS
            rise = (sums[places + _AFTER_MS] - sums[places]) / _AFTER_MS - before
            # Voice onset is a rise too, but not out of the stop's quietest stretch.
            best = (rise - 0.5 * (before - before.min())).argmax()
            if rise[best] >= _MIN_RISE:
                times.append(places[best] / FINE_RATE)
    return np.array(times)


@dataclass(frozen=True)
class EventKind:
    """Bursts, or a transition between two classes of phones."""

    phones: PhoneSet
    transition: Transition | None = None

    def times(self, labels: Sequence[Segment], bursts: np.ndarray) -> np.ndarray:
        """The seconds of these events in an utterance."""
        if self.transition is None:
            return bursts
        return transition_times(
            labels, self.phones.members(self.transition.left), self.phones.members(self.transition.right)
        )
