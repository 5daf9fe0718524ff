"""Stage 6: fit the confidence on jackknifed decodes, and pack the model into exp/final."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from phonetk.confidence.calibration import Calibration
from phonetk.events.bursts import BurstDetector
from phonetk.events.locator import Locator
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.hmm.paths import token_bounds, token_phones
from phonetk.io.model_files import LEXICON, MODEL
from phonetk.io.records import load_record, save_record
from phonetk.jobs.checkpoints import checkpoint
from phonetk.jobs.shards import subset
from phonetk.model.package import Acoustics, Language, Package
from phonetk.recogniser.hybrid import HybridRecogniser
from phonetk.scoring.time_alignment import correct_tokens
from phonetk.text.lexicon import CMUDICT, load_lexicon, without_stress, write_lexicon
from phonetk.training.package_inference import analyse
from phonetk.training.sampling import (
    FoldedShard,
    sample_ids,
    training_folds,
    utterances_of,
    with_folds,
)
from phonetk.training.speaker_spectra import shards_with_spectra
from phonetk.workdir import layout
from phonetk.workdir.lang import Lang
from phonetk.workdir.running import Stage

log = logging.getLogger(__name__)


def _without(acoustics: Acoustics[HybridRecogniser], fold: int) -> Acoustics[HybridRecogniser]:
    """The parts that never saw one fold of the training data; the locator saw them all."""
    detector = acoustics.detector and acoustics.detector.without(fold)
    return replace(acoustics, recogniser=acoustics.recogniser.without(fold), detector=detector)


@dataclass(frozen=True)
class _Judged:
    evidence: np.ndarray
    correct: np.ndarray
    speech: np.ndarray


def _judge(acoustics: Acoustics[HybridRecogniser], scratch: Path, job: FoldedShard) -> _Judged:
    shard, folds = job

    def judge() -> _Judged:
        phones, evidence, correct, speech = acoustics.phones, [], [], []
        blind = {fold: _without(acoustics, fold) for fold in set(folds.values())}
        for utterance in shard.utterances:
            analysis = analyse(blind[folds[utterance.id]], utterance, shard)
            states = analysis.best_states()
            tokens, token_rows = analysis.timed_evidence(token_phones(states), token_bounds(states))
            heard = phones.for_scoring(tokens)
            evidence.append(token_rows)
            correct += correct_tokens(phones.for_scoring(phones.for_training(utterance.phones())), heard)
            speech += [token.label not in phones.members("silence") for token in heard]
        return _Judged(np.concatenate(evidence), np.array(correct), np.array(speech))

    return checkpoint(scratch / str(shard.number), _Judged, judge)


def run(stage: Stage) -> None:
    """Writes exp/final."""
    root, settings, out = stage.work.root, stage.work.settings, stage.out / layout.FINAL
    lang = Lang.of(root)
    projection = load_record(root / layout.MONO_MODEL, GmmHmm).projection
    acoustics = Acoustics(
        phones=lang.phones,
        features=settings.features,
        cepstra=projection.cepstra,
        embedded=projection.columns > projection.cepstra,
        recogniser=load_record(root / layout.RECOGNISER_MODEL, HybridRecogniser),
        locator=load_record(root / layout.LOCATOR, Locator),
        detector=load_record(root / layout.BURST_DETECTOR, BurstDetector)
        if (root / layout.BURST_DETECTOR).exists()
        else None,
    )
    utterances = lang.labelled("train")
    shards = subset(shards_with_spectra(utterances, stage.jobs), lang.is_scored)
    chosen = sample_ids(utterances_of(shards), settings.confidence.max_minutes)
    folds = training_folds(lang, utterances, settings.recogniser.folds)
    sample = with_folds(subset(shards, lambda utterance: utterance.id in chosen), folds)
    parts = list(stage.jobs.map(partial(_judge, acoustics, stage.scratch), sample, "jackknifed decoding"))
    evidence, correct, speech = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("evidence", "correct", "speech")
    )
    calibration = Calibration.fit(evidence, correct, speech, settings.confidence.elite_precision)
    log.info(
        "%d tokens, %.1f%% correct; elite from %.3f",
        len(correct),
        100 * correct.mean(),
        calibration.elite_threshold,
    )
    language = Language(settings.corpus.language, settings.corpus.lexicon == CMUDICT, settings.corpus.g2p_voice)
    save_record(
        out / MODEL, Package(**vars(acoustics), recogniser_kind="hybrid", language=language, calibration=calibration)
    )
    prepared = stage.work.stamp(0)
    assert prepared and prepared.corpus
    given = settings.corpus.lexicon or str(root / prepared.corpus / LEXICON)
    lexicon = dict(load_lexicon(lang.lexicon)) if lang.lexicon else {}
    if given != CMUDICT and Path(given).is_file():
        lexicon = lexicon | without_stress(load_lexicon(given, settings.corpus.language))
    if lexicon:
        write_lexicon(out / LEXICON, lexicon)
