"""Building the landmark model: a first network, the labels that it gives other speech, and the final network."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from phonetk.audio.files import read_audio
from phonetk.corpora.folder import read_folder
from phonetk.corpora.records import read_utterances
from phonetk.errors import PhonetkError
from phonetk.events.landmarks.calibrating import fit_vot_calibration, judged_vots
from phonetk.events.landmarks.examples import Examples, make_examples
from phonetk.events.landmarks.from_phones import marked_by_phones
from phonetk.events.landmarks.marks import MarkedSpeech
from phonetk.events.landmarks.model import LandmarkModel
from phonetk.events.landmarks.network import LandmarkNetwork
from phonetk.events.landmarks.self_labelling import self_labelled
from phonetk.events.targets import acoustic_onsets, label_starts
from phonetk.features.conditioning import conditioned
from phonetk.features.multitaper import multitaper
from phonetk.io.config import load_settings
from phonetk.io.data_dir import Utterance
from phonetk.jobs.checkpoints import checkpoint
from phonetk.jobs.pool import Jobs
from phonetk.nets.network import Network
from phonetk.phonetics.alphabets import read_labels
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.workdir.lang import Lang

_HELD_OUT_EVERY = 10
_CALIBRATION_COPIES = 12
_TEACHER_STEPS_SHARE = 0.2
_AUDIO_MINUTES_PER_STEP = 0.04  # each example is then seen about five times
_EXAMPLE_JOBS = 8
_MARKED_SHARE = 0.6
_OTHER_MINUTES = 20  # of each further corpus
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.5, 15

log = logging.getLogger(__name__)


def _marked(phones: PhoneSet, utterance: Utterance) -> MarkedSpeech:
    labels = utterance.phones()
    return marked_by_phones(conditioned(utterance.samples()), labels, phones.read({label.label for label in labels}))


def _burst_lead(phones: PhoneSet, utterances: Sequence[Utterance]) -> float:
    leads = []
    for utterance in utterances:
        marks = label_starts(utterance.phones(), phones.members("stop"))
        leads += (acoustic_onsets(marks, multitaper(utterance.samples())) - marks).tolist()
    return float(np.mean(leads))


def _self_labelled(teacher: LandmarkNetwork, folder: Path) -> list[MarkedSpeech]:
    settings = load_settings().corpus
    recordings = [
        (recording, read_utterances(recording, settings)[0]) for recording in read_folder(folder, settings).recordings
    ]
    reading = read_labels({phone.label for _, spoken in recordings for phone in spoken.phones or ()})
    labelled: list[MarkedSpeech] = []
    for recording, spoken in recordings:
        if (
            _SHORTEST_SECONDS <= spoken.duration <= _LONGEST_SECONDS
            and sum(s.duration for s in labelled) < 60 * _OTHER_MINUTES
        ):
            samples = conditioned(read_audio(recording.audio))
            speech = self_labelled(samples, teacher, spoken.phones or (), reading if spoken.phones else None)
            labelled += [speech] * bool(speech.stops)
    if not labelled:
        raise PhonetkError(f"{folder}: no stops found in recordings of {_SHORTEST_SECONDS} to {_LONGEST_SECONDS} s")
    return labelled


@dataclass(frozen=True)
class _Training:
    """The first of `sources` is the corpus with marked releases."""

    sources: list[list[MarkedSpeech]]
    steps: int

    def examples(self, seed: int) -> Examples:
        others = len(self.sources) - 1
        shares = [_MARKED_SHARE, *[(1 - _MARKED_SHARE) / max(others, 1)] * others]
        return make_examples(self.sources, shares, self.steps * _AUDIO_MINUTES_PER_STEP / _EXAMPLE_JOBS, seed)

    def network(self, jobs: Jobs) -> LandmarkNetwork:
        examples = Examples.joined(list(jobs.map(self.examples, range(_EXAMPLE_JOBS), "examples")))
        from phonetk.events.landmarks.training import train_landmarks

        return train_landmarks(examples, self.steps)


def build_landmark_model(lang: Lang, others: Sequence[Path], steps: int, scratch: Path, jobs: Jobs) -> LandmarkModel:
    """From the training set of a corpus that labels closures and releases apart, and folders of other clean speech.

    Each network is kept in `scratch`, so that an interrupted run resumes.
    """
    utterances = [u for u in lang.with_own_times("train") if u.labels and lang.phones.starts_at_release(u.phones())]
    if len(utterances) < 2 * _HELD_OUT_EVERY:
        raise PhonetkError(f"{lang.root}: too few utterances whose labels mark each stop's release ({len(utterances)})")
    marked = [_marked(lang.phones, utterance) for utterance in utterances]
    held_out = marked[_HELD_OUT_EVERY // 2 :: _HELD_OUT_EVERY]
    sources = [[speech for place, speech in enumerate(marked) if place % _HELD_OUT_EVERY != _HELD_OUT_EVERY // 2]]
    if others:
        log.warning("Training a first network, to label the other speech")
        first = _Training(sources, round(_TEACHER_STEPS_SHARE * steps))
        teacher = checkpoint(scratch / "teacher", LandmarkNetwork, partial(first.network, jobs))
        sources = [*sources, *jobs.map(partial(_self_labelled, teacher), others, "labelling")]
    log.warning(
        "Training on %s stops", " + ".join(str(sum(len(speech.stops) for speech in source)) for source in sources)
    )
    network = checkpoint(scratch / "network", LandmarkNetwork, partial(_Training(sources, steps).network, jobs))

    speakers = sorted({utterance.speaker for utterance in utterances})
    model = LandmarkModel(network, Network([]), _burst_lead(lang.phones, utterances), speakers)
    judged = judged_vots(model, held_out, _CALIBRATION_COPIES)
    log.warning(
        "VOTs right on held-out sentences, mostly degraded: %.1f%% of %d", 100 * judged[:, 1].mean(), len(judged)
    )
    return replace(model, calibration=fit_vot_calibration(judged))
