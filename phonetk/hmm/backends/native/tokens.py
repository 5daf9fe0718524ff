"""The best path through any graph, by sparse token passing that scores only the states that it can reach."""

import numpy as np
from numba import njit

from phonetk.errors import PhonetkError
from phonetk.hmm.backends import BestPath, TableScorer, Task

MAX_TOKENS = 2**28
_USUAL_TOKENS = 2**21
_LONG_BLOCK = 1024
_SHORT_BLOCK = 32
_USUAL_ADVANCE = 11  # arcs in a short block; faster speech ends the block early
_NO_WINDOWS = np.zeros((0, 2), np.int64)


@njit(cache=True)
def _reachable_states(
    active: np.ndarray, steps: int, stop: int, first_arc: np.ndarray, targets: np.ndarray, states: np.ndarray,
    windows: np.ndarray, seen: np.ndarray, queue: np.ndarray, column: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """The states within `steps` arcs of the active nodes. Numbers them in `column`."""
    size = len(active)
    for i in range(size):
        queue[i], seen[active[i]] = active[i], True
    head = 0
    for _ in range(steps):
        level_end = size
        for node in queue[head:level_end]:
            for target in targets[first_arc[node] : first_arc[node + 1]]:
                if not seen[target] and (len(windows) == 0 or windows[target, 0] < stop):
                    queue[size], seen[target] = target, True
                    size += 1
        head = level_end
        if head == size:
            break
    column[:] = -1
    wanted = np.empty(len(column), np.int64)
    count = 0
    for node in queue[:size]:
        seen[node] = False
        if column[states[node]] < 0:
            column[states[node]], wanted[count] = count, states[node]
            count += 1
    return wanted[:count]


@njit(cache=True)
def _advance(
    scores: np.ndarray, frame: int, reach: int, beam: float,
    first_arc: np.ndarray, targets: np.ndarray, weights: np.ndarray,
    states: np.ndarray, windows: np.ndarray, column: np.ndarray, offered: np.ndarray, origin: np.ndarray,
    pending: np.ndarray, active: np.ndarray, value: np.ndarray, tokens: np.ndarray, count: int, used: int,
) -> tuple[int, int, int]:  # fmt: skip
    """Passes tokens through the frames of `scores`, until `tokens` might overflow or a state has no `column`.

    Every state within `reach` arcs has one.

    A token is (node, the token before it). The last `count` of the `used` ones are alive, on the
    nodes `active` with the scores `value`. Returns the frames done and the new count and use.
    """
    for row in range(len(scores)):
        if used + len(states) > len(tokens):
            return row, count, used
        touched = 0
        if frame + row == 0:
            for i in range(count):
                pending[i], offered[active[i]], origin[active[i]] = active[i], value[i], -1
            touched = count
        else:
            for i in range(count):
                node, score = np.uint64(active[i]), value[i]
                for arc in range(np.uint64(first_arc[node]), np.uint64(first_arc[node + np.uint64(1)])):
                    target, offer = np.uint64(targets[arc]), score + weights[arc]
                    if offer > offered[target]:
                        if offered[target] == -np.inf:
                            pending[touched] = target
                            touched += 1
                        offered[target], origin[target] = offer, used - count + i
        for i in range(touched if row >= reach else 0):
            node = np.uint64(pending[i])
            if column[np.uint64(states[node])] < 0:
                offered[pending[:touched]] = -np.inf
                return row, count, used
        best = -np.inf
        for i in range(touched):
            node = np.uint64(pending[i])
            inside = len(windows) == 0 or windows[node, 0] <= frame + row < windows[node, 1]
            value[i] = offered[node] + scores[row, np.uint64(column[np.uint64(states[node])])] if inside else -np.inf
            offered[node] = -np.inf
            if np.isnan(value[i]):
                return len(scores), 0, used
            best = max(best, value[i])
        count = 0
        cutoff = best - beam
        for i in range(touched):
            # Written whether or not it survives, because that branch cannot be predicted.
            score = value[i]
            active[count], value[count] = pending[i], score
            tokens[used + count, 0], tokens[used + count, 1] = pending[i], origin[np.uint64(pending[i])]
            count += score > cutoff
        used += count
    return len(scores), count, used


@njit(cache=True)
def _trace_back(tokens: np.ndarray, token: int, frames: int) -> np.ndarray:
    nodes = np.empty(frames, np.int32)
    for frame in range(frames - 1, -1, -1):
        nodes[frame], token = tokens[token, 0], tokens[token, 1]
    return nodes


@njit(cache=True)
def _forget_dead_ends(tokens: np.ndarray, count: int, used: int) -> int:
    """Keeps only the tokens that lead to one of the last `count`, in their order. Returns how many that is."""
    place = np.zeros(used, np.int32)
    place[used - count :] = 1
    for token in range(used - 1, -1, -1):
        if place[token] and tokens[token, 1] >= 0:
            place[tokens[token, 1]] = 1
    kept = 0
    for token in range(used):
        if place[token]:
            before = tokens[token, 1]
            tokens[kept, 0], tokens[kept, 1] = tokens[token, 0], place[before] if before >= 0 else -1
            place[token] = kept
            kept += 1
    return kept


def pass_tokens(task: Task, beam: float) -> BestPath | None:
    """The best path that stays within `beam` of each frame's best score."""
    graph, scorer = task
    size, frames = len(graph), scorer.frames
    windows = _NO_WINDOWS if graph.windows is None else graph.windows
    # A short block keeps few states in reach. Windows do that already, and a table has nothing to save.
    saves_scoring = graph.is_left_to_right and graph.windows is None and not isinstance(scorer, TableScorer)
    block, reach = (_SHORT_BLOCK, _USUAL_ADVANCE) if saves_scoring else (_LONG_BLOCK, _LONG_BLOCK)
    column = np.empty(graph.states.max() + 1, np.int64)
    seen, offered, value = np.zeros(size, np.bool_), np.full(size, -np.inf), np.empty(size)
    origin, pending, active = np.empty((3, size), np.int64)
    starts = np.flatnonzero(graph.initial > -np.inf)
    count, used = len(starts), 0
    active[:count], value[:count] = starts, graph.initial[starts]
    tokens = np.empty((size + min(frames * min(size, 64), _USUAL_TOKENS), 2), np.int32)
    frame = 0
    while frame < frames:
        if used + size > len(tokens):
            if len(tokens) > MAX_TOKENS:
                raise PhonetkError(f"the search passed its limit of {MAX_TOKENS} tokens: cut the recording up")
            used = _forget_dead_ends(tokens, count, used)
            if 2 * (used + size) > len(tokens):
                tokens.resize((2 * len(tokens) + size, 2), refcheck=False)
        stop = min(frame + block, frames)
        states = _reachable_states(
            active[:count], min(stop - frame, reach), stop, graph.first_arc, graph.targets, graph.states, windows,
            seen, pending, column,
        )  # fmt: skip
        done, count, used = _advance(
            scorer.scores(frame, stop, states), frame, reach, beam, graph.first_arc, graph.targets, graph.weights,
            graph.states, windows, column, offered, origin, pending, active, value, tokens, count, used,
        )  # fmt: skip
        if count == 0:
            return None
        frame += done
    totals = value[:count] + graph.final[active[:count]]
    if not frames or not np.isfinite(totals.max()):
        return None
    return BestPath(_trace_back(tokens, used - count + int(totals.argmax()), frames), float(totals.max()))
