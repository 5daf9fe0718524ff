"""Everything that a finished model needs, as stored in exp/final."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from phonetk.confidence.calibration import Calibration
from phonetk.errors import PhonetkError
from phonetk.events.bursts import BurstDetector
from phonetk.events.locator import Locator
from phonetk.io.records import load_record, record_field
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.recogniser.any_language.recogniser import AnyLanguageRecogniser
from phonetk.recogniser.hybrid import HybridRecogniser
from phonetk.recogniser.interface import Recogniser
from phonetk.settings import FeatureSettings

# Each kind of recogniser that a package may hold, under the name that is stored with it.
RECOGNISERS: dict[str, Any] = {"hybrid": HybridRecogniser, "any-language": AnyLanguageRecogniser}

R = TypeVar("R", bound=Recogniser, covariant=True)


@dataclass(frozen=True)
class Language:
    """How `align` turns text into phones, unless told otherwise."""

    code: str | None
    uses_cmudict: bool
    g2p_voice: str | None


@dataclass(frozen=True)
class Acoustics(Generic[R]):
    """The parts that find phones and bursts. `detector` is None if the corpus had no stops, and both it and `locator`
    for a recogniser that places boundaries itself.

    `cepstra` is the number of the front end's columns that the recogniser skips; `embedded` says if it has more.
    """

    phones: PhoneSet
    features: FeatureSettings
    cepstra: int
    embedded: bool
    recogniser: R
    locator: Locator | None
    detector: BurstDetector | None

    @property
    def labels(self) -> list[str]:
        """The recogniser's own phones."""
        return self.recogniser.labels


@dataclass(frozen=True)
class Package(Acoustics[R]):
    """Acoustics with the confidence that was fitted to them. `recogniser_kind` is a key of RECOGNISERS."""

    recogniser_kind: str
    language: Language
    calibration: Calibration


def load_package(path: Path) -> Package[Recogniser]:
    """From a model's file."""
    kind = record_field(path, Package, "recogniser_kind")
    if kind not in RECOGNISERS:
        raise PhonetkError(f"{path}: its recogniser, '{kind}', needs a newer phonetk")
    stored: Any = Package
    return load_record(path, stored[RECOGNISERS[kind]])
