"""Find well-realized speech sounds and stop bursts in recordings. The Python API is `phonetk.model`."""

__version__ = "0.1.0"
