"""The adapt command: a model that has learnt from corrected or hand-marked TextGrids."""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from phonetk.commands.batch import Batch
from phonetk.commands.measure import Reading
from phonetk.commands.output_folder import OutputFolder
from phonetk.commands.textgrids import pair_textgrids
from phonetk.errors import INPUT_ERRORS, PhonetkError, describe_for
from phonetk.events.landmarks.model import LandmarkModel
from phonetk.features.conditioning import conditioned
from phonetk.io.files import real_path
from phonetk.io.model_files import LANDMARKS, LEXICON, MODEL
from phonetk.io.records import save_record
from phonetk.model import Model, Segment
from phonetk.model.corrections import Labelling, at_time
from phonetk.model.excerpts import cut_out
from phonetk.model.landmarks import load_landmarks
from phonetk.model.package import Package
from phonetk.model.speakers import channels_of
from phonetk.phonetics.alphabets import is_pause, read_labels
from phonetk.recogniser.any_language.examples import Labelled
from phonetk.recogniser.interface import Recogniser
from phonetk.training import adapting_phones as phones
from phonetk.training import adapting_stops as stops
from phonetk.training.world_speech import whole_stops

T = TypeVar("T", Labelled, stops.MarkedVot)

_HELD_BACK_EVERY, _FEWEST_SPEAKERS_TO_HOLD_BACK = 4, 8
_FEWEST_STRETCHES, _FEWEST_STOPS = 8, 16
_MOST_STRETCHES, _MOST_STOPS = 1500, 3000
_STRETCH_SECONDS, _PAUSE_MARGIN, _STOP_MARGIN = 6.0, 0.3, 0.6
_SURE_VOT = 0.8

log = logging.getLogger(__name__)


def _stretches(
    segments: Sequence[Segment], usable: Callable[[Segment], bool]
) -> Iterator[tuple[Segment, list[Segment]]]:
    """Runs of usable phones, each with some of the pause around it. Those that are long are cut."""
    speech, run, start = [segment for segment in segments if not is_pause(segment.label)], list[Segment](), 0.0
    for before, phone, after in zip([None, *speech], speech, [*speech[1:], None], strict=False):
        if not usable(phone):
            continue
        start = start if run else max(phone.start - _PAUSE_MARGIN, before.end if before else 0.0)
        run.append(phone)
        pause = after.start - phone.end if after else np.inf
        if not after or not usable(after) or pause > _PAUSE_MARGIN or phone.end - start > _STRETCH_SECONDS:
            yield Segment(start, phone.end + min(pause, _PAUSE_MARGIN), ""), run
            run = []


@dataclass
class _Marks:
    """What people marked, gathered from recording after recording."""

    model: Model
    speech: list[Labelled] = field(default_factory=list)
    vots: list[stops.MarkedVot] = field(default_factory=list)

    def _add_phones(self, file: Path, labelling: Labelling, speaker: str, channel: int | None) -> None:
        """Once a person has corrected one of our phones, the whole tier counts as checked."""
        is_corrected = any(token.source == "corrected" for token in labelling.tokens)
        segments = labelling.segments if labelling.phones or is_corrected else []
        reading = read_labels({segment.label for segment in segments}, self.model.alphabet)
        known = {*reading.phones, *(label for label, kind in reading.classes.items() if kind == "closure")}
        found = list(
            _stretches(segments, lambda s: s.label in known and not at_time(labelling.rejected, (s.start + s.end) / 2))
        )[: _MOST_STRETCHES - len(self.speech)]
        for (span, run), samples in zip(found, cut_out(file, [span for span, _ in found], channel), strict=True):
            if self.model.package.recogniser.takes_any_phone:
                has_closures = any(phone.label not in reading.phones for phone in run)
                run = whole_stops(run) if has_closures else [p._replace(label=reading.phones[p.label].ipa) for p in run]
            utterance = Labelled(samples, [phone.shifted(-span.start) for phone in run], "", speaker)
            self.speech += [utterance] * (utterance.duration > max(utterance.phones[-1].start, 0.2))

    def _add_stops(self, file: Path, labelling: Labelling, speaker: str, channel: int | None) -> None:
        """Beside corrected stops, the sure ones that were left alone count too: else it would see only its errors."""
        events = [event for event, rejected in labelling.stops or () if not rejected]
        is_checked = any(event.source == "corrected" for event in events)
        marked = sorted(
            (event.time, event.vot)
            for event in events
            if event.time is not None and event.vot is not None
            if event.vot_confidence is None or (is_checked and event.vot_confidence > _SURE_VOT)
        )[: _MOST_STOPS - len(self.vots)]
        spans = [Segment(max(round(time - _STOP_MARGIN, 3), 0), time + _STOP_MARGIN, "") for time, _ in marked]
        for (time, vot), span, samples in zip(marked, spans, cut_out(file, spans, channel), strict=True):
            if len(samples):
                self.vots.append(stops.MarkedVot(conditioned(samples), time - span.start, vot, speaker))

    def add(self, file: Path, speaker: str, reading: Reading) -> None:
        labellings = reading.labellings(speaker, self.model.language)
        for labelling, channel in zip(labellings, channels_of(file, labellings, self.model.channel), strict=True):
            self._add_phones(file, labelling, labelling.speaker or speaker, channel)
            self._add_stops(file, labelling, labelling.speaker or speaker, channel)


def _split(items: Sequence[T]) -> tuple[list[T], list[T]]:
    """To train on, and to hold back: whole speakers, if there are enough."""
    speakers = list(dict.fromkeys(item.speaker for item in items))
    by_speaker = len(speakers) >= _FEWEST_SPEAKERS_TO_HOLD_BACK
    places = [speakers.index(item.speaker) if by_speaker else place for place, item in enumerate(items)]
    is_held = [place % _HELD_BACK_EVERY == 1 for place in places]
    pairs = list(zip(items, is_held, strict=True))
    return [item for item, held in pairs if not held], [item for item, held in pairs if held]


def _has_improved(what: str, before: stops.Judged, after: stops.Judged) -> bool:
    improved = after.mean_error < before.mean_error
    print(
        f"{what}, {len(before.right)} held back: {100 * before.right.mean():.1f}% right before and "
        f"{100 * after.right.mean():.1f}% after; mean error {1000 * before.mean_error:.2f} and "
        f"{1000 * after.mean_error:.2f} ms. {'The new' if improved else 'The old'} weights are kept."
    )
    return improved


def _with_phones(package: Package[Recogniser], speech: Sequence[Labelled]) -> Package[Recogniser]:
    if len(speech) < _FEWEST_STRETCHES:
        print(f"Phones: unchanged, as {len(speech)} marked stretches are fewer than {_FEWEST_STRETCHES}.")
        return package
    inventory, (training, held_back) = phones.inventory_for(package, speech), _split(speech)
    adapted = phones.adapted_package(package, inventory, training)
    before, after = (phones.judge_boundaries(candidate, inventory, held_back) for candidate in (package, adapted))
    chosen = adapted if _has_improved("Phone starts", before, after) else package
    return phones.recalibrated_package(chosen, inventory, held_back)


def _with_stops(landmarks: LandmarkModel, vots: Sequence[stops.MarkedVot]) -> LandmarkModel:
    if len(vots) < _FEWEST_STOPS:
        print(f"VOTs: unchanged, as {len(vots)} marked stops are fewer than {_FEWEST_STOPS}.")
        return landmarks
    training, held_back = _split(vots)
    adapted = stops.adapted_landmarks(landmarks, training)
    before, after = (stops.judge_stops(candidate, held_back) for candidate in (landmarks, adapted))
    if _has_improved("VOTs", before, after):
        return stops.recalibrated_landmarks(adapted, after)
    return stops.recalibrated_landmarks(landmarks, before)


def adapt(batch: Batch, textgrids: Path | None, reading: Reading) -> int:
    """Writes the new model to `batch.out`, from the recordings that can be read. Returns the exit status."""
    model = batch.model
    if real_path(batch.out) == real_path(model.folder):
        raise PhonetkError(f"{batch.out}: this is the model to start from; name a new folder")
    marks, pairs = _Marks(model), pair_textgrids(batch.files, batch.paths, textgrids, batch.out)
    for file in batch.files:
        try:
            marks.add(file, batch.speaker_name(file), replace(reading, paired=pairs.get(file)))
        except INPUT_ERRORS as error:
            batch.failures.append(describe_for(file, error))
    for message in batch.failures:
        log.error("%s", message)
    if len(marks.speech) < _FEWEST_STRETCHES and len(marks.vots) < _FEWEST_STOPS:
        raise PhonetkError(
            f"too little is corrected or hand-marked: {len(marks.speech)} stretches of phones and {len(marks.vots)} "
            f"VOTs, where {_FEWEST_STRETCHES} or {_FEWEST_STOPS} are needed"
        )
    with OutputFolder(batch.out).writing("model", [MODEL, LANDMARKS, LEXICON]) as draft:
        save_record(draft / MODEL, _with_phones(model.package, marks.speech))
        save_record(draft / LANDMARKS, _with_stops(load_landmarks(model.folder), marks.vots))
        if (model.folder / LEXICON).exists():
            shutil.copyfile(model.folder / LEXICON, draft / LEXICON)
    return int(bool(batch.failures))
