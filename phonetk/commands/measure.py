"""The measure command: a row for each token of each recording's TextGrid, and a page for a first look."""

import csv
import logging
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from phonetk.commands.batch import Batch, Item, ModelOptions, Result
from phonetk.commands.catalogue import Catalogue, Output
from phonetk.commands.output_folder import OutputFolder
from phonetk.commands.textgrids import Paired, pair_textgrids
from phonetk.errors import INPUT_ERRORS, PhonetkError
from phonetk.io.extras import require_extra
from phonetk.jobs.pool import Jobs
from phonetk.measures.praat import FORMANT_STEP, VoiceSettings, has_praat
from phonetk.model import Measures, Model, Selection
from phonetk.model.corrections import Labelling
from phonetk.model.excerpts import cut_out
from phonetk.model.measuring import pitch_samples
from phonetk.segments import Segment

MEASURES, REPORT = "measures.tsv", "report.html"
_SAMPLED_FILES = 40  # of each speaker's, unless their tiers name speakers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """How one recording's TextGrid is read. `tiers` are the user's choice of phones."""

    paired: Paired | None
    tiers: Sequence[str]
    vot_tier: str

    def labellings(self, speaker: str, language: str | None) -> list[Labelling]:
        """An error if there is nothing to measure."""
        if self.paired is None:
            raise PhonetkError("no TextGrid: run annotate or align first, and name its output with --textgrids")
        if labellings := self.paired.read(speaker, language).labellings(self.tiers, self.vot_tier):
            return labellings
        raise PhonetkError(f"{self.paired.textgrid}: no tier of phones or VOTs; name one with --tier or --vot-tier")


def _pitches(options: ModelOptions, job: tuple[Path, str, Reading]) -> dict[str, list[float]]:
    file, speaker, reading = job
    try:
        return pitch_samples(
            file, reading.labellings(speaker, options.language), speaker, options.channel, options.alphabet
        )
    except INPUT_ERRORS:
        return {}  # named when its own turn comes


def _voice_settings(batch: Batch, readings: Mapping[Path, Reading], jobs: Jobs) -> dict[str, VoiceSettings]:
    """A speaker is known by name, across all the recordings."""
    by_speaker = defaultdict(list)
    for file, reading in readings.items():
        by_speaker[batch.speaker_name(file)].append((file, batch.speaker_name(file), reading))
    sampled = [job for all_jobs in by_speaker.values() for job in all_jobs[:: len(all_jobs) // _SAMPLED_FILES + 1]]
    pitches: dict[str, list[float]] = defaultdict(list)
    for found in jobs.map(partial(_pitches, batch.options), sampled, "voices"):
        for speaker, values in found.items():
            pitches[speaker] += values
    return {speaker: VoiceSettings.for_pitches(np.array(values)) for speaker, values in pitches.items()}


def _measure_one(
    reading: Reading, selection: Selection, voices: Mapping[str, VoiceSettings], model: Model, item: Item
) -> Result:
    labellings = reading.labellings(item.speaker.name, model.language)
    rows = model.measure(item.audio, labellings, selection, item.speaker, voices)
    return Result({MEASURES: [row._replace(file=item.entry.shown) for row in rows]})


def _methods(batch: Batch, options: Sequence[str]) -> str:
    package = batch.model.package
    rests_on = "Whisper's pretrained encoder" if package.recogniser_kind == "any-language" else "a corpus's own phones"
    text = (
        f"Tokens were measured with phonetk {version('phonetk')} (`phonetk measure {shlex.join(options)}`) and the "
        f"model '{batch.options.folder.name}', which rests on {rests_on}. Rows whose source is 'model' are "
        "model-labelled. VOT is signed, and is negative if voicing starts in the closure or lasts through it. Spectral "
        "moments are of the multitaper power spectrum of the middle 25 ms, from 500 Hz to 11 kHz or the "
        "recording's limit."
    )
    if has_praat():
        import parselmouth

        text += (
            f" Pitch (autocorrelation; the median over the middle half) and formants (Burg; five formants, a 25 ms "
            f"window and a {1000 * FORMANT_STEP:.0f} ms step) were found by Praat {parselmouth.PRAAT_VERSION} through "
            f"parselmouth {parselmouth.VERSION}, with the range and ceiling for each speaker that the table gives."
        )
    return text


def _write_report(batch: Batch, options: Sequence[str]) -> None:
    from phonetk.report.study import write_study_report

    folder = OutputFolder(batch.out)
    tables = [path for path in folder.files_of(MEASURES) if folder.is_unedited(MEASURES, path)]
    paths = {entry.shown: Path(entry.path) for entry in Catalogue(folder).entries()}

    def sound(file: str, start: float, end: float) -> np.ndarray | None:
        try:
            return next(cut_out(paths[file], [Segment(start, end, "")], batch.options.channel))
        except (KeyError, *INPUT_ERRORS):
            return None  # a recording of an earlier run may be gone

    def rows() -> Iterator[dict[str, str]]:
        with tables[-1].open(encoding="utf-8", errors="replace", newline="") as file:
            yield from csv.DictReader(file, delimiter="\t")

    if tables:
        with folder.writing(REPORT) as draft:
            write_study_report(draft / REPORT, rows(), sound, _methods(batch, options))


def measure(
    batch: Batch, selection: Selection, textgrids: Path | None, reading: Reading, options: Sequence[str]
) -> int:
    """`options` are those to cite in the report. Returns the exit status."""
    try:
        require_extra("praat", "parselmouth")
    except PhonetkError as error:
        log.warning("Pitch and formants are left empty: %s", error)
    pairs = pair_textgrids(batch.files, batch.paths, textgrids, batch.out)
    readings = {file: replace(reading, paired=pairs.get(file)) for file in batch.files}
    batch.recognises = any(paired.original is None for paired in pairs.values())
    with batch.workers() as jobs:
        voices = _voice_settings(batch, readings, jobs)
    status = batch.run_each(
        lambda file: partial(_measure_one, readings[file], selection, voices),
        "measures",
        [Output(MEASURES, Measures._fields)],
    )
    _write_report(batch, options)
    return status
