"""Jobs on a Slurm cluster, through submitit."""

import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import submitit

from phonetk.errors import PhonetkError
from phonetk.settings import SlurmSettings

T = TypeVar("T")
R = TypeVar("R")

_ITEMS_PER_JOB = 16


def _run_all(function: Callable[[T], R], items: Sequence[T]) -> list[R] | PhonetkError:
    try:
        return [function(item) for item in items]
    except PhonetkError as error:
        return error


def run_on_slurm(
    function: Callable[[T], R],
    items: Sequence[T],
    label: str,
    slurm: SlurmSettings,
    parallel: int,
    log_folder: Path,
) -> Iterator[R]:
    size = min(-(-len(items) // parallel), _ITEMS_PER_JOB)
    groups = [items[first : first + size] for first in range(0, len(items), size)]
    resources: dict[str, Any] = {
        "partition": slurm.partition,
        "mem": slurm.memory_gb and f"{slurm.memory_gb}G",
    }
    try:
        executor = submitit.SlurmExecutor(log_folder, max_num_timeout=0)
        executor.update_parameters(
            job_name="phonetk",
            time=slurm.minutes,
            array_parallelism=parallel,
            additional_parameters=slurm.sbatch,
            **{name: value for name, value in resources.items() if value},
        )
        jobs = executor.map_array(_run_all, [function] * len(groups), groups)
    except RuntimeError as error:
        raise PhonetkError(f"{label}: cannot submit to Slurm: {str(error).splitlines()[0]}") from None
    try:
        while jobs:
            yield from _slurm_results(jobs[0], label)
            jobs.pop(0)
    finally:
        for job in jobs:
            job.cancel(check=False)


def _slurm_results(job: Any, label: str) -> list[Any]:
    # submitit asks sacct whether a job has died, but a cluster may keep no accounts; squeue always knows.
    polls = 0
    while not job.paths.result_pickle.exists():
        time.sleep(0.2)
        polls += 1
        if polls % 50 == 0:
            queue = subprocess.run(["squeue", "-h", "-j", job.job_id], capture_output=True, text=True)
            if not queue.stdout.strip() and (queue.returncode == 0 or "Invalid job id" in queue.stderr):
                time.sleep(5)  # a network file system may show the result late
                if not job.paths.result_pickle.exists():
                    raise PhonetkError(f"{label}: Slurm job {job.job_id} died; see {job.paths.stderr}")
    if job.exception():
        raise PhonetkError(f"{label}: Slurm job {job.job_id} failed; see {job.paths.stderr}")
    results = job.result()
    for pickled in (job.paths.result_pickle, job.paths.submitted_pickle):
        pickled.unlink(missing_ok=True)
    if isinstance(results, PhonetkError):
        raise PhonetkError(f"{results} (Slurm job {job.job_id}; see {job.paths.stderr})")
    return results
