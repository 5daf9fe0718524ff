"""Running a packaged model, or the paper's filters, over a shard."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from phonetk.confidence.calibration import Calibration
from phonetk.errors import PhonetkError
from phonetk.events.filters import Filter, pick_peaks
from phonetk.events.peaks import Peaks
from phonetk.hmm.search import states_of
from phonetk.hmm.transcripts import Speller, token_words, word_segments
from phonetk.io.ctm import format_ctm, format_events
from phonetk.io.data_dir import Utterance
from phonetk.io.model_files import MODEL
from phonetk.jobs.lines import Lines, no_lines
from phonetk.jobs.shards import Shard
from phonetk.model.analysis import Analysis
from phonetk.model.inventory import Inventory
from phonetk.model.landmarks import load_landmarks
from phonetk.model.package import Acoustics, load_package
from phonetk.recogniser.interface import PRODUCT_BACKEND, Recogniser
from phonetk.segments import FINE_RATE
from phonetk.settings import Transition
from phonetk.training.gmm_inference import transcript_of
from phonetk.workdir.lang import speller_for


def analyse(
    acoustics: Acoustics[Recogniser],
    utterance: Utterance,
    shard: Shard,
    backend: str = PRODUCT_BACKEND,
    folder: Path | None = None,
) -> Analysis:
    """With the speaker's spectra from the shard, and the features of stage 1 if the recogniser needs them."""
    features = utterance.features() if acoustics.embedded and utterance.feats else None
    return Analysis(
        acoustics,
        Inventory.of(acoustics),
        utterance.samples(),
        shard.speakers[utterance.speaker],
        features,
        backend,
        landmarks=load_landmarks(folder),
    )


def _aligned_lines(
    analysis: Analysis, calibration: Calibration, utterance: Utterance, speller: Speller, lines: Lines
) -> None:
    graph, words = transcript_of(utterance, speller)
    try:
        nodes = analysis.aligned(graph)
    except PhonetkError as error:
        raise PhonetkError(f"{utterance.id}: {error}") from None
    tokens = analysis.tokens(states_of(graph, nodes), calibration)
    lines["phones"] += format_ctm(utterance.id, tokens)
    if words:
        lines["words"] += format_ctm(utterance.id, word_segments(tokens, token_words(graph, nodes), words))


def _peak_lines(key: str, peaks: Peaks) -> str:
    # A line of score 0 keeps an utterance without peaks in the file.
    return format_events(key, peaks.times, peaks.scores) if len(peaks) else format_events(key, np.zeros(1), np.zeros(1))


def _burst_lines(analysis: Analysis, key: str, lines: Lines) -> None:
    found = analysis.stops()
    peaks = analysis.stop_peaks[np.arange(len(analysis.stop_peaks))]
    peaks.times[peaks.scores >= analysis.stop_threshold] = [stop.burst.time for stop, _ in found]
    lines["peaks"] += _peak_lines(key, peaks)
    stops = [stop for stop, _ in found if stop.vot is not None]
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
    """`wanted` has any of hypothesis, phones, peaks and detector. Words come with phones, and VOTs with peaks.

    The detector's are the model's own peaks, without the landmark network. Each transition's lines come under its own
    key.
    """
    package = load_package(folder / MODEL)
    speller, members = speller_for(lexicon, package.labels, package.phones), package.phones.members
    lines = no_lines()
    for utterance in shard.utterances:
        analysis = analyse(package, utterance, shard, backend, folder)
        for name, transition in transitions.items():
            peaks = analysis.transitions(members(transition.left), members(transition.right))
            lines[name] += format_events(utterance.id, peaks.times, peaks.scores)
        if "hypothesis" in wanted:
            lines["hypothesis"] += format_ctm(
                utterance.id, analysis.tokens(analysis.best_states(), package.calibration)
            )
        if "phones" in wanted:
            _aligned_lines(analysis, package.calibration, utterance, speller, lines)
        if "detector" in wanted and package.detector:
            lines["detector"] += _peak_lines(utterance.id, analysis.peaks)
        if "peaks" in wanted:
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
