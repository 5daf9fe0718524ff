import os
import shutil
import sys
from pathlib import Path

from phonetk.audio.files import read_audio
from phonetk.corpora.downloads import timit_sample
from phonetk.io.labels import read_phn

# As the phonetk executable does, and before numpy loads.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", PHONETK_ENV=sys.prefix)
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

import pytest
from filelock import FileLock
from helpers import ROOT, Sentence, run

from phonetk.model import Model, PhonetkError


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One folder for all of pytest's workers. PHONETK_TEST_RUNS names one that keeps its trained models between runs."""
    if kept := os.environ.get("PHONETK_TEST_RUNS"):
        return Path(kept)
    base = tmp_path_factory.getbasetemp()
    return base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base


@pytest.fixture(scope="session")
def toy(shared_folder):
    """A finished run of the toy recipe, shared by all tests. Do not change it."""
    work = shared_folder / "toy"
    with FileLock(f"{work}.lock"):
        if not (work / "exp/results.tsv").exists():
            run(ROOT / "egs/toy/run.sh", "--work", work)
    return work


@pytest.fixture
def toy_copy(toy, tmp_path):
    return Path(shutil.copytree(toy, tmp_path / "work"))


@pytest.fixture
def recordings(toy, tmp_path):
    """The test speaker's audio and transcripts in a folder of their own."""
    return Path(shutil.copytree(toy / "corpus/eve", tmp_path / "eve"))


@pytest.fixture
def final(toy):
    return toy / "exp/final"


@pytest.fixture
def model(final):
    return Model.load(final)


@pytest.fixture(scope="session")
def starter():
    model = Model.load("starter")
    try:
        model.package.recogniser.prepare()
    except PhonetkError as error:
        pytest.skip(str(error))
    return model


@pytest.fixture(scope="session")
def sentences():
    """Those of a TIMIT speaker whom no shipped network has heard."""
    try:
        files = sorted(timit_sample().glob("*falr0/s[ix]*.wav"))
    except PhonetkError as error:
        pytest.skip(str(error))
    return [
        Sentence(read_audio(f), read_phn(f.with_suffix(".wrd"), 16000), read_phn(f.with_suffix(".phn"), 16000))
        for f in files
    ]
