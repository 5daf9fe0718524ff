"""Running one stage: it resumes after an interruption, and its outputs appear only once they are whole."""

import ctypes
import logging
import os
import shlex
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from phonetk.errors import PhonetkError, some
from phonetk.io.files import write_text
from phonetk.io.records import load_record, save_record
from phonetk.steps.jobs import Jobs
from phonetk.steps.provenance import STAGES, changed_file
from phonetk.steps.publishing import Draft
from phonetk.steps.slurm import cancel_leftovers
from phonetk.steps.work import Work, lock

T = TypeVar("T")
_PR_SET_PDEATHSIG = 1
log = logging.getLogger(__name__)


@dataclass
class Stage:
    """A running stage writes under `out`, which mirrors the work directory, and keeps checkpoints in `scratch`."""

    work: Work
    out: Path
    scratch: Path
    jobs: Jobs
    corpus: Path | None = None
    other_sources: list[Path] = field(default_factory=list)

    @property
    def backend(self) -> str:
        return self.work.options.backend


def checkpoint(path: Path, kind: type[T], compute: Callable[[], T]) -> T:
    """Computes and stores a result, unless an interrupted run already has."""
    if not path.exists():
        save_record(path, compute())
    return load_record(path, kind)


def _retire_outdated(work: Work, after: int) -> None:
    outdated = []
    for number in range(after + 1, len(STAGES)):
        stamp = work.stamp(number)
        if stamp and changed_file(stamp.inputs, work.inputs_of(number)):
            work.retire(number)
            outdated.append(number)
    if outdated and outdated[-1] > work.options.last_stage:
        log.warning("Later outputs are now outdated, and were moved to %s", work.private / "outdated")


def _keeps_edited_data(work: Work) -> bool:
    """Stage 0 never replaces a hand edit. If nothing else has changed, it has no need to run."""
    edited = work.edited(0)
    if edited and (problem := work.problem(0)):
        raise PhonetkError(
            f"{problem}, but running it would replace your edits: move {some(edited)} out of {work.root}"
        )
    return bool(edited)


def run_stage(folder: Path, number: int, body: Callable[[Stage], None]) -> None:
    work = Work.open(folder)
    under_run_script = bool(os.environ.get("PHONETK_RESUME"))  # which holds the lock
    if not under_run_script:
        lock(work.root, os.open(work.private / "lock", os.O_WRONLY | os.O_CREAT))
    elif sys.platform == "linux":  # killing run.sh alone ends its stage too
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    slurm_logs = work.root / "log" / "slurm"
    cancel_leftovers(slurm_logs)
    work.require(STAGES[number].needs)
    draft = Draft(work, number)
    stamp, title = work.stamp(number), f"Stage {number}: {STAGES[number].name}"
    resumed = stamp and stamp.run == work.options.run and under_run_script and not work.problem(number)
    if resumed or (number == 0 and _keeps_edited_data(work)):
        print(f"{title} ({'already finished' if resumed else 'kept, because data/ has been edited'})", file=sys.stderr)
        draft.discard()
        _retire_outdated(work, number)
        return
    print(title, file=sys.stderr)
    draft.begin()
    log_file = work.root / "log" / f"{number}-{STAGES[number].name}.log"
    write_text(log_file, f"# {shlex.join([sys.executable, '-m', 'phonetk', *sys.argv[1:]])}\n")
    handler = logging.FileHandler(log_file, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logging.getLogger("phonetk").addHandler(handler)
    slurm = work.settings.slurm if work.options.cmd == "slurm" else None
    try:
        with Jobs(work.options.nj, slurm, slurm_logs) as jobs:
            stage = Stage(work, draft.out, draft.scratch, jobs)
            if not draft.is_whole:
                body(stage)
        draft.publish(stage.corpus, stage.other_sources)
        _retire_outdated(work, number)
        work.digests.save()
        log.info("finished")
    except BaseException as error:
        log.info("failed: %s", error, exc_info=not isinstance(error, PhonetkError))
        raise
    finally:
        logging.getLogger("phonetk").removeHandler(handler)
        with suppress(OSError):  # on a full disk, the failed output is the message
            handler.close()
