"""Everything that a finished model needs, as stored in exp/final."""

from dataclasses import dataclass, replace

from phonetk.confidence.calibration import Calibration
from phonetk.events.bursts import BurstDetector
from phonetk.events.locator import Locator
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.recogniser.hybrid import Recogniser
from phonetk.settings import FeatureSettings

MODEL = "model.safetensors"
LEXICON = "lexicon.txt"


@dataclass(frozen=True)
class Language:
    """How `align` turns text into phones, unless told otherwise."""

    code: str | None
    uses_cmudict: bool
    g2p_voice: str | None


@dataclass(frozen=True)
class Package:
    """`detector` is None if the corpus had no stops, and `calibration` only while it is being fitted.

    `cepstra` is the number of the front end's columns that the recogniser skips; `embedded` says if it has more.
    """

    phones: PhoneSet
    features: FeatureSettings
    cepstra: int
    embedded: bool
    language: Language
    recogniser: Recogniser
    locator: Locator
    detector: BurstDetector | None
    calibration: Calibration | None

    @property
    def labels(self) -> list[str]:
        return self.recogniser.search.labels

    def without(self, fold: int) -> "Package":
        """The parts that never saw one fold of the training data; the locator saw them all."""
        detector = self.detector and self.detector.without(fold)
        return replace(self, recogniser=self.recogniser.without(fold), detector=detector)
