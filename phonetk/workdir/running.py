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

from phonetk.errors import PhonetkError, some
from phonetk.io.files import write_text
from phonetk.jobs.pool import Jobs
from phonetk.jobs.slurm import cancel_leftovers
from phonetk.workdir import layout
from phonetk.workdir.provenance import changed_file
from phonetk.workdir.publishing import Draft
from phonetk.workdir.stage_list import STAGES
from phonetk.workdir.work import Work, lock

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
        """The one for the papers' models."""
        return self.work.options.backend


def _retire_outdated(work: Work, after: int) -> None:
    outdated = []
    for number in range(after + 1, len(STAGES)):
        stamp = work.stamp(number)
        if stamp and changed_file(stamp.inputs, work.inputs_of(number)):
            work.retire(number)
            outdated.append(number)
    if outdated and outdated[-1] > work.options.last_stage:
        log.warning("Later outputs are now outdated, and were moved to %s", work.root / layout.OUTDATED)


def _keeps_edited_data(work: Work) -> bool:
    """Stage 0 never replaces a hand edit. If nothing else has changed, it has no need to run."""
    edited = work.edited(0)
    if edited and (problem := work.problem(0)):
        raise PhonetkError(
            f"{problem}, but running it would replace your edits: move {some(edited)} out of {work.root}"
        )
    return bool(edited)


def run_stage(folder: Path, number: int, body: Callable[[Stage], None]) -> None:
    """Checks what a stage needs, runs `body` unless it has finished, and publishes its outputs."""
    work = Work.open(folder)
    under_run_script = bool(os.environ.get("PHONETK_RESUME"))  # which holds the lock
    if not under_run_script:
        lock(work.root, os.open(work.root / layout.LOCK, os.O_WRONLY | os.O_CREAT))
    elif sys.platform == "linux":  # killing run.sh alone ends its stage too
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    slurm_logs = work.root / layout.SLURM_LOGS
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
    log_file = work.root / layout.log(number, STAGES[number].name)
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
