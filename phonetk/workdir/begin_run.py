"""The start of run.sh: lock the work directory, check the options against it, and remember them."""

import os
from pathlib import Path
from typing import Any

import msgspec

from phonetk.errors import PhonetkError
from phonetk.io.config import read_override
from phonetk.io.files import atomic, read_json, real_path, write_json
from phonetk.io.records import FORMAT_VERSION
from phonetk.plugins import BACKENDS, FRONT_ENDS, find_plugin
from phonetk.workdir import layout
from phonetk.workdir.stage_list import LAST_STAGE, STAGES
from phonetk.workdir.work import Options, Work, lock


def _follow_move(work: Work, old_root: str) -> None:
    """scp files hold absolute paths; after a move or a copy they must point into this directory."""
    for stamp in filter(None, map(work.stamp, STAGES)):
        for path in (work.root / name for name in stamp.outputs if name.endswith(".scp")):
            if path.exists():
                with atomic(path) as temporary:
                    temporary.write_bytes(
                        path.read_bytes().replace(os.fsencode(f" {old_root}/"), os.fsencode(f" {work.root}/"))
                    )


def begin_run(folder: Path, recipe: Path, first: int, last: int, given: dict[str, Any], lock_fd: int | None) -> None:
    """Checks a run's options and remembers them. The lock lasts as long as the caller keeps `lock_fd` open."""
    root = real_path(folder)
    if lock_fd is not None:
        lock(root, lock_fd)
    if not 0 <= first <= last <= LAST_STAGE:
        raise PhonetkError(f"--stage {first} --stop-stage {last}: stages go up from 0 to {LAST_STAGE}")
    before = read_json(root / layout.OPTIONS, Options) or Options(FORMAT_VERSION, str(root))
    if before.format_version > FORMAT_VERSION:
        raise PhonetkError(f"{root}: format {before.format_version} needs a newer phonetk")
    options = msgspec.structs.replace(before, format_version=FORMAT_VERSION, root=str(root), **given)
    if options.corpus and Path(options.corpus).is_relative_to(before.root):
        options.corpus = str(root / Path(options.corpus).relative_to(before.root))
    if options.corpus and not Path(options.corpus).is_dir():
        raise PhonetkError(f"{options.corpus}: the corpus folder does not exist")
    if not options.config:
        options.config_contents = {}
    elif "config" in given or Path(options.config).exists():
        options.config_contents = read_override(Path(options.config))
    work = Work(root, options, options.settings(recipe))
    find_plugin(BACKENDS, options.backend)
    find_plugin(FRONT_ENDS, work.settings.features.front_end)
    if before.root != str(root):
        _follow_move(work, before.root)
    work.require({need for number in range(first, last + 1) for need in STAGES[number].needs if need < first})
    finished = (stamp := work.stamp(before.last_stage)) and stamp.run == before.run
    options.run += bool(finished) or first != before.first_stage
    options.first_stage, options.last_stage = first, last
    work.digests.save()
    write_json(root / layout.SETTINGS, work.settings)
    write_json(root / layout.OPTIONS, options)
