"""Stage 5: the paper's filters, then the non-linear burst detector and the locator."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from phonetk.events.bursts import LONGEST_CLIP_MS, BurstDetector, Proposals, broad_posteriors
from phonetk.events.calibration import HeldOutPeaks, choose_threshold, fit_calibration
from phonetk.events.contours import Contours
from phonetk.events.filters import Filter
from phonetk.events.locator import Locator, landmarks
from phonetk.events.targets import acoustic_onsets
from phonetk.features.front_end import load_front_end
from phonetk.features.multitaper import multitaper
from phonetk.hmm.backends import load_backend
from phonetk.io.records import load_record, save_record
from phonetk.jobs.checkpoints import checkpoint
from phonetk.jobs.shards import Shard, make_shards
from phonetk.nets.network import Network
from phonetk.recogniser.hybrid import HybridRecogniser
from phonetk.recogniser.interface import PRODUCT_BACKEND
from phonetk.segments import FINE_RATE, SAMPLE_RATE, Segment
from phonetk.settings import AugmentationSettings, Settings
from phonetk.stages.train_detectors.filters import train_burst_filters, train_transition_filters, write_reference_bursts
from phonetk.training.examples import Example, has_examples, load_examples, save_examples
from phonetk.training.perturbation import Copy, clips, perturbed, plan_copies
from phonetk.training.sampling import FoldedShard, training_folds, with_folds
from phonetk.workdir import layout
from phonetk.workdir.lang import Lang
from phonetk.workdir.running import Stage

_SPEED_RANGE = 0.08
_CALIBRATION_COPIES = 2
# Examples are filed by fold; these are filed under names of their own.
_CLIPS, _HELD_OUT_CLIPS, _LANDMARKS = "clips", "held-out-clips", "all"
_LOCATOR = "locator"
_CLIP_NETWORK_SEED = 999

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
        self, copy: Copy, stream: np.ndarray, contours: Contours, recogniser: HybridRecogniser, start: float | None
    ) -> list[np.ndarray]:
        """Features, outcomes and each peak's copy. `start` is where a clip begins in its copy; None for all of it."""
        hearing = recogniser.hear_inputs(copy.inputs)
        (posteriors,) = hearing.search.posteriors([hearing.scorer()], load_backend(PRODUCT_BACKEND))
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
        marks = landmarks(tokens, self.lang.labels, onsets)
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
        recogniser = load_record(self.lang.root / layout.RECOGNISER_MODEL, HybridRecogniser)
        blind = [recogniser.without(fold) for fold in range(len(recogniser.networks))]
        peaks: list[Example] = []
        marked: list[Example] = []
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
                    marked.append((_LANDMARKS, self._landmarks(copy, contours)))
        save_examples(self.scratch / "peaks", shard.number, peaks)
        save_examples(self.scratch / "landmarks", shard.number, marked)

    def _train_locator(self) -> Network:
        from phonetk.events.training import train_locator

        values, level, marks, sizes = load_examples(self.scratch / "landmarks", [_LANDMARKS])
        marks[:, 0] += np.repeat(np.cumsum(sizes[:, 0]) - sizes[:, 0], sizes[:, 1])
        contours = Contours(values.astype(np.float32), level)
        return train_locator(contours, marks, len(self.lang.labels), self.settings.detectors.locator)

    def _train_classifier(self, fold: int | str) -> Network:
        from phonetk.events.training import train_classifier

        # The clips' network also gets one fold of sentences, for pauses and long contexts.
        seen: list[int | str] = (
            [0, _CLIPS]
            if fold == _CLIPS
            else [other for other in range(self.settings.recogniser.folds) if other != fold]
        )
        features, outcomes, _ = load_examples(self.scratch / "peaks", seen)
        seed = fold if isinstance(fold, int) else _CLIP_NETWORK_SEED
        return train_classifier(features, outcomes, self.settings.detectors.classifier, seed)

    def train(self, name: int | str) -> Network:
        """The classifier that holds out a fold, the one for _CLIPS, or the _LOCATOR."""
        compute = self._train_locator if name == _LOCATOR else partial(self._train_classifier, name)
        return checkpoint(self.scratch / f"network-{name}", Network, compute)


def _burst_lead(shard: Shard) -> np.ndarray:
    """Milliseconds in all, and the number of bursts."""
    leads = np.concatenate([acoustic_onsets(u.burst_times(), u.stream()) - u.burst_times() for u in shard.utterances])
    return np.array([FINE_RATE * leads.sum(), len(leads)])


def _held_out(networks: Mapping[int | str, Network], folder: Path, copies: float) -> HeldOutPeaks | None:
    """Each network's logits for the examples filed under its key, from the first few copies."""
    parts = []
    for name, network in networks.items():
        if examples := load_examples(folder, [name]):
            features, outcomes, copy = examples
            used = (outcomes >= 0) & (copy < copies)
            parts.append(HeldOutPeaks(network(features[used]), outcomes[used], copy[used] == 0))
    return HeldOutPeaks(*map(np.concatenate, zip(*parts, strict=True))) if parts else None


def _calibrated(proposer: Filter, networks: list[Network], clip_network: Network, folder: Path) -> BurstDetector:
    sentences = _held_out(dict(enumerate(networks)), folder, _CALIBRATION_COPIES)
    assert sentences
    clips = _held_out({_HELD_OUT_CLIPS: clip_network}, folder, np.inf) or sentences
    return BurstDetector(
        proposer,
        networks,
        clip_network,
        fit_calibration(sentences),
        choose_threshold(sentences),
        fit_calibration(clips),
    )


def run(stage: Stage) -> None:
    """Writes exp/detector."""
    settings, lang = stage.work.settings, Lang.of(stage.work.root)
    write_reference_bursts(stage, lang)
    utterances = lang.labelled("train", stage.out / layout.reference_bursts("train"))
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
    names: list[int | str] = [_LOCATOR, *range(settings.recogniser.folds), _CLIPS] if proposer else [_LOCATOR]
    locator, *networks = stage.jobs.map(job.train, names, "networks")
    lead, bursts = stage.jobs.sum(_burst_lead, shards, "burst labels")
    save_record(stage.out / layout.LOCATOR, Locator(locator, float(lead / max(bursts, 1))))
    if proposer:
        save_record(
            stage.out / layout.BURST_DETECTOR,
            _calibrated(proposer, networks[:-1], networks[-1], stage.scratch / "peaks"),
        )
