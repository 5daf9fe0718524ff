"""The types and ranges of all settings. Defaults and explanations are in conf/*.yaml."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from phonetk.phonetics.phone_set import PhoneSet

Count = Annotated[int, Meta(ge=1)]
Natural = Annotated[int, Meta(ge=0)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, lt=1)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class CorpusSettings(Section, frozen=True):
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
    num_ceps: Count
    num_mel_bins: Annotated[int, Meta(ge=3, le=128)]
    low_freq: Annotated[float, Meta(ge=0)]
    high_freq: float
    first_coefficient: Literal["c0", "energy"]


class Wav2Vec2Settings(Section, frozen=True):
    model: str
    layer: Count
    revision: str | None = None
    follows_config: bool = True


class FeatureSettings(Section, frozen=True):
    front_end: str
    mfcc: MfccSettings
    wav2vec2: Wav2Vec2Settings
    tapers: Annotated[int, Meta(ge=1, le=9)]


class MixtureSettings(Section, frozen=True):
    max_gaussians: Annotated[int, Meta(ge=1, le=1024)]
    frames_per_gaussian: Positive
    variance_floor: Positive
    variance_prior_frames: Annotated[float, Meta(ge=0)]


class Schedule(Section, frozen=True):
    passes: Count
    realign_at: list[Count]
    grow_from: Count
    grow_until: Count
    free_until: Natural
    slack_frames: Natural


class SearchSettings(Section, frozen=True):
    acoustic_scales: Annotated[list[Positive], Meta(min_length=1)]
    phone_bonuses: Annotated[list[float], Meta(min_length=1)]
    beam: Positive
    transition_weight: Positive = 1.0


class LdaSettings(Section, frozen=True):
    dimensions: Count
    splice: Natural
    max_gaussians: Count


class HmmSettings(Section, frozen=True):
    start: Literal["labels", "flat"]
    mixtures: MixtureSettings
    from_labels: Schedule
    flat_start: Schedule
    lda: LdaSettings
    search: SearchSettings
    tuning_minutes: Positive


class ElitistSettings(Section, frozen=True):
    iterations: Count
    variants: list[Literal["contexts", "jackknife"]]
    jackknife_parts: Annotated[int, Meta(ge=2)]
    retraining: Schedule


class NetSettings(Section, frozen=True):
    width: Count
    dropout: Share
    learning_rate: Positive
    epochs: Positive
    max_steps: Count


class AugmentationSettings(Section, frozen=True):
    copies: Count
    max_minutes: Positive


class RecogniserSettings(Section, frozen=True):
    folds: Annotated[int, Meta(ge=2)]
    augmentation: AugmentationSettings
    net: NetSettings
    dilations: list[Count]
    search: SearchSettings


class Transition(Section, frozen=True):
    left: str
    right: str
    half_width_ms: Annotated[int, Meta(ge=1, le=100)]


class DetectorSettings(Section, frozen=True):
    half_width_ms: Annotated[int, Meta(ge=1, le=100)]
    ignore_within_ms: Count
    solver: Literal["batch", "recursive"]
    transitions: dict[str, Transition | None]
    augmentation: AugmentationSettings
    classifier: NetSettings
    locator: NetSettings


class ConfidenceSettings(Section, frozen=True):
    elite_precision: Share
    max_minutes: Positive


class ReportSettings(Section, frozen=True):
    utterance: str | None
    bootstrap_samples: Count


class SlurmSettings(Section, frozen=True):
    partition: str | None
    minutes: Count
    memory_gb: Natural
    sbatch: dict[str, str]


class Settings(Section, frozen=True):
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
