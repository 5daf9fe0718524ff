"""The numba backend: a phone loop is searched a whole frame at a time, and any other graph node by node."""

from collections.abc import Iterator, Sequence

import numpy as np

from phonetk.hmm.backends import BestPath, Task
from phonetk.hmm.backends.native.forward_backward import graph_posteriors
from phonetk.hmm.backends.native.loops import loop_path, loop_posteriors
from phonetk.hmm.backends.native.tokens import pass_tokens

_MOST_LOOP_CELLS = 2**23  # of (frames, nodes), which the search of a loop holds in float64


def _is_small_loop(task: Task) -> bool:
    return task.graph.as_loop is not None and 0 < task.scorer.frames * len(task.graph) <= _MOST_LOOP_CELLS


def _best_path(task: Task, beam: float | None) -> BestPath | None:
    if _is_small_loop(task):
        return loop_path(task)
    beams = [np.inf] if beam is None else [beam, 4 * beam, 16 * beam, np.inf]
    return next(filter(None, (pass_tokens(task, float(width)) for width in beams)), None)


class NativeBackend:
    """A Backend whose cost is that of the nodes within its beam."""

    def best_paths(self, tasks: Sequence[Task], beam: float | None = None) -> list[BestPath | None]:
        """As Backend.best_paths."""
        return [_best_path(task, beam) for task in tasks]

    def posteriors(self, tasks: Sequence[Task]) -> Iterator[np.ndarray | None]:
        """As Backend.posteriors."""
        for task in tasks:
            quick = loop_posteriors(task) if _is_small_loop(task) else None
            yield graph_posteriors(task) if quick is None else quick
