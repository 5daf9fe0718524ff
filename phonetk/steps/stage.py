"""Running one stage: it resumes after an interruption, and its outputs appear only once they are whole."""

import ctypes
import logging
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from phonetk import __version__
from phonetk.errors import PhonetkError
from phonetk.io.files import write_text
from phonetk.io.records import load_record, save_record
from phonetk.steps.jobs import Jobs
from phonetk.steps.provenance import STAGES, Stamp, changed_file
from phonetk.steps.slurm import cancel_leftovers
from phonetk.steps.work import Work, lock, read_json, write_json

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


def _publish(stage: Stage, number: int, settings: dict[str, Any], inputs: dict[str, str]) -> None:
    work = stage.work
    names = sorted(str(file.relative_to(stage.out)) for file in stage.out.rglob("[!.]*") if file.is_file())
    # Claimed before they are moved, so that an interrupted move is not taken for someone else's files.
    claims = work.private / f"claimed{number}.json"
    ours = {*(read_json(claims, list) or ())}
    if theirs := [name for name in names if name not in ours and (work.root / name).exists()]:
        raise PhonetkError(f"{work.root / theirs[0]}: not written by this recipe; move it, or choose another --work")
    write_json(claims, sorted({*ours, *names}))
    work.retire(number)
    for name in names:
        (work.root / name).parent.mkdir(parents=True, exist_ok=True)
        (stage.out / name).replace(work.root / name)
    stamp = Stamp(work.options.run, settings, inputs, work.digests.of_all(names))
    if stage.corpus:
        stamp.corpus = work.digests.name(stage.corpus)
        stamp.sources = work.sources(stamp.corpus, map(work.digests.name, stage.other_sources))
    write_json(work.private / f"stage{number}.json", stamp)
    shutil.rmtree(work.private / "outdated" / f"stage{number}", ignore_errors=True)


def _retire_outdated(work: Work, after: int) -> None:
    outdated = []
    for number in range(after + 1, len(STAGES)):
        stamp = work.stamp(number)
        if stamp and changed_file(stamp.inputs, work.inputs_of(number)):
            work.retire(number)
            outdated.append(number)
    if outdated and outdated[-1] > work.options.last_stage:
        log.warning("Later outputs are now outdated, and were moved to %s", work.private / "outdated")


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
    stamp, title = work.stamp(number), f"Stage {number}: {STAGES[number].name}"
    if stamp and stamp.run == work.options.run and under_run_script and not work.problem(number):
        print(f"{title} (already finished)", file=sys.stderr)
        _retire_outdated(work, number)
        return
    print(title, file=sys.stderr)
    settings, inputs = work.settings_of(number), work.inputs_of(number)
    partial = work.private / f"partial{number}"
    identity = [settings, inputs, __version__, str(work.root)]
    if number == 0 or read_json(partial / "identity.json", list) != msgspec.json.decode(msgspec.json.encode(identity)):
        shutil.rmtree(partial, ignore_errors=True)
        write_json(partial / "identity.json", identity)
    log_file = work.root / "log" / f"{number}-{STAGES[number].name}.log"
    write_text(log_file, f"# {shlex.join([sys.executable, '-m', 'phonetk', *sys.argv[1:]])}\n")
    handler = logging.FileHandler(log_file, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logging.getLogger("phonetk").addHandler(handler)
    slurm = work.settings.slurm if work.options.cmd == "slurm" else None
    try:
        with Jobs(work.options.nj, slurm, slurm_logs) as jobs:
            stage = Stage(work, partial / "out", partial / "scratch", jobs)
            body(stage)
        # From here on outputs leave `partial`, so an interrupted run must not resume from it.
        (partial / "identity.json").unlink()
        _publish(stage, number, settings, inputs)
        shutil.rmtree(partial)
        _retire_outdated(work, number)
        work.digests.save()
        log.info("finished")
    except BaseException as error:
        log.info("failed: %s", error, exc_info=not isinstance(error, PhonetkError))
        raise
    finally:
        logging.getLogger("phonetk").removeHandler(handler)
        handler.close()
