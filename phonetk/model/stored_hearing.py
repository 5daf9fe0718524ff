"""A whole recording's scores, kept on disk between the search through its transcript and the work on each excerpt."""

import tempfile
from bisect import bisect_right
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from phonetk.alignment.search import held_scores
from phonetk.model.excerpts import Excerpt
from phonetk.recogniser.interface import Hearing
from phonetk.segments import FRAME_SHIFT

_IN_MEMORY_BYTES = 2**25


class _Part(NamedTuple):
    origin: int  # the recording's frame that is its first
    offset: int  # in the file


class StoredHearing:
    """A Scorer of unscaled scores. Each frame is scored by the excerpt that answers for it."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._parts: list[_Part] = []
        self._firsts: list[int] = []
        self.frames = 0
        self.held = np.zeros(0, np.float32)
        self.hearing = lru_cache(maxsize=2)(self._read)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        del self.hearing  # it refers back to this object, and would keep its scores until the next collection

    def add(self, excerpt: Excerpt, hearing: Hearing) -> None:
        """The next excerpt's."""
        origin = round(excerpt.origin / FRAME_SHIFT)
        self._parts.append(_Part(origin, self._file.seek(0, 2)))
        self._firsts.append(round(max(excerpt.start, 0) / FRAME_SHIFT))
        self.frames = origin + len(hearing.scores)
        first = self._firsts[-1]
        self.held = np.append(self.held[:first], held_scores(hearing.scores)[first - origin :])
        self._rest = replace(hearing, scores=hearing.scores[:0].copy())
        for table in (hearing.scores, hearing.boundaries):
            if table is not None:
                np.save(self._file, table)

    def _read(self, number: int) -> Hearing:
        self._file.seek(self._parts[number].offset)
        scores = np.load(self._file)
        return replace(
            self._rest, scores=scores, boundaries=None if self._rest.boundaries is None else np.load(self._file)
        )

    def scores(self, start: int, stop: int, states: np.ndarray) -> np.ndarray:
        """As Scorer.scores."""
        blocks = [np.zeros((0, len(states)), np.float32)]
        while start < stop:
            number = bisect_right(self._firsts, start) - 1
            end, origin = min(stop, *self._firsts[number + 1 : number + 2], self.frames), self._parts[number].origin
            blocks.append(self.hearing(number).path_scores[start - origin : end - origin].take(states, axis=1))
            start = end
        return np.concatenate(blocks)
