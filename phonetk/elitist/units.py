"""The units of an elitist model: each phone, split by context if asked, in an elite and a demoted family."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonetk.phonetics.phone_set import PhoneSet


@dataclass(frozen=True)
class Units:
    """Phone p's units start at first[p]; `contexts[q]` is the class of phone q as a following sound.

    Elite units come first. Unit u's demoted twin is u + count.
    """

    first: np.ndarray
    contexts: np.ndarray
    no_vowel: int

    @staticmethod
    def of(labels: Sequence[str], phones: PhoneSet, with_contexts: bool) -> "Units":
        """One unit for each phone; `with_contexts`, a target has one for each class of following sound."""
        classes = list(phones.contexts.values()) if with_contexts else []
        contexts = [next((c for c, vowels in enumerate(classes) if label in vowels), len(classes)) for label in labels]
        sizes = [len(classes) + 1 if label in phones.targets else 1 for label in labels]
        return Units(np.cumsum([0, *sizes]), np.array(contexts), len(classes))

    @property
    def count(self) -> int:
        """The number of elite units."""
        return int(self.first[-1])

    @property
    def phones(self) -> list[int]:
        """The phone of each elite unit."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first)).tolist()

    def elite_units(self, sequence: np.ndarray) -> np.ndarray:
        """The elite unit of each token in a sequence of phones, shape (tokens,)."""
        following = np.append(self.contexts[sequence[1:]], self.no_vowel)
        return self.first[sequence] + np.where(np.diff(self.first)[sequence] > 1, following, 0)
