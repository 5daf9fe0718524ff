"""Joining the text that jobs return into whole files."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from phonetk.io.files import atomic
from phonetk.jobs.checkpoints import checkpoint
from phonetk.jobs.shards import Shard

# One shard's lines of each kind of output.
Lines = dict[str, str]


def no_lines() -> Lines:
    """Lines to which any kind can be added."""
    return defaultdict(str)


def write_outputs(files: dict[str, Path], parts: Iterable[Lines]) -> None:
    """A kind that no shard gives gets no file."""
    with ExitStack() as stack:
        opened = {}
        for part in parts:
            for kind in files.keys() & part.keys():
                if kind not in opened:
                    temporary = stack.enter_context(atomic(files[kind]))
                    opened[kind] = stack.enter_context(temporary.open("w", encoding="utf-8"))
                opened[kind].write(part[kind])


@dataclass(frozen=True)
class _Saved:
    lines: Lines


def resumable(job: Callable[[Shard], Lines], folder: Path, shard: Shard) -> Lines:
    """A job's lines for one shard, kept in `folder` for a run that is interrupted."""
    return checkpoint(folder / str(shard.number), _Saved, lambda: _Saved(dict(job(shard)))).lines
