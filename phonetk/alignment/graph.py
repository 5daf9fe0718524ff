"""A transcript as a graph that expects mismatch. Weights are log probabilities, against unscaled frame scores.

Beside the words there is a filler, which fits any sound fairly. Between words it takes what was not transcribed. In
place of a word it takes that word's time, if the word is wrong. And from one gap it can leap words that were never
said.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phonetk.hmm.graphs import NO_WORD, START, GraphBuilder, PhoneGraph, Pronunciation

FEWEST_MISSING = 3  # words in a row; fewer keep their rows
_PAUSE = np.log(0.2)
_PAUSE_BETWEEN_PHONES = np.log(0.01)
_UNTRANSCRIBED = -42.0
_WRONG_WORD = -60.0
_LEAP, _EACH_WORD_LEAPT, _WORDS_PAID_FOR = -40.0, -1.0, 25
_LEAPS = (*range(FEWEST_MISSING, 21), 40, 80)
_LAST_WORDS = 25  # can be reached from anywhere, however long the passage that was never said


class Units(NamedTuple):
    """The numbers of the two units that are no phones."""

    pause: int
    filler: int


class GraphWord(NamedTuple):
    """A word with no pronunciations is unknown speech. It must lie within the frames `first` to `last`."""

    pronunciations: Sequence[Pronunciation]
    first: int = 0
    last: int = 2**31


def _leap(words: int) -> float:
    return _LEAP + _EACH_WORD_LEAPT * min(words, _WORDS_PAID_FOR)


def tolerant_graph(words: Sequence[GraphWord], units: Units) -> PhoneGraph:
    """Some path through it fits any audio of three frames or more."""
    builder, count = GraphBuilder(), len(words)
    gaps: list[int] = []
    ends = [START]
    for place in range(count + 1):
        at_an_end = place in (0, count)
        (gap,) = builder.add(ends, [units.filler], weight=_UNTRANSCRIBED)
        origins = (
            range(place - FEWEST_MISSING + 1)
            if place > count - _LAST_WORDS
            else (place - n for n in _LEAPS if n <= place)
        )
        for origin in origins:
            builder.join([gaps[origin]], gap, _leap(place - origin))
        gaps.append(gap)
        ends = [*ends, *builder.add(ends, [units.pause], weight=0.0 if at_an_end else _PAUSE)]
        if place < count:
            pronunciations = words[place].pronunciations
            instead = builder.add([*ends, gap], [units.filler], place, _WRONG_WORD if pronunciations else 0.0)
            ends = [*instead, *builder.add_word([*ends, gap], pronunciations, place)]
    unfinished = {
        gap: _leap(count - place) + 2 * _WRONG_WORD * (count - place < FEWEST_MISSING)
        for place, gap in enumerate(gaps[:-1])
    }
    return builder.finished(unfinished | dict.fromkeys([*ends, gaps[-1]], 0.0))


def exact_graph(words: Sequence[GraphWord], units: Units) -> PhoneGraph:
    """For typed phones: each must be there, in order. Only between utterances may anything else be."""
    builder = GraphBuilder()
    ends = [START]
    for place, word in enumerate([*words, None]):
        at_an_edge = word is None or place == 0 or word[1:] != words[place - 1][1:]
        is_timed = words[0].last < GraphWord(()).last
        between = builder.add(ends, [units.pause], weight=0.0 if at_an_edge else _PAUSE_BETWEEN_PHONES)
        between += builder.add(ends, [units.filler], weight=_UNTRANSCRIBED) if at_an_edge and is_timed else []
        ends = [*ends, *between]
        if word is not None:
            ends = builder.add_word(ends, word.pronunciations, place)
    return builder.finished(dict.fromkeys(ends, 0.0))


def node_windows(graph: PhoneGraph, words: Sequence[GraphWord], grace: int) -> np.ndarray:
    """Shape (phone nodes, 2). A gap lasts at most `grace` frames longer than the next word could, so none can stall."""
    firsts, lasts = np.array([*(word[1:] for word in words), GraphWord(())[1:]], np.int64).T
    inside = graph.words != NO_WORD
    following = np.maximum.accumulate(graph.words) + 1
    return np.column_stack(
        [np.where(inside, firsts[graph.words], 0), np.where(inside, lasts[graph.words], lasts[following] + grace)]
    )
