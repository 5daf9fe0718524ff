"""Which landmark weights a model uses: those in its own folder if it has any, else those that ship with phonetk."""

from functools import lru_cache
from pathlib import Path

from phonetk.events.landmarks.model import LandmarkModel
from phonetk.io.model_files import LANDMARKS
from phonetk.io.records import load_record

SHIPPED = Path(__file__).resolve().parents[1] / "weights"


@lru_cache(maxsize=2)
def _loaded(path: Path, version: int) -> LandmarkModel:
    return load_record(path, LandmarkModel)


def load_landmarks(model_folder: Path | None = None) -> LandmarkModel:
    """Read once in each process."""
    path = model_folder / LANDMARKS if model_folder and (model_folder / LANDMARKS).exists() else SHIPPED / LANDMARKS
    return _loaded(path, path.stat().st_mtime_ns)
