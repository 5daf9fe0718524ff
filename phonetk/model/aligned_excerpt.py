"""One excerpt's rows, from its part of the path through a transcript."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from phonetk.alignment.graph import Units
from phonetk.hmm.graphs import NO_WORD, STATES_PER_PHONE
from phonetk.hmm.paths import token_bounds
from phonetk.model.describing import Marks, SpokenWord
from phonetk.model.excerpts import Excerpt
from phonetk.model.listener import Listener
from phonetk.model.pronouncing import ScriptWord
from phonetk.model.records import Annotation
from phonetk.phonetics.alphabets import UNKNOWN_SPEECH
from phonetk.recogniser.interface import Hearing


@dataclass(frozen=True)
class AlignedExcerpt(Excerpt):
    """`states` and `places` (frames,) have each frame's state, and its word's place in the transcript or NO_WORD.

    `words` are those at these places; typed phones have none.
    """

    hearing: Hearing
    states: np.ndarray
    places: np.ndarray
    words: Mapping[int, ScriptWord]


def annotation_of(units: Units, listener: Listener, excerpt: AlignedExcerpt) -> Annotation:
    """On the excerpt's own clock."""
    states = excerpt.states
    is_filler = states // STATES_PER_PHONE == units.filler
    bounds = np.union1d([0], token_bounds(states))
    # A gap is a pause, or one with the pause beside it, and so is a phone that the excerpt cuts.
    phones = np.where(is_filler[bounds[:-1]], units.pause, states[bounds[:-1]] // STATES_PER_PHONE)
    is_gap = (phones == units.pause) & (excerpt.places[bounds[:-1]] == NO_WORD)
    kept = ~(is_gap & np.append(False, is_gap[:-1]))
    bounds, phones = np.append(bounds[:-1][kept], len(states)), phones[kept]
    analysis = listener.analysis(excerpt, excerpt.hearing)
    tokens = analysis.tokens_between(phones, bounds, listener.package.calibration)
    places = excerpt.places[bounds[:-1]]
    for index in np.flatnonzero(is_filler[bounds[:-1]] & (places != NO_WORD)):
        tokens[index] = tokens[index]._replace(label=UNKNOWN_SPEECH, confidence=0.0)
    spoken = []
    for place, run in groupby(zip(places.tolist(), tokens, strict=True), lambda pair: pair[0]):
        if word := excerpt.words.get(place):
            inside, speaker = [token for _, token in run], word.turn.speaker or listener.speaker
            spoken.append(SpokenWord(inside[0].start, inside[-1].end, word.text, speaker, word.stresses))
    return listener.describer(excerpt, analysis, spoken).annotation(tokens, Marks())
