"""Stored models and work directories must keep opening, so a change to their fields has to be deliberate."""

import json
from pathlib import Path

import msgspec
import pytest

from phonetk.errors import PhonetkError
from phonetk.events.filters import DIFFERENCE, Filter
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.io import records
from phonetk.model.package import Package
from phonetk.steps.provenance import Stamp
from phonetk.steps.train_elitist import Accuracies
from phonetk.steps.work import Options


def required_fields():
    _, schemas = msgspec.json.schema_components(
        [Package, GmmHmm, Accuracies, Options, Stamp], schema_hook=lambda _: {"type": "string"}
    )
    return {name: sorted(schema["required"]) for name, schema in schemas.items()}


def test_required_fields_are_those_of_the_format_version():
    """If this fails, give the new field a default; or raise FORMAT_VERSION, add a migration and a new list."""
    assert required_fields() == json.loads((Path(__file__).parent / f"format{records.FORMAT_VERSION}.json").read_text())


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
