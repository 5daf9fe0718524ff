"""Running a function over many items: here, in local processes or on Slurm."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from phonetk.errors import PhonetkError
from phonetk.io.progress import progress_bar
from phonetk.jobs.slurm import run_on_slurm
from phonetk.jobs.summing import bundles, sum_over, tree_sum
from phonetk.settings import SlurmSettings

T = TypeVar("T")
R = TypeVar("R")


log = logging.getLogger(__name__)


def core_count() -> int:
    """Those that this process may use, within a container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def _end_with_parent() -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


class Jobs:
    """Workers live until it is closed, so that they import torch once. With `slurm`, logs go to `log_folder`."""

    def __init__(self, count: int | None = None, slurm: SlurmSettings | None = None, log_folder: Path = Path()) -> None:
        self.count, self._slurm, self._log_folder = count or core_count(), slurm, log_folder
        self._pool: ProcessPoolExecutor | None = None
        self._workers = 0
        self._bar = progress_bar(0, "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._bar.close()
        if self._pool:
            for worker in multiprocessing.active_children() if failure else ():
                worker.terminate()
            self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[T], R], items: Sequence[T], label: str) -> Iterator[R]:
        """Results in the order of the items. Only a few wait in memory at a time."""
        log.info("%s: %d jobs", label, len(items))
        self._bar.set_description_str(label, refresh=False)
        self._bar.total += len(items)
        if self._slurm and items:
            results = run_on_slurm(function, items, label, self._slurm, self.count, self._log_folder)
        else:
            results = (
                map(function, items)
                if min(self.count, len(items)) <= 1
                else self._locally(function, items, label, len(items))
            )
        for result in results:
            self._bar.update()
            yield result

    def stream(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """As `map`, on this machine, for items that are made as they are needed."""
        return self._locally(function, items, "excerpts", self.count) if self.count > 1 else map(function, items)

    def sum(self, function: Callable[[T], R], items: Sequence[T], label: str) -> R:
        """The results added up, to the same bits for any number of jobs."""
        return tree_sum(self.map(partial(sum_over, function), bundles(items, self.count), label))

    def _pool_of(self, workers: int) -> ProcessPoolExecutor:
        """No larger than the work has needed so far: tasks go to any worker, and each would import torch."""
        if self._pool is None or workers > self._workers:
            if self._pool:
                self._pool.shutdown()
            context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
            self._pool, self._workers = ProcessPoolExecutor(workers, context, _end_with_parent), workers
        return self._pool

    def _locally(self, function: Callable[[T], R], items: Iterable[T], label: str, most: int) -> Iterator[R]:
        pool = self._pool_of(min(self.count, most))
        waiting: deque[Future[R]] = deque()
        try:
            for item in items:
                waiting.append(pool.submit(function, item))
                if len(waiting) > 2 * self.count:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        except BrokenProcessPool:
            raise PhonetkError(f"{label}: a job was killed, perhaps for memory; rerun to resume") from None
