"""Stage 5: the paper's filters, then the non-linear burst detector and the locator."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from phonetk.events.bursts import LONGEST_CLIP_MS, BurstDetector, Proposals, broad_posteriors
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
from phonetk.segments import FINE_RATE, SAMPLE_RATE, Segment
from phonetk.settings import AugmentationSettings, Settings
from phonetk.steps.examples import has_examples, load_examples, save_examples
from phonetk.steps.jobs import Shard, make_shards
from phonetk.steps.lang import Lang
from phonetk.steps.perturbation import Copy, clips, perturbed, plan_copies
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
_CLIPS, _HELD_OUT_CLIPS = 999, 998  # filed like two more folds
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Job:
    """What every job of this stage needs. `proposer` is None for a corpus without bursts."""

    lang: Lang
    settings: Settings
    proposer: Filter | None
    copies: int
    scratch: Path

    def _peaks(
        self, copy: Copy, stream: np.ndarray, contours: Contours, recogniser: Recogniser, start: float | None
    ) -> list[np.ndarray]:
        """Features, outcomes and each peak's copy. `start` is where a clip begins in its copy; None for all of it."""
        scorer = recogniser.scorer(recogniser.state_scores(copy.inputs))
        (posteriors,) = recogniser.search.posteriors([scorer], load_backend(PRODUCT_BACKEND))
        found = Proposals.of(
            stream, contours, self.proposer, broad_posteriors(posteriors, self.lang.labels, self.lang.phones)
        )
        bursts = copy.utterance.burst_times() / copy.speed - (start or 0)
        outcomes = found.outcomes(bursts[(bursts > -1e-4) & (bursts < len(copy.samples) / SAMPLE_RATE - 1e-3)])
        return [found.features(found.places).astype(np.float16), outcomes, np.full(len(outcomes), copy.number)]

    def _landmarks(self, copy: Copy, contours: Contours) -> list[np.ndarray]:
        phones, utterance = self.lang.phones, copy.utterance
        tokens = [
            Segment(t.start / copy.speed, t.end / copy.speed, t.label) for t in phones.for_training(utterance.phones())
        ]
        onsets = acoustic_onsets(utterance.burst_times(), utterance.stream()) / copy.speed
        marks = landmarks(tokens, self.lang.labels, onsets, phones.members("stop"), phones.members(*SONORANTS))
        return [
            contours.values.astype(np.float16),
            contours.level,
            marks,
            np.array([[len(contours.level), len(marks)]]),
        ]

    def write_examples(self, job: FoldedShard) -> None:
        shard, folds = job
        if has_examples(self.scratch / "landmarks", shard.number):
            return
        recogniser = load_record(self.lang.root / "exp/recogniser" / MODEL, Recogniser)
        blind = [recogniser.without(fold) for fold in range(len(recogniser.networks))]
        peaks, marked = [], []
        for whole in perturbed(shard, self.copies, _SPEED_RANGE, recogniser.prior_shape, self.settings.features):
            fold = folds[whole.utterance.id]
            pieces = clips(whole, recogniser.prior_shape) if self.proposer and whole.number % 3 != 2 else ()
            for start, copy in [(None, whole), *pieces]:
                stream = multitaper(copy.samples, self.settings.features.tapers, bands=True)
                contours = Contours.of(stream)
                if self.proposer:
                    found = self._peaks(copy, stream, contours, blind[fold], start)
                    if start is None:
                        peaks.append((fold, found))
                    if start is not None or len(stream) < LONGEST_CLIP_MS:
                        peaks.append((_HELD_OUT_CLIPS if fold == self.settings.recogniser.folds - 1 else _CLIPS, found))
                if start is None:
                    marked.append((0, self._landmarks(copy, contours)))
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

        # The clips' network also gets one fold of sentences, for pauses and long contexts.
        seen = {_CLIPS, 0} if fold == _CLIPS else set(range(self.settings.recogniser.folds)) - {fold}
        features, outcomes, _ = load_examples(self.scratch / "peaks", seen)
        return train_classifier(features, outcomes, self.settings.detectors.classifier, fold)

    def train(self, fold: int | None) -> Network:
        """The classifier that holds out a fold, or the one for _CLIPS, or for None the locator's network."""
        compute = self._train_locator if fold is None else partial(self._train_classifier, fold)
        return checkpoint(self.scratch / f"network{fold}", Network, compute)


def _burst_lead(shard: Shard) -> np.ndarray:
    """Milliseconds in all, and the number of bursts."""
    leads = np.concatenate([acoustic_onsets(u.burst_times(), u.stream()) - u.burst_times() for u in shard.utterances])
    return np.array([FINE_RATE * leads.sum(), len(leads)])


def _calibrated(proposer: Filter, networks: list[Network], clip_network: Network, folder: Path) -> BurstDetector:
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
    clip_calibration = calibration
    if held_out := load_examples(folder, [_HELD_OUT_CLIPS]):
        features, outcomes, _ = held_out
        clip_calibration = fit_logistic(clip_network(features[outcomes >= 0]), outcomes[outcomes >= 0], ridge=0.1)
    return BurstDetector(proposer, networks, clip_network, calibration, float(threshold), clip_calibration)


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
    budget = settings.detectors.augmentation
    if utterances[0].features().shape[1] > load_front_end(settings.features).cepstra:  # each copy goes through it
        budget = AugmentationSettings(-(-budget.copies // 3), budget.max_minutes / 3)
    chosen, copies = plan_copies(utterances, budget)
    folds = training_folds(lang, utterances, settings.recogniser.folds)
    shards = make_shards([utterance for utterance in utterances if utterance.id in chosen])
    job = _Job(lang, settings, proposer, copies, stage.scratch)
    list(stage.jobs.map(job.write_examples, with_folds(shards, folds), "perturbed copies"))
    locator, *networks = stage.jobs.map(
        job.train, [None, *([*range(settings.recogniser.folds), _CLIPS] if proposer else [])], "networks"
    )
    lead, bursts = stage.jobs.sum(_burst_lead, shards, "burst labels")
    save_record(stage.out / LOCATOR, Locator(locator, float(lead / max(bursts, 1))))
    if proposer:
        save_record(stage.out / DETECTOR, _calibrated(proposer, networks[:-1], networks[-1], stage.scratch / "peaks"))
