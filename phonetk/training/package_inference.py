"""Running a packaged model, or the paper's filters, over a shard."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from phonetk.confidence.calibration import Calibration
from phonetk.errors import PhonetkError
from phonetk.events.filters import Filter, pick_peaks
from phonetk.events.peaks import Peaks
from phonetk.hmm.transcripts import Speller, word_segments
from phonetk.io.ctm import format_ctm, format_events
from phonetk.io.data_dir import Utterance
from phonetk.jobs.lines import Lines, no_lines
from phonetk.jobs.shards import Shard
from phonetk.model.analysis import Analysis, Stretch
from phonetk.model.package import Acoustics, load_package
from phonetk.recogniser.interface import PRODUCT_BACKEND, Recogniser
from phonetk.segments import FINE_RATE
from phonetk.settings import Transition
from phonetk.training.gmm_inference import transcript_of
from phonetk.workdir.lang import speller_for


def analyse(
    acoustics: Acoustics[Recogniser], utterance: Utterance, shard: Shard, backend: str = PRODUCT_BACKEND
) -> Analysis:
    """With the speaker's spectra from the shard, and the features of stage 1 if the recogniser needs them."""
    features = utterance.features() if acoustics.embedded and utterance.feats else None
    return Analysis(acoustics, utterance.samples(), shard.speakers[utterance.speaker], features, backend)


def _aligned_lines(
    analysis: Analysis, calibration: Calibration, utterance: Utterance, speller: Speller, lines: Lines
) -> None:
    graph, words = transcript_of(utterance, speller)
    try:
        alignment = analysis.aligned([Stretch(graph, 0, analysis.duration)])
    except PhonetkError as error:
        raise PhonetkError(f"{utterance.id}: {error}") from None
    tokens = analysis.tokens(alignment.states, calibration)
    lines["phones"] += format_ctm(utterance.id, tokens)
    if words:
        lines["words"] += format_ctm(utterance.id, word_segments(tokens, alignment.words, words))


def _burst_lines(analysis: Analysis, key: str, lines: Lines) -> None:
    # A line of score 0 keeps an utterance without peaks in the file.
    peaks = analysis.peaks if len(analysis.peaks) else Peaks(np.zeros(1), np.zeros(1))
    lines["peaks"] += format_events(key, peaks.times, peaks.scores)
    stops = [stop for stop in analysis.stops_at(analysis.bursts) if stop.vot is not None]
    times, vots = np.array([stop.burst.time for stop in stops]), np.array([stop.vot for stop in stops])
    lines["vot"] += format_events(key, times, vots.round(4))


def run_package(
    folder: Path,
    lexicon: Path | str | None,
    backend: str,
    wanted: Collection[str],
    transitions: dict[str, Transition],
    shard: Shard,
) -> Lines:
    """`wanted` has any of hypothesis, phones and peaks. Words come with phones, and VOTs with peaks.

    Each transition's lines come under its own key.
    """
    package = load_package(folder)
    speller, members = speller_for(lexicon, package.labels, package.phones), package.phones.members
    lines = no_lines()
    for utterance in shard.utterances:
        analysis = analyse(package, utterance, shard, backend)
        for name, transition in transitions.items():
            peaks = analysis.transitions(members(transition.left), members(transition.right))
            lines[name] += format_events(utterance.id, peaks.times, peaks.scores)
        if "hypothesis" in wanted:
            lines["hypothesis"] += format_ctm(
                utterance.id, analysis.tokens(analysis.best_states(), package.calibration)
            )
        if "phones" in wanted:
            _aligned_lines(analysis, package.calibration, utterance, speller, lines)
        if "peaks" in wanted and package.detector:
            _burst_lines(analysis, utterance.id, lines)
    return lines


def run_filters(filters: dict[str, Filter], shard: Shard) -> Lines:
    """Each filter's peaks, under its name."""
    lines = no_lines()
    for utterance in shard.utterances:
        stream = utterance.stream()
        for name, detector in filters.items():
            output = detector(stream)
            peaks = pick_peaks(output)
            lines[name] += format_events(utterance.id, peaks / FINE_RATE, output[peaks])
    return lines
