"""Decoding and aligning a shard with a GmmHmm."""

from pathlib import Path

from phonetk.errors import PhonetkError
from phonetk.hmm.backends import load_backend
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.hmm.graphs import PhoneGraph
from phonetk.hmm.paths import path_segments, token_bounds
from phonetk.hmm.search import frames_on_path, same_label_states, states_of, token_means
from phonetk.hmm.transcripts import Speller, token_words, word_segments
from phonetk.io.ctm import format_ctm, parse_ctm
from phonetk.io.data_dir import Utterance
from phonetk.jobs.lines import Lines, no_lines
from phonetk.jobs.shards import Shard
from phonetk.phonetics.phone_set import demotion_mark
from phonetk.segments import Segment
from phonetk.training.gmm_passes import projected
from phonetk.workdir.lang import speller_for


def marked_labels(model: GmmHmm) -> list[str]:
    """Each unit's label, with the demotion mark if it is demoted."""
    mark = demotion_mark(model.search.labels)
    return [label + mark * demoted for label, demoted in zip(model.search.labels, model.demoted, strict=True)]


def decode_gmm(model: GmmHmm, backend: str, with_posteriors: bool, shard: Shard) -> Lines:
    """With posteriors, each token's confidence is the mean posterior of its phone."""
    search, labels = model.search, marked_labels(model)
    scorers = [model.decoding_scorer(features) for features in projected(model, shard)]
    posteriors = search.posteriors(scorers, load_backend(backend)) if with_posteriors else None
    alike = same_label_states([model.phones.scoring_label(label) for label in search.labels])
    lines = no_lines()
    for utterance, states in zip(shard.utterances, search.decode(scorers, load_backend(backend)), strict=True):
        tokens = path_segments(states, labels, utterance.duration)
        if posteriors and (by_unit := next(posteriors) @ alike).size and tokens:
            confidences = token_means(frames_on_path(by_unit, states), token_bounds(states)).round(4).tolist()
            tokens = [token._replace(confidence=c) for token, c in zip(tokens, confidences, strict=True)]
        lines["hypothesis"] += format_ctm(utterance.id, tokens or [Segment(0, utterance.duration, model.phones.pause)])
    return lines


def transcript_of(utterance: Utterance, speller: Speller) -> tuple[PhoneGraph, list[str]]:
    """The graph to align, and its words if it has any. Reference phones, if known, come before the text."""
    try:
        if utterance.labels:
            tokens = [phone.label for phone in utterance.phones()]
            return speller.of_phones.graph(tokens), []
        tokens = (utterance.text or "").split()
        tokens = tokens if speller.lexicon is None else [word.lower() for word in tokens]
        return speller.graph(tokens), [] if speller.lexicon is None else tokens
    except PhonetkError as error:
        raise PhonetkError(f"{utterance.id}: {error}") from None


def align_gmm(model: GmmHmm, lexicon: Path | str | None, backend: str, shard: Shard) -> Lines:
    """The CTM lines of the aligned phones, and of the words if there are any."""
    speller = speller_for(lexicon, model.search.labels, model.phones)
    transcripts = [transcript_of(utterance, speller) for utterance in shard.utterances]
    scorers = [model.scorer(features) for features in projected(model, shard)]
    paths = model.search.align([graph for graph, _ in transcripts], scorers, load_backend(backend))
    lines = no_lines()
    for utterance, (graph, words), nodes in zip(shard.utterances, transcripts, paths, strict=True):
        if nodes is None:
            raise PhonetkError(f"{utterance.id}: the transcript has too many phones for {utterance.duration:.2f} s")
        phones = path_segments(states_of(graph, nodes), model.search.labels, utterance.duration)
        lines["phones"] += format_ctm(utterance.id, phones)
        if words:
            lines["words"] += format_ctm(utterance.id, word_segments(phones, token_words(graph, nodes), words))
    return lines


def reference_labels(model: GmmHmm, lexicon: Path | None, backend: str, shard: Shard) -> Lines:
    """Each utterance's own phone times, or else the model's alignment, in the corpus's labels."""
    lines = align_gmm(model, lexicon, backend, shard.only(lambda utterance: not utterance.labels))
    aligned = parse_ctm(lines["phones"], "alignment")
    lines["phones"] = ""
    for utterance in shard.utterances:
        phones = [t._replace(label=model.phones.corpus_label(t.label)) for t in aligned.get(utterance.id, ())]
        lines["phones"] += utterance.labels.text() if utterance.labels else format_ctm(utterance.id, phones)
    return lines
