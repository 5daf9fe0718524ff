import sys

import pytest
from helpers import run

from phonetk.workdir import publishing
from phonetk.workdir.work import Work


@pytest.mark.parametrize("upgraded", [False, True])
def test_checkpoints_outlive_an_interruption_but_not_an_upgrade(toy_copy, monkeypatch, upgraded):
    draft = publishing.Draft(Work.open(toy_copy), 7)
    draft.begin()
    draft.scratch.mkdir()
    if upgraded:
        monkeypatch.setattr(publishing, "_code_digest", lambda: "another")
    draft.begin()
    assert draft.scratch.exists() != upgraded


def test_the_early_stages_start_without_the_heavy_libraries():
    program = """
import sys, phonetk.workdir.begin_run, phonetk.workdir.running, phonetk.stages.make_features
assert not {"numba", "scipy", "torch"} & sys.modules.keys()
"""
    run(sys.executable, "-c", program)
