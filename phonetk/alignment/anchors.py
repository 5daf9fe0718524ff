"""Places where a long transcript and its audio surely agree, found by matching recognised phones to the words' own.

Cutting there keeps the search linear in time, and lets it pass a missing passage of any length.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_RUN = 5  # phones that must match
_COMMONEST = 60  # a run that the text has more often says nothing
_SUPPORT, _SUPPORT_PHONES, _DRIFT = 4, 50, 8
_USUAL_WORDS = 30


class Anchor(NamedTuple):
    """A word, and the frame where it begins."""

    word: int
    frame: int


def _longest_chain(matches: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most matches that go forward in both. Those of one recognised phone must come latest in the text first."""
    lowest: list[int] = []
    tips: list[int] = []
    before = []
    for index, (_, written) in enumerate(matches):
        length = bisect_left(lowest, written)
        before.append(tips[length - 1] if length else -1)
        lowest[length : length + 1], tips[length : length + 1] = [written], [index]
    chain, index = [], tips[-1] if tips else -1
    while index >= 0:
        chain.append(matches[index])
        index = before[index]
    return chain[::-1]


def find_anchors(words: Sequence[Sequence[int]], heard: Sequence[int], frames: Sequence[int]) -> list[Anchor]:
    """`words` and `heard` are phones, with those that are often confused made one.

    `frames` is where each heard begins.
    """
    written = [phone for word in words for phone in word]
    word_at = dict(zip(np.cumsum([0, *map(len, words)]).tolist(), range(len(words)), strict=False))
    places: dict[tuple[int, ...], list[int]] = {}
    for place in range(len(written) - _RUN, -1, -1):
        places.setdefault(tuple(written[place : place + _RUN]), []).append(place)
    found = ((index, places.get(tuple(heard[index : index + _RUN]), [])) for index in range(len(heard)))
    chain = np.array(
        _longest_chain([(i, place) for i, ones in found if len(ones) <= _COMMONEST for place in ones])
    ).reshape(-1, 2)

    sure = []
    offsets = chain[:, 1] - chain[:, 0]
    firsts, lasts = np.searchsorted(chain[:, 0], [chain[:, 0] - _SUPPORT_PHONES, chain[:, 0] + _SUPPORT_PHONES])
    for (index, place), offset, first, last in zip(chain.tolist(), offsets, firsts, lasts, strict=True):
        # The word begins inside the run, so the phones on both sides of its start were heard right.
        if place + 2 in word_at and (np.abs(offsets[first:last] - offset) <= _DRIFT).sum() >= _SUPPORT:
            sure.append(Anchor(word_at[place + 2], frames[index + 2]))

    anchors: list[Anchor] = []
    for before, anchor, after in zip([Anchor(0, 0), *sure], sure, [*sure[1:], Anchor(len(words), 0)], strict=False):
        beside_a_gap = max(after.word - anchor.word, anchor.word - before.word) > _USUAL_WORDS
        if beside_a_gap or anchor.word - (anchors[-1].word if anchors else 0) >= _USUAL_WORDS:
            anchors.append(anchor)
    return anchors
