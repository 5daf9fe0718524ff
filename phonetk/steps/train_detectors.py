"""Stage 5: the paper's filters, then the non-linear burst detector and the locator."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from phonetk.events.bursts import BurstDetector, Proposals, broad_posteriors
from phonetk.events.contours import Contours
from phonetk.events.filters import Filter
from phonetk.events.locator import Locator, landmarks
from phonetk.events.targets import acoustic_onsets
from phonetk.events.vot import SONORANTS
from phonetk.features.front_end import load_front_end
from phonetk.features.multitaper import multitaper
from phonetk.hmm.backends import load_backend
from phonetk.io.records import load_record, save_record
from phonetk.model.package import MODEL
from phonetk.nets.logistic import fit_logistic
from phonetk.nets.network import Network
from phonetk.recogniser.hybrid import PRODUCT_BACKEND, Recogniser
from phonetk.segments import FINE_RATE, Segment
from phonetk.settings import Settings
from phonetk.steps.examples import has_examples, load_examples, save_examples
from phonetk.steps.jobs import Shard, make_shards
from phonetk.steps.lang import Lang
from phonetk.steps.perturbation import perturbed, plan_copies
from phonetk.steps.stage import Stage, checkpoint
from phonetk.steps.train_filters import (
    reference_bursts,
    train_burst_filters,
    train_transition_filters,
    write_reference_bursts,
)
from phonetk.steps.train_recogniser import FoldedShard, training_folds, with_folds

LOCATOR = "exp/detector/locator.safetensors"
DETECTOR = f"exp/detector/nonlinear/{MODEL}"
_SPEED_RANGE = 0.08
_CALIBRATION_COPIES = 2
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Job:
    """What every job of this stage needs. `proposer` is None for a corpus without bursts."""

    lang: Lang
    settings: Settings
    proposer: Filter | None
    copies: int
    scratch: Path

    def write_examples(self, job: FoldedShard) -> None:
        shard, folds = job
        if has_examples(self.scratch / "landmarks", shard.number):
            return
        phones, labels = self.lang.phones, self.lang.labels
        recogniser = load_record(self.lang.root / "exp/recogniser" / MODEL, Recogniser)
        blind = [recogniser.without(fold) for fold in range(len(recogniser.networks))]
        cepstra = load_front_end(self.settings.features).cepstra
        peaks = []

        def examples() -> Iterator[tuple[int, list[np.ndarray]]]:
            for copy in perturbed(shard, self.copies, _SPEED_RANGE, recogniser.prior_shape, cepstra):
                fold, bursts = folds[copy.utterance.id], copy.utterance.burst_times() / copy.speed
                stream = multitaper(copy.samples, self.settings.features.tapers, bands=True)
                contours = Contours.of(stream)
                if self.proposer:
                    scorer = blind[fold].scorer(blind[fold].state_scores(copy.inputs))
                    (posteriors,) = blind[fold].search.posteriors([scorer], load_backend(PRODUCT_BACKEND))
                    found = Proposals.of(stream, contours, self.proposer, broad_posteriors(posteriors, labels, phones))
                    features = found.features(found.places).astype(np.float16)
                    peaks.append((fold, [features, found.outcomes(bursts), np.full(len(features), copy.number)]))
                spoken = phones.for_training(copy.utterance.phones())
                tokens = [Segment(token.start / copy.speed, token.end / copy.speed, token.label) for token in spoken]
                onsets = acoustic_onsets(copy.utterance.burst_times(), copy.utterance.stream()) / copy.speed
                marks = landmarks(tokens, labels, onsets, phones.members("stop"), phones.members(*SONORANTS))
                sizes = np.array([[len(stream), len(marks)]])
                yield 0, [contours.values.astype(np.float16), contours.level, marks, sizes]

        marked = list(examples())
        save_examples(self.scratch / "peaks", shard.number, peaks)
        save_examples(self.scratch / "landmarks", shard.number, marked)

    def _train_locator(self) -> Network:
        from phonetk.events.training import train_locator

        values, level, marks, sizes = load_examples(self.scratch / "landmarks", [0])
        marks[:, 0] += np.repeat(np.cumsum(sizes[:, 0]) - sizes[:, 0], sizes[:, 1])
        contours = Contours(values.astype(np.float32), level)
        return train_locator(contours, marks, len(self.lang.labels), self.settings.detectors.locator)

    def _train_classifier(self, fold: int) -> Network:
        from phonetk.events.training import train_classifier

        features, outcomes, _ = load_examples(
            self.scratch / "peaks", set(range(self.settings.recogniser.folds)) - {fold}
        )
        return train_classifier(features, outcomes, self.settings.detectors.classifier, fold)

    def train(self, fold: int | None) -> Network:
        """A fold's classifier, or for None the locator's network."""
        compute = self._train_locator if fold is None else partial(self._train_classifier, fold)
        return checkpoint(self.scratch / f"network{fold}", Network, compute)


def _burst_lead(shard: Shard) -> np.ndarray:
    """Milliseconds in all, and the number of bursts."""
    leads = np.concatenate([acoustic_onsets(u.burst_times(), u.stream()) - u.burst_times() for u in shard.utterances])
    return np.array([FINE_RATE * leads.sum(), len(leads)])


def _calibrated(proposer: Filter, networks: list[Network], folder: Path) -> BurstDetector:
    """On each network's held-out fold. The threshold favours recall (F2): users can raise it from the scores."""
    logits, truths, originals = [], [], []
    for fold, network in enumerate(networks):
        if held_out := load_examples(folder, [fold]):
            features, outcomes, copy = held_out
            used = (outcomes >= 0) & (copy < _CALIBRATION_COPIES)
            logits.append(network(features[used]))
            truths.append(outcomes[used])
            originals.append(copy[used] == 0)
    logit, truth, original = map(np.concatenate, (logits, truths, originals))
    calibration = fit_logistic(logit, truth, ridge=0.1)
    ranked = truth[original][np.argsort(-logit[original, 0], kind="stable")]
    best_f2 = (5 * np.cumsum(ranked) / (4 * ranked.sum() + np.arange(1, len(ranked) + 1))).max()
    # For calibrated scores the best threshold is F2 / 5, which is steadier than where the maximum happens to lie.
    threshold = max(best_f2 / 5, 0.1)
    return BurstDetector(proposer, networks, calibration, float(threshold))


def train_detectors(stage: Stage) -> None:
    settings, lang = stage.work.settings, Lang.of(stage.work.root)
    write_reference_bursts(stage, lang)
    utterances = lang.labelled("train", stage.out / reference_bursts("train"))
    train_transition_filters(stage, lang, utterances)
    proposer = None
    if any(utterance.bursts for utterance in utterances):
        proposer = train_burst_filters(stage, lang, utterances)
    else:
        log.warning("The corpus has no stop bursts, by phones.classes.stop: skipping the burst detectors")
    chosen, copies = plan_copies(utterances, settings.detectors.augmentation)
    folds = training_folds(lang, utterances, settings.recogniser.folds)
    shards = make_shards([utterance for utterance in utterances if utterance.id in chosen])
    job = _Job(lang, settings, proposer, copies, stage.scratch)
    list(stage.jobs.map(job.write_examples, with_folds(shards, folds), "perturbed copies"))
    locator, *networks = stage.jobs.map(
        job.train, [None, *range(settings.recogniser.folds if proposer else 0)], "networks"
    )
    lead, bursts = stage.jobs.sum(_burst_lead, shards, "burst labels")
    save_record(stage.out / LOCATOR, Locator(locator, float(lead / max(bursts, 1))))
    if proposer:
        save_record(stage.out / DETECTOR, _calibrated(proposer, networks, stage.scratch / "peaks"))
