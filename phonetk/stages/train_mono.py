"""Stage 2: monophone HMMs, their bigram and its weight, and reference times for a corpus without any."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.features.front_end import load_front_end
from phonetk.features.transforms import Projection
from phonetk.hmm.flat_start import flat_alignment
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.hmm.graphs import estimate_bigram
from phonetk.hmm.paths import bounds_from_times, even_states, token_bounds, token_phones
from phonetk.hmm.scorers import SelectiveScorer
from phonetk.hmm.search import states_of
from phonetk.io.data_dir import Utterance
from phonetk.io.files import write_pairs
from phonetk.io.model_files import LEXICON
from phonetk.io.records import save_record
from phonetk.io.tables import write_ark
from phonetk.jobs.lines import write_outputs
from phonetk.jobs.pool import Jobs
from phonetk.jobs.shards import Shard, subset
from phonetk.phonetics.alphabets import PAUSE
from phonetk.settings import HmmSettings, Schedule
from phonetk.training.from_scratch import train_afresh
from phonetk.training.gmm_inference import reference_labels, transcript_of
from phonetk.training.gmm_passes import (
    Trainer,
    align_with,
    bigram_counts,
    feature_stats,
    projected,
)
from phonetk.training.sampling import assign_folds, sample_ids, speaker_shards, utterances_of
from phonetk.training.tuning import at_point, grid_errors, search_grid, tuned
from phonetk.workdir import layout
from phonetk.workdir.lang import Lang
from phonetk.workdir.running import Stage

_TUNING_FOLDS = 4
_WITHIN_BOUNDARIES = Schedule(passes=1, realign_at=[1], grow_from=1, grow_until=1, free_until=0, slack_frames=0)


def _first_states(lang: Lang, from_labels: bool, shard: Shard) -> list[np.ndarray]:
    speller = lang.speller
    silences = [number for number, label in enumerate(lang.labels) if label in lang.phones.members("silence")]
    alignments = []
    for utterance in shard.utterances:
        loudness = utterance.features()[:, 0]
        if from_labels and utterance.labels:
            tokens = lang.phones.for_training(utterance.phones())
            phones = speller.numbered([token.label for token in tokens])
            alignments.append(even_states(phones, bounds_from_times(tokens, len(loudness))))
        elif utterance.alignment:
            alignments.append(utterance.states())
        else:
            phones = (speller.of_phones if utterance.labels else speller).plain((utterance.text or "").split())
            alignments.append(flat_alignment(phones, loudness, silences))
    return alignments


def _starters_states(lang: Lang, shard: Shard) -> list[np.ndarray]:
    """Own phone times where there are any, and the starter's alignment elsewhere."""
    from phonetk.model.analysis import Analysis
    from phonetk.model.api import STARTER, Model
    from phonetk.model.inventory import Inventory

    starter, reading = Model.load(STARTER).package, lang.phones.read(lang.labels)
    heard_as = [reading.phones[label].ipa if label in reading.phones else PAUSE for label in lang.labels]
    inventory = Inventory(lang.labels, heard_as, lang.phones)

    def states(utterance: Utterance) -> np.ndarray:
        graph, _ = transcript_of(utterance, lang.speller)
        try:
            path = states_of(graph, Analysis(starter, inventory, utterance.samples()).aligned(graph))
        except PhonetkError as error:
            raise PhonetkError(f"{utterance.id}: {error}") from None
        return even_states(token_phones(path), token_bounds(path))

    return [
        _first_states(lang, True, replace(shard, utterances=[u]))[0] if u.labels else states(u)
        for u in shard.utterances
    ]


def _with_bigram(model: GmmHmm, shards: Sequence[Shard], jobs: Jobs) -> GmmHmm:
    counts = jobs.sum(partial(bigram_counts, len(model.search.labels)), shards, "bigram")
    return replace(model, search=replace(model.search, bigram=estimate_bigram(counts)))


def _held_out_errors(model: GmmHmm, settings: HmmSettings, backend: str, shard: Shard) -> np.ndarray:
    states = np.arange(model.mixtures.state_count)
    tables = [SelectiveScorer(model.mixtures, x, 1).scores(0, len(x), states) for x in projected(model, shard)]
    return grid_errors(model.search, tables, shard.utterances, model.phones, settings.search, backend)


def _tune(model: GmmHmm, shards: list[Shard], stage: Stage) -> GmmHmm:
    settings, jobs = stage.work.settings.hmm, stage.jobs
    grid = search_grid(settings.search)
    if len(grid) == 1:
        return replace(model, search=at_point(model.search, settings.search, *grid[0]))
    utterances = utterances_of(shards)
    folds = assign_folds(utterances, _TUNING_FOLDS)
    kept = sample_ids([u for u in utterances if folds[u.id]], settings.tuning_minutes)
    held_out = sample_ids([u for u in utterances if not folds[u.id]], settings.tuning_minutes / 2)
    inner_shards = subset(shards, lambda utterance: utterance.id in kept)
    inner, _ = train_afresh(model, inner_shards, settings, stage.backend, stage.scratch / "tuning", jobs)
    errors = partial(_held_out_errors, _with_bigram(inner, inner_shards, jobs), settings, stage.backend)
    counts = jobs.sum(errors, subset(shards, lambda utterance: utterance.id in held_out), "bigram weight")
    return replace(model, search=tuned(model.search, counts, settings.search, stage.out / layout.MONO / layout.TUNING))


def run(stage: Stage) -> None:
    """Writes exp/mono."""
    settings, jobs, out = stage.work.settings.hmm, stage.jobs, stage.out
    lang = Lang.of(stage.work.root)
    utterances = lang.with_own_times("train")
    from_starter = settings.start == "starter" and not lang.has_times
    from_labels = from_starter or (settings.start != "flat" and any(utterance.labels for utterance in utterances))
    shards = subset(speaker_shards(utterances, feature_stats, jobs), lang.is_scored)
    first_states = partial(_starters_states, lang) if from_starter else partial(_first_states, lang, from_labels)
    shards = align_with(first_states, shards, stage.scratch / "first", jobs)
    columns = utterances[0].features().shape[1]
    projection = Projection(columns, min(columns, load_front_end(stage.work.settings.features).cepstra))
    model = GmmHmm.flat(lang.phones, lang.labels, projection, settings.search.beam)
    if not (from_starter or (from_labels and lang.has_times)):
        trainer = Trainer(stage.backend, settings.mixtures, settings.flat_start, lang)
        model, shards = trainer.train(model, shards, stage.scratch / "flat start", jobs)
        if from_labels:  # those that have their own times go back to them
            shards = align_with(partial(_first_states, lang, True), shards, stage.scratch / "second", jobs)
    if from_labels or columns > projection.cepstra:
        model, _ = train_afresh(model, shards, settings, stage.backend, stage.scratch / "mono", jobs)
        # Training lets boundaries drift, which suits the mixtures; later stages should learn the labelled ones.
        trainer = Trainer(stage.backend, settings.mixtures, _WITHIN_BOUNDARIES)
        _, shards = trainer.train(model, shards, stage.scratch / "alignment", jobs)
    model = _tune(_with_bigram(model, shards, jobs), shards, stage)
    save_record(out / layout.MONO_MODEL, model)
    offsets = write_ark(
        out / layout.ALIGNMENT_ARK, ((u.id, u.states().astype(np.float32)) for u in utterances_of(shards))
    )
    write_pairs(
        out / layout.ALIGNMENT_SCP,
        {key: f"{lang.root / layout.ALIGNMENT_ARK}:{offset}" for key, offset in offsets.items()},
    )
    if lang.lexicon:
        shutil.copyfile(lang.lexicon, out / layout.MONO / LEXICON)
    for name in () if lang.has_times else lang.sets:
        align = partial(reference_labels, model, lang.lexicon, stage.backend)
        files = {
            "phones": out / layout.aligned_reference(name),
            "words": out / layout.aligned_reference(name, ".words"),
        }
        write_outputs(
            files, jobs.map(align, speaker_shards(lang.with_own_times(name), feature_stats, jobs), f"aligning {name}")
        )
