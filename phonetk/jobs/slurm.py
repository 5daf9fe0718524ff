"""Jobs on a Slurm cluster, through submitit."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from phonetk.errors import INPUT_ERRORS, PhonetkError, describe
from phonetk.io.files import write_text
from phonetk.settings import SlurmSettings

T = TypeVar("T")
R = TypeVar("R")

_ITEMS_PER_JOB = 16
_SUBMITTED = ".submitted"  # exists while any job may be queued or running
_CLUSTER_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")
_POLL_SECONDS = 0.1
_QUEUE_SECONDS = 10


def _job_name(log_folder: Path) -> str:
    return "phonetk-" + hashlib.sha256(os.fsencode(log_folder)).hexdigest()[:8]


def _ask_slurm(program: str, log_folder: Path, *options: str) -> "subprocess.CompletedProcess[str]":
    """About this work directory's jobs alone."""
    ours = f"--name={_job_name(log_folder)}", f"--user={os.getuid()}"
    return subprocess.run([program, *options, *ours], capture_output=True, text=True)


def _unfinished(log_folder: Path) -> set[str] | None:
    """The ids of this work directory's jobs; None if the controller does not answer."""
    queue = _ask_slurm("squeue", log_folder, "--noheader", "--array", "--format=%i")
    return None if queue.returncode else set(queue.stdout.split())


def cancel_leftovers(log_folder: Path) -> None:
    """Jobs outlive a killed run, and would go on writing under the next one."""
    if not (log_folder / _SUBMITTED).exists():
        return
    if shutil.which("scancel"):
        _ask_slurm("scancel", log_folder)
        while _unfinished(log_folder):
            time.sleep(1)
    for pickled in log_folder.glob("*.pkl"):  # a later job may get the same id
        pickled.unlink()
    (log_folder / _SUBMITTED).unlink()


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """A job submitted from inside another would inherit its memory, its CPU binding and its task count."""
    inherited = [
        name for name in os.environ if name.startswith(("SLURM_", "SLURMD_")) and name not in _CLUSTER_VARIABLES
    ]
    hidden = {name: os.environ.pop(name) for name in inherited}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _run_all(function: Callable[[T], R], items: Sequence[T]) -> list[R] | PhonetkError:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit ignores it, which would hold up scancel
    try:
        return [function(item) for item in items]
    except INPUT_ERRORS as error:
        print(describe(error), file=sys.stderr)
        return PhonetkError(describe(error))


def run_on_slurm(
    function: Callable[[T], R], items: Sequence[T], label: str, slurm: SlurmSettings, parallel: int, log_folder: Path
) -> Iterator[R]:
    """Results in order, from one job array with at most `parallel` jobs running."""
    import submitit

    if not shutil.which("sbatch"):
        raise PhonetkError(f"{label}: cannot submit to Slurm: sbatch is not on PATH; rerun with --cmd local")
    size = min(-(-len(items) // parallel), _ITEMS_PER_JOB)
    groups = [items[first : first + size] for first in range(0, len(items), size)]
    resources: dict[str, Any] = {"partition": slurm.partition, "mem": slurm.memory_gb and f"{slurm.memory_gb}G"}
    write_text(log_folder / _SUBMITTED, "")
    try:
        try:
            executor = submitit.SlurmExecutor(log_folder, max_num_timeout=0)
            executor.update_parameters(
                job_name=_job_name(log_folder),
                time=slurm.minutes,
                array_parallelism=parallel,
                additional_parameters=slurm.sbatch,
                **{name: value for name, value in resources.items() if value},
            )
            with _outside_any_job():
                jobs = executor.map_array(_run_all, [function] * len(groups), groups)
        except RuntimeError as error:
            raise PhonetkError(f"{label}: cannot submit to Slurm: {str(error).splitlines()[0]}") from None
        for job in jobs:
            yield from _results(job, label, log_folder)
    except BaseException:
        _ask_slurm("scancel", log_folder)
        raise
    (log_folder / _SUBMITTED).unlink()


def _results(job: Any, label: str, log_folder: Path) -> list[Any]:
    # submitit asks sacct whether a job has died, but a cluster may keep no accounts; squeue always knows.
    asked, gone = time.monotonic(), False
    while not job.paths.result_pickle.exists():
        time.sleep(_POLL_SECONDS)
        if time.monotonic() - asked > _QUEUE_SECONDS:
            if gone:  # since the last look, which gave a network file system time to show the result
                raise PhonetkError(f"{label}: Slurm job {job.job_id} died; see {job.paths.stderr}")
            queued = _unfinished(log_folder)
            asked, gone = time.monotonic(), queued is not None and job.job_id not in queued
    if job.exception():
        raise PhonetkError(f"{label}: Slurm job {job.job_id} failed; see {job.paths.stderr}")
    results = job.result()
    for pickled in (job.paths.result_pickle, job.paths.submitted_pickle):
        pickled.unlink(missing_ok=True)
    if isinstance(results, PhonetkError):
        raise PhonetkError(f"{results} (Slurm job {job.job_id}; see {job.paths.stderr})")
    return results
