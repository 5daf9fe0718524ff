"""The packaged model and what it does to a recording: the Python API."""

from phonetk.errors import PhonetkError
from phonetk.model.api import Model, Speaker
from phonetk.model.clips import Measurement
from phonetk.model.measuring import Measures
from phonetk.model.records import Annotation, Event, Token, Word
from phonetk.model.selecting import Selection
from phonetk.segments import Segment

__all__ = [
    "Annotation",
    "Event",
    "Measurement",
    "Measures",
    "Model",
    "PhonetkError",
    "Segment",
    "Selection",
    "Speaker",
    "Token",
    "Word",
]
