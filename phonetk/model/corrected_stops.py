"""A speaker's stops as a person has left them on the bursts and vot tiers.

Times count, and the numbers in labels do not: people move a boundary and leave the old number in place.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from phonetk.events.stop import Source
from phonetk.model.records import Event
from phonetk.segments import Segment

REJECT = "reject"
SAME_TIME = 6e-5  # seconds; tables have four decimals
_FURTHEST_MOVE, _TOUCHING = 0.08, 0.02
_LONGEST_VOT = 0.4
_NEGATIVE = ("-", "−", "–", "neg")


class StopMarks(NamedTuple):
    """The times of a bursts tier, and every interval of a vot tier. Each is None if there is no such tier."""

    bursts: Sequence[float] | None
    vots: Sequence[Segment] | None


class CheckedStop(NamedTuple):
    """A row of events.tsv, and whether a person rejected it."""

    event: Event
    rejected: bool = False


def is_rejection(label: str) -> bool:
    """In any letter case, and also beside what the label said before."""
    return REJECT in label.casefold()


def _says_negative(interval: Segment) -> bool:
    return interval.label.casefold().replace(REJECT, "").strip().startswith(_NEGATIVE)


def _paired(old: Sequence[Segment], new: Sequence[Segment], reach: float) -> dict[int, int]:
    """The place in `new` for each of `old` that has one within reach, the most alike first. `new` is in order."""
    starts, costs = [segment.start for segment in new], []
    for place, segment in enumerate(old):
        here = bisect_left(starts, segment.start)
        costs += [
            (abs(new[other].start - segment.start) + abs(new[other].end - segment.end), place, other)
            for other in range(max(here - 2, 0), min(here + 3, len(new)))
            if new[other].overlap(segment) >= -reach
        ]
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for _, place, other in sorted(costs):
        if place not in pairs and other not in taken:
            pairs[place] = other
            taken.add(other)
    return pairs


def _points(times: Iterable[float]) -> list[Segment]:
    return [Segment(time, time, "") for time in times]


def _marked_intervals(now: Sequence[Segment], before: Sequence[Segment] | None) -> list[Segment]:
    """Those with a label; and among ours, a short one between two boundaries that were added, though it has none."""
    edges = {round(time, 4) for interval in before or () for time in interval[:2]}

    def is_added(place: int) -> bool:
        interval, neighbours = now[place], now[max(place - 1, 0) : place + 2]
        return (
            before is not None
            and len(neighbours) == 3
            and interval.end - interval.start < min(_LONGEST_VOT, *(n.end - n.start for n in neighbours[::2]))
            and not any(neighbour.label.strip() for neighbour in neighbours)
            and edges.isdisjoint(round(time, 4) for time in interval[:2])
        )

    return [interval for place, interval in enumerate(now) if interval.label.strip() or is_added(place)]


def _burst_and_other_end(interval: Segment, point: float | None, was_negative: bool) -> tuple[float, float]:
    """A burst point at one end says which way the interval runs. Without one, the label's sign does."""
    is_negative = _says_negative(interval) or (was_negative and is_rejection(interval.label))
    if point is not None:
        to_start, to_end = abs(point - interval.start), abs(point - interval.end)
        is_negative = to_end < to_start if min(to_start, to_end) <= SAME_TIME else is_negative
    return (interval.end, interval.start) if is_negative else (interval.start, interval.end)


def _with_times(event: Event, burst: float | None, other_end: float | None, source: Source) -> Event:
    """The model's closure onset, and its voicing onset after a lead, stay where they were."""
    changed = event._replace(source=source, vot=None, lead=None, lag=None, vot_confidence=None)
    if burst is None:
        return changed._replace(
            time=None, event="none", score=None, closure=None, closure_voiced=None, reason="burst deleted"
        )
    moved = burst - (burst if event.time is None else event.time)
    closure = round(event.closure + moved, 4) if event.closure and event.closure + moved > 0 else None
    changed = changed._replace(time=round(burst, 4), event="burst", closure=closure, reason=None)
    if other_end is None:
        return changed._replace(reason="no VOT interval")
    if abs(vot := round(other_end - burst, 4)) > _LONGEST_VOT:
        return changed._replace(reason=f"the VOT interval is over {_LONGEST_VOT} s")
    lag_after_lead = round(max(event.lag - moved, 0.0), 4) if event.lag else event.lag
    return changed._replace(vot=vot, lead=max(-vot, 0.0), lag=vot if vot >= 0 else lag_after_lead)


def _is_same(old: Segment | None, new: Segment | None) -> bool:
    if old is None or new is None:
        return old is new
    return abs(old.start - new.start) <= SAME_TIME and abs(old.end - new.end) <= SAME_TIME


def _checked(event: Event, old: Segment | None, point: float | None, interval: Segment | None) -> CheckedStop:
    """`old` is the VOT interval that was written for the event; `point` and `interval` are there now."""
    assert event.time is not None
    rejected = bool(interval and is_rejection(interval.label))
    has_moved = point is None or abs(point - event.time) > SAME_TIME
    if not has_moved and _is_same(old, interval):
        return CheckedStop(event, rejected)
    if point is None or interval is None:
        return CheckedStop(_with_times(event, point, None, "corrected"), rejected)
    burst, other_end = _burst_and_other_end(interval, point, (event.vot or 0) < 0)
    # Where the point and the interval's edge differ, the one that was moved is meant.
    return CheckedStop(_with_times(event, point if has_moved else burst, other_end, "corrected"), rejected)


def _added(points: Sequence[float], intervals: Sequence[Segment], blank: Event, source: Source) -> list[CheckedStop]:
    point_of, stops = _paired(intervals, _points(points), _TOUCHING), []
    for place, interval in enumerate(intervals):
        point = points[point_of[place]] if place in point_of else None
        burst, other_end = _burst_and_other_end(interval, point, False)
        event = _with_times(blank, burst if point is None else point, other_end, source)
        stops.append(CheckedStop(event, is_rejection(interval.label)))
    alone = sorted(set(range(len(points))) - set(point_of.values()))
    return stops + [CheckedStop(_with_times(blank, points[place], None, source)) for place in alone]


def given_stops(marks: StopMarks, blank: Event) -> list[CheckedStop]:
    """From tiers that phonetk has no record of writing. `blank` names the file and the speaker."""
    return _added(marks.bursts or (), _marked_intervals(marks.vots or (), None), blank, "given")


def corrected_stops(events: Sequence[Event], written: StopMarks, now: StopMarks, blank: Event) -> list[CheckedStop]:
    """The model's `events`, which were `written` so, and then those that were added.

    A whole tier that was removed changes nothing.
    """
    by_time = {event.time: event for event in events if event.time is not None}
    times = sorted(by_time)
    old_intervals = list(written.vots or ())
    points = times if now.bursts is None else list(now.bursts)
    intervals = old_intervals if now.vots is None else _marked_intervals(now.vots, old_intervals)

    ends = [time + (by_time[time].vot or 0) for time in times]
    spans = [Segment(min(pair), max(pair), "") for pair in zip(times, ends, strict=True)]
    old_of = _paired(spans, old_intervals, 0)
    point_of, interval_of = (
        _paired(_points(times), _points(points), _FURTHEST_MOVE),
        _paired(spans, intervals, _TOUCHING),
    )
    stops = [
        _checked(
            by_time[time],
            old_intervals[old_of[place]] if place in old_of else None,
            points[point_of[place]] if place in point_of else None,
            intervals[interval_of[place]] if place in interval_of else None,
        )
        for place, time in enumerate(times)
    ]
    new_points = [points[place] for place in sorted(set(range(len(points))) - set(point_of.values()))]
    new_intervals = [intervals[place] for place in sorted(set(range(len(intervals))) - set(interval_of.values()))]
    without_burst = [CheckedStop(event) for event in events if event.time is None]
    return [*stops, *without_burst, *_added(new_points, new_intervals, blank, "corrected")]
