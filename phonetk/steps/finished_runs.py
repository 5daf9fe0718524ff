"""Reading what stages 3 and 7 wrote, from one work directory or from several folds as one."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from phonetk.errors import PhonetkError, some
from phonetk.io.ctm import parse_ctm, parse_events
from phonetk.io.data_dir import Utterance
from phonetk.io.line_index import OnDisk, Parser
from phonetk.phonetics.phone_set import demotion_mark
from phonetk.scoring.outputs import Detections, Outputs
from phonetk.settings import Settings
from phonetk.steps.lang import Lang
from phonetk.steps.run_test import GMM_SYSTEMS
from phonetk.steps.train_filters import BURST_DETECTORS, FROM_POSTERIORS, EventKind, reference_bursts

T = TypeVar("T")


def test_utterances(langs: Sequence[Lang], name: str) -> dict[str, Utterance]:
    utterances: dict[str, Utterance] = {}
    for lang in langs:
        own = {utterance.id: utterance for utterance in lang.labelled(name, lang.root / reference_bursts(name))}
        if shared := sorted(own.keys() & utterances.keys()):
            raise PhonetkError(f"{lang.root}: its test set overlaps another's: {some(shared)}")
        utterances |= own
    return utterances


def read_outputs(langs: Sequence[Lang], name: str, utterances: dict[str, Utterance], settings: Settings) -> Outputs:
    """An output that any of the runs lacks is left out."""

    def pooled(path: str, parse: Parser[T]) -> Mapping[str, T] | None:
        paths = [lang.root / "exp" / path for lang in langs]
        return OnDisk(paths, parse) if all(path.exists() for path in paths) else None

    phones = langs[0].phones
    outputs = Outputs(phones, demotion_mark(langs[0].labels), {key: u.phones() for key, u in utterances.items()})
    for system, folder in {**GMM_SYSTEMS, "final": "final"}.items():
        if hypotheses := pooled(f"{folder}/decode_{name}/hyp.ctm", parse_ctm):
            outputs.hypotheses[system] = hypotheses
        if alignments := pooled(f"{folder}/align_{name}/ali.ctm", parse_ctm):
            outputs.alignments[system] = alignments
    if not langs[0].has_times:  # exp/mono's alignment is the reference, and would agree with itself
        del outputs.alignments["mono"]
    bursts = {key: utterance.burst_times() for key, utterance in utterances.items()}
    configured = settings.detectors.transitions.items()
    transitions = {key + suffix: own for key, own in configured if own for suffix in ("", FROM_POSTERIORS)}
    for system in (*BURST_DETECTORS, *transitions):
        transition = transitions.get(system)
        kind, times = system if transition else "burst", EventKind(phones, transition).times
        events = {key: times(outputs.reference[key], own) for key, own in bursts.items()}
        peaks = pooled(f"detector/{system}/{name}.events", parse_events)
        if peaks and len(np.concatenate(list(events.values()))):
            outputs.events[kind] = events
            outputs.detections[system] = Detections(
                kind, peaks, phones.members(transition.left if transition else "stop")
            )
    if phones.stop_labels == "release":  # only then is a label's length a VOT
        outputs.vot = pooled(f"final/{name}.vot", parse_events)
    return outputs
