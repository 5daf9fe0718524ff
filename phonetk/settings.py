"""The types and ranges of all settings. Defaults and explanations are in conf/*.yaml."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from phonetk.phonetics.phone_set import PhoneSet

Count = Annotated[int, Meta(ge=1)]
Natural = Annotated[int, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, lt=1)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A mapping with fixed keys."""


class CorpusSettings(Section, frozen=True):
    """conf/corpus.yaml."""

    test_speakers: list[str]
    held_out_share: Share
    speaker_sets: dict[str, list[str]]
    speaker_pattern: str | None
    phone_tier: str | None
    utterance_tier: str | None
    burst_tier: str | None
    channel: Count | None
    lexicon: str | None
    language: str | None
    g2p_voice: str | None
    transcripts: dict[str, str]
    proper_nouns: Literal["keep", "leave_out"]


class MfccSettings(Section, frozen=True):
    """features.mfcc; frequencies are Hz."""

    num_ceps: Count
    num_mel_bins: Annotated[int, Meta(ge=3, le=128)]
    low_freq: Annotated[float, Meta(ge=0)]
    high_freq: float
    first_coefficient: Literal["c0", "energy"]


class Wav2Vec2Settings(Section, frozen=True):
    """features.wav2vec2."""

    model: str
    layer: Count
    revision: str | None
    follows_config: bool


class FeatureSettings(Section, frozen=True):
    """conf/features.yaml."""

    front_end: str
    mfcc: MfccSettings
    wav2vec2: Wav2Vec2Settings
    tapers: Annotated[int, Meta(ge=1, le=9)]
    options: dict[str, dict[str, Any]]


class MixtureSettings(Section, frozen=True):
    """hmm.mixtures."""

    max_gaussians: Annotated[int, Meta(ge=1, le=1024)]
    frames_per_gaussian: Positive
    variance_floor: Positive
    variance_prior_frames: Annotated[float, Meta(ge=0)]


class Schedule(Section, frozen=True):
    """What each pass of HMM training does. Passes count from 1."""

    passes: Count
    realign_at: list[Count]
    grow_from: Count
    grow_until: Count
    free_until: Natural
    slack_frames: Natural


class SearchSettings(Section, frozen=True):
    """The grid on which a search's weights are chosen, and its beam."""

    acoustic_scales: Annotated[list[Positive], Meta(min_length=1)]
    phone_bonuses: Annotated[list[float], Meta(min_length=1)]
    beam: Positive
    transition_weight: Positive


class LdaSettings(Section, frozen=True):
    """hmm.lda; `splice` is frames on either side."""

    dimensions: Count
    splice: Natural
    max_gaussians: Count


class HmmSettings(Section, frozen=True):
    """conf/hmm.yaml."""

    start: Literal["labels", "flat", "starter"]
    mixtures: MixtureSettings
    from_labels: Schedule
    flat_start: Schedule
    lda: LdaSettings
    search: SearchSettings
    tuning_minutes: Positive


class ElitistSettings(Section, frozen=True):
    """conf/elitist.yaml."""

    iterations: Count
    variants: list[Literal["contexts", "jackknife"]]
    jackknife_parts: Annotated[int, Meta(ge=2)]
    retraining: Schedule


class NetSettings(Section, frozen=True):
    """One network's size and training."""

    width: Count
    dropout: Share
    learning_rate: Positive
    epochs: Positive
    max_steps: Count


class AugmentationSettings(Section, frozen=True):
    """How many perturbed copies of each utterance, within so many minutes in all."""

    copies: Count
    max_minutes: Positive


class RecogniserSettings(Section, frozen=True):
    """conf/recogniser.yaml."""

    folds: Annotated[int, Meta(ge=2)]
    augmentation: AugmentationSettings
    net: NetSettings
    dilations: list[Count]
    search: SearchSettings


class Transition(Section, frozen=True):
    """An event between two classes of phones."""

    left: str
    right: str
    half_width_ms: Annotated[int, Meta(ge=1, le=100)]


class DetectorSettings(Section, frozen=True):
    """The detectors section of conf/detectors.yaml."""

    half_width_ms: Annotated[int, Meta(ge=1, le=100)]
    ignore_within_ms: Count
    solver: Literal["batch", "recursive"]
    transitions: dict[str, Transition | None]
    augmentation: AugmentationSettings
    classifier: NetSettings
    locator: NetSettings


class ConfidenceSettings(Section, frozen=True):
    """The confidence section of conf/detectors.yaml."""

    elite_precision: Share
    max_minutes: Positive


class ReportSettings(Section, frozen=True):
    """conf/report.yaml."""

    utterance: str | None
    bootstrap_samples: Count


class SlurmSettings(Section, frozen=True):
    """conf/slurm.yaml."""

    partition: str | None
    minutes: Count
    memory_gb: Natural
    sbatch: dict[str, str]


class Settings(Section, frozen=True):
    """Every section."""

    corpus: CorpusSettings
    phones: PhoneSet
    features: FeatureSettings
    hmm: HmmSettings
    elitist: ElitistSettings
    recogniser: RecogniserSettings
    detectors: DetectorSettings
    confidence: ConfidenceSettings
    report: ReportSettings
    slurm: SlurmSettings
