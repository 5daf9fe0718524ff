"""Reading what stages 3 and 7 wrote, from one work directory or from several folds as one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from phonetk.errors import PhonetkError, some
from phonetk.events.targets import EventKind
from phonetk.io.ctm import parse_ctm, parse_events
from phonetk.io.data_dir import Utterance
from phonetk.io.line_index import OnDisk, Parser
from phonetk.model.landmarks import load_landmarks
from phonetk.phonetics.phone_set import demotion_mark
from phonetk.scoring.outputs import Detections, Outputs
from phonetk.settings import Settings
from phonetk.workdir import layout
from phonetk.workdir.lang import Lang

T = TypeVar("T")


def test_utterances(langs: Sequence[Lang], name: str) -> dict[str, Utterance]:
    """The runs' utterances of one set, with their reference labels. No two runs may share one."""
    utterances: dict[str, Utterance] = {}
    for lang in langs:
        run_utterances = {
            utterance.id: utterance for utterance in lang.labelled(name, lang.root / layout.reference_bursts(name))
        }
        if shared := sorted(run_utterances.keys() & utterances.keys()):
            raise PhonetkError(f"{lang.root}: its test set overlaps another's: {some(shared)}")
        utterances |= run_utterances
    return utterances


def read_outputs(langs: Sequence[Lang], name: str, utterances: dict[str, Utterance], settings: Settings) -> Outputs:
    """An output that any of the runs lacks is left out."""

    def pooled(path: Path, parse: Parser[T]) -> Mapping[str, T] | None:
        paths = [lang.root / path for lang in langs]
        return OnDisk(paths, parse) if all(path.exists() for path in paths) else None

    phones = langs[0].phones
    outputs = Outputs(phones, demotion_mark(langs[0].labels), {key: u.phones() for key, u in utterances.items()})
    for system, folder in {**layout.GMM_SYSTEMS, "final": layout.FINAL}.items():
        if hypotheses := pooled(layout.hypothesis(folder, name), parse_ctm):
            outputs.hypotheses[system] = hypotheses
        if alignments := pooled(layout.alignment(folder, name), parse_ctm):
            outputs.alignments[system] = alignments
    if not langs[0].has_times:  # exp/mono's alignment is the reference, and would agree with itself
        del outputs.alignments["mono"]
    heard = load_landmarks(langs[0].root / layout.FINAL).heard_speakers
    outputs.heard_by_landmarks = frozenset(
        key for key, u in utterances.items() if any(name in u.speaker.lower() for name in heard)
    )
    any_unheard = len(outputs.heard_by_landmarks) < len(utterances)
    bursts = {key: utterance.burst_times() for key, utterance in utterances.items()}
    configured = settings.detectors.transitions.items()
    transitions = {
        key + suffix: transition
        for key, transition in configured
        if transition
        for suffix in ("", layout.FROM_POSTERIORS)
    }
    for system in (*layout.BURST_DETECTORS, *transitions):
        transition = transitions.get(system)
        kind, times = system if transition else "burst", EventKind(phones, transition).times
        events = {key: times(outputs.reference[key], burst_times) for key, burst_times in bursts.items()}
        peaks = pooled(layout.events(system, name), parse_events)
        left_out = outputs.heard_by_landmarks if system == layout.WITH_LANDMARKS else frozenset()
        if peaks and (any_unheard or not left_out) and len(np.concatenate(list(events.values()))):
            outputs.events[kind] = events
            outputs.detections[system] = Detections(
                kind, peaks, phones.members(transition.left if transition else "stop"), left_out
            )
    if phones.stop_labels == "release" and any_unheard:  # only then is a label's length a VOT
        outputs.vot = pooled(layout.vots(name), parse_events)
    return outputs
