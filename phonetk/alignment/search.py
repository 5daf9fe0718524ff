"""The best path through a transcript that may not match its audio, and what that path says of each word."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from phonetk.alignment.anchors import Anchor
from phonetk.alignment.graph import FEWEST_MISSING, GraphWord, Units, exact_graph, node_windows, tolerant_graph
from phonetk.errors import PhonetkError
from phonetk.hmm.backends import Scorer, Task, load_backend
from phonetk.hmm.graphs import NO_WORD, STATES_PER_PHONE, PhoneGraph, word_graph
from phonetk.hmm.paths import token_bounds
from phonetk.hmm.search import states_of
from phonetk.recogniser.interface import PRODUCT_BACKEND

# A frame's score is a log likelihood against that of any sound at all, so the filler's is nothing.
_FILLER_SCORE = 0.0
_HELD_FRAMES = 41
_WORST_SCORE = -4.0  # one misheard frame must not outweigh a word
_BEAM, _EXACT_BEAM = 400.0, 150.0
# The right path through a long gap can fall far behind, so nothing is pruned in a stretch up to this size.
_UNPRUNED_WORD_FRAMES = 4_000_000
_GRACE_FRAMES = 60


class Path(NamedTuple):
    """Each frame's state, and its word's place in the transcript or NO_WORD. `score` is the path's total."""

    states: np.ndarray
    words: np.ndarray
    score: float


def held_scores(scores: np.ndarray) -> np.ndarray:
    """For each frame of (frames, states): the mean score around it of the one state that does best if it is held.

    The filler does as well, or a vowel would stretch over any music that sounds a little like it.
    """
    return uniform_filter1d(np.maximum(scores, _WORST_SCORE), _HELD_FRAMES, axis=0).max(axis=1)


@dataclass(frozen=True)
class _WithFiller:
    """A Scorer over some frames of another, with the filler's states after its own."""

    scorer: Scorer
    filler_scores: np.ndarray
    units: Units
    first: int
    frames: int
    worst: float

    def scores(self, start: int, stop: int, states: np.ndarray) -> np.ndarray:
        is_filler = states >= STATES_PER_PHONE * self.units.filler
        # The filler scores a pause as a pause does, so that one gap may hold both.
        asked = np.where(is_filler, STATES_PER_PHONE * self.units.pause + 1, states)
        scores = self.scorer.scores(self.first + start, self.first + stop, asked)
        filler = self.filler_scores[self.first + start : self.first + stop, None]
        return np.maximum(scores, np.where(is_filler, filler, np.float32(self.worst)))


@dataclass(frozen=True)
class Aligner:
    """`scorer` gives a whole recording's unscaled scores, and `stay` (states,) each state's self-loop probability.

    `held` (frames,) is from `held_scores`.
    """

    scorer: Scorer
    held: np.ndarray
    stay: np.ndarray
    units: Units

    @cached_property
    def _filler_scores(self) -> np.ndarray:
        return np.maximum(self.held, _FILLER_SCORE).astype(np.float32)

    def _best(
        self, graph: PhoneGraph, first: int, last: int, words: Sequence[GraphWord] = (), exact: bool = True
    ) -> Path | None:
        expanded = graph.expand(np.append(self.stay, [0.5, 0.99, 0.5]), 1.0)
        if words:
            expanded = expanded.limited_to(
                np.repeat(node_windows(graph, words, _GRACE_FRAMES) - first, STATES_PER_PHONE, axis=0)
            )
        scorer = _WithFiller(
            self.scorer, self._filler_scores, self.units, first, last - first, -np.inf if exact else _WORST_SCORE
        )
        beam = _EXACT_BEAM if exact else _BEAM if len(words) * (last - first) > _UNPRUNED_WORD_FRAMES else None
        (best,) = load_backend(PRODUCT_BACKEND).best_paths([Task(expanded, scorer)], beam)
        return best and Path(states_of(graph, best.nodes), graph.words[best.nodes // STATES_PER_PHONE], best.score)

    def exactly(self, words: Sequence[GraphWord]) -> Path:
        """Every word is there, or it is an error."""
        if path := self._best(exact_graph(words, self.units), 0, self.scorer.frames, words):
            return path
        raise PhonetkError("the transcript has too many phones for its time")

    def tolerantly(self, words: Sequence[GraphWord], anchors: Sequence[Anchor] = ()) -> Path:
        """Words that were never said are on no frame. The search is cut at each of `anchors`."""
        parts = []
        for start, end in pairwise([Anchor(0, 0), *anchors, Anchor(len(words), self.scorer.frames)]):
            between = words[start.word : end.word]
            part = self._best(tolerant_graph(between, self.units), start.frame, end.frame, between, exact=False)
            if part is None:
                raise PhonetkError("the recording is too short to align")
            parts.append(part._replace(words=np.where(part.words == NO_WORD, NO_WORD, part.words + start.word)))
        states, places = np.concatenate([part.states for part in parts]), np.concatenate([part.words for part in parts])
        return self._with_wrong_words_settled(Path(states, places, sum(part.score for part in parts)), words)

    def _with_wrong_words_settled(self, path: Path, words: Sequence[GraphWord]) -> Path:
        """A lone word that the filler stood in for gets its own phones, if they fit. A run of them was never said."""
        bounds = token_bounds(path.states)
        fillers = np.flatnonzero(path.states[bounds[:-1]] // STATES_PER_PHONE == self.units.filler)
        spans = {int(path.words[bounds[token]]): slice(bounds[token], bounds[token + 1]) for token in fillers}
        placed = set(np.unique(path.words).tolist())

        def is_unheard(place: int) -> bool:
            return place not in placed or (place in spans and bool(words[place].pronunciations))

        for unheard, run in groupby(range(len(words)), is_unheard):
            places = list(run) if unheard else []
            for place in (place for place in places if place in placed):
                span = spans[place]
                if len(places) >= FEWEST_MISSING:
                    path.words[span] = NO_WORD
                elif own := self._best(
                    word_graph([words[place].pronunciations], self.units.pause), span.start, span.stop
                ):
                    path.states[span], path.words[span] = own.states, np.where(own.words == NO_WORD, NO_WORD, place)
        return path
