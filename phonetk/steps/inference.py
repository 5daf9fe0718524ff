"""Running any trained model on a data directory: stage 7's jobs, and the decode, force-align and detect commands."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np

from phonetk.commands.output_folder import OutputFolder
from phonetk.errors import PhonetkError
from phonetk.events.filters import Filter, pick_peaks
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.hmm.transcripts import word_segments
from phonetk.io.ctm import format_ctm, format_events
from phonetk.io.data_dir import Utterance, read_data_dir
from phonetk.io.records import load_record, record_kind
from phonetk.model.analysis import Stretch
from phonetk.model.package import LEXICON, MODEL, Package
from phonetk.recogniser.hybrid import PRODUCT_BACKEND
from phonetk.segments import FINE_RATE
from phonetk.settings import Transition
from phonetk.steps.gmm_inference import align_gmm, decode_gmm, transcript_of
from phonetk.steps.gmm_training import feature_stats
from phonetk.steps.jobs import Jobs, Shard
from phonetk.steps.lang import speller_for
from phonetk.steps.outputs import Lines, no_lines, write_outputs
from phonetk.steps.package import analyse
from phonetk.steps.sampling import shards_with_spectra, speaker_shards
from phonetk.text.lexicon import CMUDICT

FILES = {
    "hypothesis": "hyp.ctm",
    "phones": "ali.ctm",
    "words": "words.ctm",
    "peaks": "bursts.events",
    "vot": "bursts.vot",
}


def run_package(
    folder: Path,
    lexicon: Path | str | None,
    backend: str,
    wanted: Collection[str],
    transitions: dict[str, Transition],
    shard: Shard,
) -> Lines:
    """`wanted` holds keys of FILES. Each transition's lines come under its own key."""
    package = load_record(folder / MODEL, Package)
    speller = speller_for(lexicon, package.labels, package.phones)
    lines = no_lines()
    for utterance in shard.utterances:
        analysis = analyse(package, utterance, shard, backend)
        for name, transition in transitions.items():
            peaks = analysis.transitions(
                package.phones.members(transition.left), package.phones.members(transition.right)
            )
            lines[name] += format_events(utterance.id, *peaks.T)
        if "hypothesis" in wanted:
            lines["hypothesis"] += format_ctm(utterance.id, analysis.tokens(analysis.best_states()))
        if "phones" in wanted:
            graph, words = transcript_of(utterance, speller)
            try:
                states, owners = analysis.aligned_states([Stretch(graph, 0, analysis.duration)])
            except PhonetkError as error:
                raise PhonetkError(f"{utterance.id}: {error}") from None
            tokens = analysis.tokens(states)
            lines["phones"] += format_ctm(utterance.id, tokens)
            if words:
                lines["words"] += format_ctm(utterance.id, word_segments(tokens, owners[:, 1], words))
        if "peaks" in wanted and package.detector:
            # A line of score 0 keeps an utterance without peaks in the file.
            lines["peaks"] += format_events(
                utterance.id, *(analysis.peaks if len(analysis.peaks) else np.zeros((1, 2))).T
            )
            vots = analysis.voice_onset_times(analysis.bursts[:, 0])
            lines["vot"] += format_events(
                utterance.id, analysis.bursts[~np.isnan(vots), 0], vots[~np.isnan(vots)].round(4)
            )
    return lines


def run_filters(filters: dict[str, Filter], shard: Shard) -> Lines:
    lines = no_lines()
    for utterance in shard.utterances:
        stream = utterance.stream()
        for name, detector in filters.items():
            output = detector(stream)
            peaks = pick_peaks(output)
            lines[name] += format_events(utterance.id, peaks / FINE_RATE, output[peaks])
    return lines


def _lexicon_for(utterances: list[Utterance], model: Package | GmmHmm, exp: Path) -> Path | str | None:
    """None if the text is phones, or if the model has no lexicon to offer."""
    tokens = {token for utterance in utterances for token in (utterance.text or "").split()}
    labels = model.labels if isinstance(model, Package) else model.search.labels
    if tokens <= {*labels, *model.phones.training_map}:
        return None
    if (exp / LEXICON).exists():
        return exp / LEXICON
    return CMUDICT if isinstance(model, Package) and model.language.uses_cmudict else None


def run_model(
    exp: Path, data: Path, out: Path, wanted: Collection[str], backend: str | None, count: int | None
) -> None:
    """Without a backend named, the papers' models run on pomegranate and a packaged one on native."""
    kind, utterances = record_kind(exp / MODEL), read_data_dir(data)
    if not utterances:
        raise PhonetkError(f"{data}: no utterances")
    model = load_record(exp / MODEL, Package) if kind == Package.__name__ else load_record(exp / MODEL, GmmHmm)
    lexicon = _lexicon_for(utterances, model, exp) if "phones" in wanted else None
    with Jobs(count) as jobs, OutputFolder(out).writing(" ".join(wanted)) as draft:
        if isinstance(model, Package):
            shards = shards_with_spectra(utterances, jobs)
            job = partial(run_package, exp, lexicon, backend or PRODUCT_BACKEND, wanted, {})
        elif "peaks" in wanted:
            raise PhonetkError(f"{exp}: only a packaged model, such as exp/final, detects bursts")
        else:
            backend, shards = backend or "pomegranate", speaker_shards(utterances, feature_stats, jobs)
            aligning = "phones" in wanted
            job = (
                partial(align_gmm, model, lexicon, backend) if aligning else partial(decode_gmm, model, backend, False)
            )
        write_outputs({key: draft / FILES[key] for key in wanted}, jobs.map(job, shards, str(exp)))
