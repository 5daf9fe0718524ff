"""Between per-frame paths and timed phones."""

from collections.abc import Sequence

import numpy as np

from phonetk.hmm.graphs import STATES_PER_PHONE
from phonetk.segments import FRAME_ORIGIN, FRAME_SHIFT, Segment, frame_at


def token_bounds(path: np.ndarray) -> np.ndarray:
    """The first frame of each phone in a path of nodes or states, then the number of frames."""
    moved = np.ones(len(path), bool)
    np.not_equal(path[1:], path[:-1], out=moved[1:])
    entries = np.flatnonzero(moved)
    return np.append(entries[path[entries] % STATES_PER_PHONE == 0], len(path))


def token_phones(path: np.ndarray) -> np.ndarray:
    """The phone of each token in a path of states, shape (tokens,)."""
    return path[token_bounds(path)[:-1]] // STATES_PER_PHONE


def with_phones(states: np.ndarray, phones: np.ndarray) -> np.ndarray:
    """The same timing, with each token given a new phone."""
    spread = np.repeat(phones, np.diff(token_bounds(states)))
    return (STATES_PER_PHONE * spread + states % STATES_PER_PHONE).astype(states.dtype)


def token_times(bounds: np.ndarray, duration: float) -> np.ndarray:
    """Frame bounds on the audio's clock; the tokens cover all of it."""
    times = FRAME_ORIGIN + FRAME_SHIFT * bounds
    times[0], times[-1] = 0, duration
    return times


def timed(times: np.ndarray, labels: Sequence[str]) -> list[Segment]:
    """Segments between `times` (tokens + 1,), in seconds."""
    return list(map(Segment, times[:-1].tolist(), times[1:].tolist(), labels))


def path_segments(states: np.ndarray, labels: Sequence[str], duration: float) -> list[Segment]:
    """A path's tokens, on the frame grid, covering `duration` seconds."""
    if not len(states):
        return []
    return timed(token_times(token_bounds(states), duration), [labels[phone] for phone in token_phones(states)])


def spaced(bounds: np.ndarray, shortest: float) -> np.ndarray:
    """Nearby bounds, with the same ends, that are in order and at least `shortest` apart."""
    needed = shortest * np.arange(len(bounds))
    spare = np.clip(bounds - needed, bounds[0], bounds[-1] - needed[-1])
    # Pushing crowded bounds later and pushing them earlier both fit, and so does their mean.
    return needed + (np.maximum.accumulate(spare) + np.minimum.accumulate(spare[::-1])[::-1]) / 2


def bounds_from_times(segments: Sequence[Segment], frames: int, shortest: int = STATES_PER_PHONE) -> np.ndarray:
    """Frame bounds near the segments' times that give each at least `shortest` frames, and its gap after it."""
    wanted = np.array([0, *(frame_at(segment.start) for segment in segments[1:]), frames])
    return spaced(wanted, shortest).astype(np.int64)


def even_states(phones: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Per-frame states that divide each token evenly."""
    lengths = np.diff(bounds)
    token = np.repeat(np.arange(len(phones)), lengths)
    position = (np.arange(bounds[-1]) - bounds[token] + 0.5) / lengths[token]
    return (STATES_PER_PHONE * phones[token] + (STATES_PER_PHONE * position).astype(int)).astype(np.int32)


def windows_around(bounds: np.ndarray, slack: int) -> np.ndarray:
    """Windows for a phone chain's nodes that let each bound move by `slack` frames."""
    return np.repeat(np.column_stack([bounds[:-1] - slack, bounds[1:] + slack]), STATES_PER_PHONE, axis=0)
