"""The commands that rebuild the weights which ship with phonetk."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from phonetk.commands.output_folder import OutputFolder, short_key
from phonetk.corpora.downloads import PUBLIC_CORPORA
from phonetk.errors import PhonetkError
from phonetk.io.config import read_yaml
from phonetk.io.files import real_path
from phonetk.io.model_files import LANDMARKS, MODEL
from phonetk.io.records import save_record
from phonetk.jobs.pool import Jobs
from phonetk.training.landmarks import build_landmark_model
from phonetk.training.starter import World, build_starter
from phonetk.training.world_speech import WorldSettings, world_speech
from phonetk.workdir.lang import Lang
from phonetk.workdir.work import Work


def _folders(names: Sequence[str]) -> list[Path]:
    return [PUBLIC_CORPORA[name]() if name in PUBLIC_CORPORA else Path(name) for name in names if name != "none"]


def train_landmarks(marked: Path, out: Path, others: Sequence[str], steps: int, jobs_at_a_time: int | None) -> None:
    """Writes OUT/landmarks.safetensors. `marked` is a work directory; `others` are folders or PUBLIC_CORPORA."""
    Work.open(marked).require([0])
    folders, folder = _folders(others), OutputFolder(out)
    scratch = folder.private / f"landmarks-{short_key(repr([real_path(marked), folders, steps]))}"
    with Jobs(jobs_at_a_time) as jobs:
        model = build_landmark_model(Lang.of(marked), folders, steps, scratch, jobs)
    with folder.writing(LANDMARKS) as draft:
        save_record(draft / LANDMARKS, model, half_precision=True)
    shutil.rmtree(scratch)
    print(out / LANDMARKS)


def train_starter(
    settings_file: Path, out: Path, voxangeles: Path | None, timit: Path | None, jobs_at_a_time: int | None
) -> None:
    """Writes OUT/model.safetensors, which makes OUT a model."""
    try:
        settings = msgspec.convert(read_yaml(settings_file), WorldSettings, strict=False)
    except msgspec.ValidationError as error:
        raise PhonetkError(f"{settings_file}: {error}") from None
    folder = OutputFolder(out)
    scratch = folder.private / f"starter-{short_key(repr([settings, voxangeles, timit]))}"
    with Jobs(jobs_at_a_time) as jobs:
        package = build_starter(World(world_speech(settings, voxangeles, timit), settings, scratch), jobs)
    with folder.writing(MODEL) as draft:
        save_record(draft / MODEL, package, half_precision=True)
    shutil.rmtree(scratch)
    print(out / MODEL)
