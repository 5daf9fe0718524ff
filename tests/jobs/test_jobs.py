import multiprocessing
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, needs, run

from phonetk.errors import PhonetkError
from phonetk.io.data_dir import Utterance
from phonetk.jobs.pool import Jobs
from phonetk.jobs.shards import make_shards
from phonetk.jobs.summing import bundles, tree_sum

ON_SLURM = """
import math, os, pathlib, signal, subprocess, sys, time
from phonetk.errors import PhonetkError
from phonetk.io.config import load_settings
from phonetk.jobs.pool import Jobs
from phonetk.jobs.slurm import cancel_leftovers
logs = pathlib.Path(sys.argv[1])
os.environ["SLURM_CPU_BIND"] = "quiet,mask_cpu:0x10000000000"  # as inside another job
def queued():
    return len(subprocess.check_output(["squeue", "--noheader", "--array"]).splitlines())
with Jobs(2, load_settings().slurm, logs) as jobs:
    if (child := os.fork()) == 0:
        list(jobs.map(time.sleep, [500, 500], "left behind"))
    while len(list(logs.glob("*.out"))) < 2:
        time.sleep(0.1)
    os.kill(child, signal.SIGKILL)
    before = queued()
    cancel_leftovers(logs)
    print(before, queued(), list(jobs.map(math.sqrt, [1, 4, 9], "roots")))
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


def test_sums_are_the_same_bits_for_any_number_of_jobs():
    rng = np.random.default_rng(0)
    for count in (*range(1, 40), 255, 600):
        terms = list(rng.normal(size=(count, 50)))
        whole = tree_sum(terms)
        np.testing.assert_allclose(whole, np.sum(terms, axis=0), atol=1e-10)
        for jobs in (1, 2, 3, 16):
            assert np.array_equal(tree_sum(map(tree_sum, bundles(terms, jobs))), whole)
    assert len(bundles(range(600), 2)) < 16


def test_there_are_only_as_many_workers_as_the_work_needs():
    with Jobs(32) as jobs:
        for items, workers in ((2, 2), (3, 3), (2, 3)):
            assert list(jobs.map(abs, range(items), "work")) == list(range(items))
            assert len(multiprocessing.active_children()) == workers


def test_a_killed_worker_is_one_clear_error():
    with Jobs(2) as jobs, pytest.raises(PhonetkError, match="a job was killed"):
        list(jobs.map(os._exit, [1, 1], "work"))


@needs("slurmctld", "slurmd", "sbatch")
@pytest.mark.skipif(os.geteuid() != 0, reason="the test cluster needs root")
def test_slurm_cancels_a_killed_runs_jobs_keeps_order_and_names_the_logs_of_failures(tmp_path):
    command = ROOT / "tests/with_slurm.sh", sys.executable, "-c", ON_SLURM, tmp_path / "my logs"
    results, *failures = run(*command, timeout=200).splitlines()
    assert results == "2 0 [1.0, 2.0, 3.0]" and len(failures) == 2
    assert all(Path(failure.rpartition("see ")[2]).is_file() for failure in failures)
