import os
import sys
from pathlib import Path

import pytest
from helpers import ROOT, needs, run

from phonetk.errors import PhonetkError
from phonetk.io.data_dir import Utterance
from phonetk.steps.jobs import Jobs, make_shards

ON_SLURM = """
import math, os, pathlib, sys
from phonetk.errors import PhonetkError
from phonetk.io.config import load_settings
from phonetk.steps.jobs import Jobs
with Jobs(2, load_settings().slurm, pathlib.Path(sys.argv[1])) as jobs:
    print(list(jobs.map(math.sqrt, [1, 4, 9], "roots")))
    for function in (math.sqrt, os._exit):
        try:
            list(jobs.map(function, [-1], "bad"))
        except PhonetkError as error:
            print(error)
"""


def test_shards_keep_order_and_stay_bounded():
    utterances = [Utterance(f"{n:06d}", "s", 6.0) for n in range(66553)]
    shards = make_shards(utterances)
    assert [u for shard in shards for u in shard.utterances] == utterances
    assert max(len(shard.utterances) for shard in shards) <= 101


def test_a_killed_worker_is_one_clear_error():
    with Jobs(2) as jobs, pytest.raises(PhonetkError, match="a job was killed"):
        list(jobs.map(os._exit, [1, 1], "work"))


@needs("slurmctld", "slurmd", "sbatch")
@pytest.mark.skipif(os.geteuid() != 0, reason="the test cluster needs root")
def test_slurm_returns_results_in_order_and_names_the_logs_of_failures(tmp_path):
    results, *failures = run(
        ROOT / "tests/with_slurm.sh", sys.executable, "-c", ON_SLURM, tmp_path, timeout=200
    ).splitlines()
    assert results == "[1.0, 2.0, 3.0]" and len(failures) == 2
    assert all(Path(failure.rpartition("see ")[2]).is_file() for failure in failures)
