"""Stored models and work directories must keep opening, so a change to their fields has to be deliberate."""

import dataclasses
import hashlib
import json
import os
import shutil

import msgspec
import numpy as np
import pytest
from helpers import ROOT, run

from phonetk.corpora.toy import write_toy_corpus
from phonetk.elitist.loop import Accuracies
from phonetk.errors import PhonetkError
from phonetk.events.bursts import BurstDetector
from phonetk.events.filters import DIFFERENCE, Filter
from phonetk.events.locator import Locator
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.io import records
from phonetk.io.tsv import read_tsv
from phonetk.model import Model
from phonetk.model.package import Package
from phonetk.recogniser.hybrid import HybridRecogniser
from phonetk.workdir.provenance import Stamp
from phonetk.workdir.work import Options

FORMAT1 = ROOT / "tests/format1"
DESCRIPTION = json.loads((FORMAT1 / "description.json").read_text())
KINDS = {
    kind.__name__: kind
    for kind in (Package[HybridRecogniser], GmmHmm, Filter, Accuracies, HybridRecogniser, Locator, BurstDetector)
}


@pytest.fixture
def released(tmp_path):
    """A toy run up to stage 7, as the first release left it. Its synthetic audio is made again."""
    shutil.unpack_archive(FORMAT1 / "work.tar.xz", work := tmp_path / "work")
    write_toy_corpus(tmp_path / "corpus")
    for name in [*DESCRIPTION["speakers"], "lexicon.txt"]:
        os.renames(tmp_path / "corpus" / name, work / "corpus" / name)
    return work


def digests_of_arrays(value):
    if isinstance(value, np.ndarray):
        return {hashlib.sha256(f"{value.dtype}{value.shape}".encode() + value.tobytes()).hexdigest()[:10]}
    parts = vars(value).values() if dataclasses.is_dataclass(value) else value if isinstance(value, list) else ()
    return set().union(*map(digests_of_arrays, parts))


def test_released_models_open_with_every_array(released):
    for name, digests in DESCRIPTION["arrays"].items():
        opened = records.load_record(released / name, KINDS[records.record_kind(released / name)])
        assert digests_of_arrays(opened) == set(digests), name


def test_a_released_model_keeps_its_tokens(released):
    model, kept = Model.load(released / "exp/final"), []
    for name, expected in DESCRIPTION["tokens"].items():
        tokens = model.annotate(released / "corpus/eve" / name).tokens
        kept += [any(t.phone == phone and abs(t.start - start) <= 0.02 for t in tokens) for start, phone in expected]
    assert np.mean(kept) >= 0.9


@pytest.mark.parametrize("stage", [6, 8])
def test_a_released_work_directory_goes_on_from_where_it_was(released, stage):
    mono = (released / "exp/mono/model.safetensors").read_bytes()
    run(ROOT / "egs/toy/run.sh", "--work", released, "--stage", stage)
    results = {(row["system"], row["measure"]): float(row["value"]) for row in read_tsv(released / "exp/results.tsv")}
    assert results["final", "boundaries_within_20ms"] > 85
    assert (released / "exp/mono/model.safetensors").read_bytes() == mono


def required_fields():
    _, schemas = msgspec.json.schema_components(
        [Package[HybridRecogniser], GmmHmm, Accuracies, Options, Stamp], schema_hook=lambda _: {"type": "string"}
    )
    return {name: sorted(schema["required"]) for name, schema in schemas.items()}


def test_required_fields_are_those_of_the_format_version():
    """If this fails, give the new field a default; or raise FORMAT_VERSION, add a migration and a new list."""
    assert required_fields() == json.loads((ROOT / f"tests/format{records.FORMAT_VERSION}.json").read_text())


def test_newer_wrong_and_damaged_files_are_refused(tmp_path, monkeypatch):
    records.save_record(path := tmp_path / "filter", DIFFERENCE)
    with pytest.raises(PhonetkError, match="holds a Filter, not a Package"):
        records.load_record(path, Package)
    monkeypatch.setattr(records, "FORMAT_VERSION", 0)
    with pytest.raises(PhonetkError, match="needs a newer phonetk"):
        records.load_record(path, Filter)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(PhonetkError, match="corrupt"):
        records.load_record(path, Filter)
