"""Model-labelled landmarks: a first network marks clean speech in other voices and languages, where it is sure.

That gives the final network what TIMIT lacks: real leads, and stops whose closures are voiced throughout.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from phonetk.events.landmarks.evidence import Evidence
from phonetk.events.landmarks.from_phones import SONORANTS, lead_by_rule, rows_of, voice_bar_of
from phonetk.events.landmarks.marks import ABSENT, UNKNOWN, MarkedSpeech, MarkedStop
from phonetk.events.landmarks.network import LandmarkNetwork, Output
from phonetk.events.landmarks.spectra import STEP_SAMPLES, landmark_spectra
from phonetk.events.stop import Landmark
from phonetk.nets.network import sigmoid
from phonetk.phonetics.alphabets import Reading
from phonetk.segments import Segment

_SURE, _DOUBTFUL = 0.75, 0.1


def _time(landmark: Landmark | None, chance: float) -> float:
    if landmark and (landmark.confidence or 0) > _SURE:
        return landmark.time
    return ABSENT if chance < _DOUBTFUL else UNKNOWN


def _marked(evidence: Evidence, burst: Landmark, voice_bar: np.ndarray, voiced: bool | None) -> MarkedStop:
    """`voiced` is what the stop's label says, if it has one."""
    stop, chances = evidence.stop_at(burst), evidence.chances_at(burst.time)
    closure, chance_of_lead = _time(stop.closure_onset, chances[Output.HAS_CLOSURE]), chances[Output.HAS_LEAD]
    lead = _time(stop.lead_onset, chance_of_lead)
    if np.isfinite(closure):  # the first network has met few voiced closures, so the rule has its say
        by_rule = lead_by_rule(burst.time, closure, voice_bar)
        if np.isfinite(by_rule):
            lead = by_rule if voiced or chance_of_lead >= _DOUBTFUL else UNKNOWN
        else:
            lead = ABSENT if chance_of_lead < (0.5 if by_rule == ABSENT else _DOUBTFUL / 2) else UNKNOWN
    if voiced is not None and voiced == (lead == ABSENT):
        lead = UNKNOWN
    # Voicing that runs through a release says nothing about where the vowel begins.
    voicing = UNKNOWN if stop.lead_onset and stop.lag == 0 else _time(stop.voicing_onset, chances[Output.HAS_VOICING])
    return MarkedStop(burst.time, voicing, ABSENT if voiced is False else lead, closure)


def self_labelled(
    samples: np.ndarray, teacher: LandmarkNetwork, phones: Sequence[Segment] = (), reading: Reading | None = None
) -> MarkedSpeech:
    """`samples` are conditioned.

    Where rough `phones` are given, with their `reading`, those say where the stops are.
    """
    samples = samples[: len(samples) // STEP_SAMPLES * STEP_SAMPLES]
    evidence, voice_bar = Evidence(teacher(landmark_spectra(samples))), voice_bar_of(samples)
    complete, stops = np.ones(len(voice_bar), bool), []
    if reading is None:
        for time in evidence.candidates(_DOUBTFUL).tolist():
            if sigmoid(np.array(evidence.burst_logit(time))) > _SURE:
                stops.append(_marked(evidence, evidence.burst_in(time, time), voice_bar, None))
            else:
                complete[rows_of(time - 0.02, time + 0.02)] = False
    for phone, following in pairwise(phones):
        if reading and reading.classes.get(phone.label) in ("stop", "affricate"):
            burst = evidence.burst_in(phone.start + 0.02, phone.end - 0.005)
            needed = _DOUBTFUL if reading.classes.get(following.label) in SONORANTS else _SURE
            if sigmoid(np.array(evidence.burst_logit(burst.time))) > needed:
                marked = _marked(evidence, burst, voice_bar, reading.phones[phone.label].voiced)
                stops.append(marked._replace(plosive=reading.classes[phone.label] == "stop"))
            else:
                complete[rows_of(phone.start, phone.end + 0.02)] = False

    chance = sigmoid(evidence.outputs[:, Output.VOICED])
    voiced = np.where(chance > 1 - _DOUBTFUL, 1, np.where(chance < _DOUBTFUL, 0, UNKNOWN))
    for lead in (rows_of(stop.lead, stop.burst) for stop in stops if np.isfinite(stop.lead)):
        voiced[lead] = np.where(voice_bar[lead] == 1, 1, UNKNOWN)
    return MarkedSpeech(samples, sorted(stops), voiced, complete)
