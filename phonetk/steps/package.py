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
from phonetk.io.data_dir import Utterance
from phonetk.io.records import load_record, save_record
from phonetk.model.analysis import Analysis
from phonetk.model.package import LEXICON, MODEL, Language, Package
from phonetk.recogniser.hybrid import PRODUCT_BACKEND, Recogniser
from phonetk.scoring.time_alignment import correct_tokens
from phonetk.steps.jobs import Shard, subset
from phonetk.steps.lang import Lang
from phonetk.steps.sampling import sample_ids, shards_with_spectra, utterances_of
from phonetk.steps.stage import Stage, checkpoint
from phonetk.steps.train_detectors import DETECTOR, LOCATOR
from phonetk.steps.train_recogniser import FoldedShard, training_folds, with_folds
from phonetk.text.lexicon import CMUDICT, load_lexicon, write_lexicon

log = logging.getLogger(__name__)


def analyse(package: Package, utterance: Utterance, shard: Shard, backend: str = PRODUCT_BACKEND) -> Analysis:
    features = utterance.features() if package.embedded and utterance.feats else None
    return Analysis(package, utterance.samples(), shard.speakers[utterance.speaker], features, backend)


@dataclass(frozen=True)
class _Judged:
    evidence: np.ndarray
    correct: np.ndarray
    speech: np.ndarray


def _judge(package: Package, scratch: Path, job: FoldedShard) -> _Judged:
    shard, folds = job

    def judge() -> _Judged:
        phones, evidence, correct, speech = package.phones, [], [], []
        blind = {fold: package.without(fold) for fold in set(folds.values())}
        for utterance in shard.utterances:
            analysis = analyse(blind[folds[utterance.id]], utterance, shard)
            tokens, own = analysis.timed_evidence(analysis.best_states())
            heard = phones.for_scoring(tokens)
            evidence.append(own)
            correct += correct_tokens(phones.for_scoring(phones.for_training(utterance.phones())), heard)
            speech += [token.label not in phones.members("silence") for token in heard]
        return _Judged(np.concatenate(evidence), np.array(correct), np.array(speech))

    return checkpoint(scratch / str(shard.number), _Judged, judge)


def package_model(stage: Stage) -> None:
    root, settings, out = stage.work.root, stage.work.settings, stage.out / "exp/final"
    lang = Lang.of(root)
    projection = load_record(root / "exp/mono" / MODEL, GmmHmm).projection
    package = Package(
        lang.phones,
        settings.features,
        projection.cepstra,
        projection.columns > projection.cepstra,
        Language(settings.corpus.language, settings.corpus.lexicon == CMUDICT, settings.corpus.g2p_voice),
        load_record(root / "exp/recogniser" / MODEL, Recogniser),
        load_record(root / LOCATOR, Locator),
        load_record(root / DETECTOR, BurstDetector) if (root / DETECTOR).exists() else None,
        None,
    )
    utterances = lang.labelled("train")
    shards = subset(shards_with_spectra(utterances, stage.jobs), lang.is_scored)
    chosen = sample_ids(utterances_of(shards), settings.confidence.max_minutes)
    folds = training_folds(lang, utterances, settings.recogniser.folds)
    sample = with_folds(subset(shards, lambda utterance: utterance.id in chosen), folds)
    parts = list(stage.jobs.map(partial(_judge, package, stage.scratch), sample, "jackknifed decoding"))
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
    save_record(out / MODEL, replace(package, calibration=calibration))
    prepared = stage.work.stamp(0)
    assert prepared and prepared.corpus
    given = settings.corpus.lexicon or str(root / prepared.corpus / LEXICON)
    lexicon = load_lexicon(lang.lexicon) if lang.lexicon else {}
    if given != CMUDICT and Path(given).is_file():
        lexicon = lexicon | load_lexicon(given)
    if lexicon:
        write_lexicon(out / LEXICON, lexicon)
