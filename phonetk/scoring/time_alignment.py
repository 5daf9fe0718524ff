"""Pairing reference and recognised tokens by time as well as by label."""

from collections.abc import Iterator, Sequence

from phonetk.segments import Segment

_TOUCHING = 1e-6


def overlapping_pairs(reference: Sequence[Segment], hypothesis: Sequence[Segment]) -> Iterator[tuple[int, int, float]]:
    """(reference index, hypothesis index, shared seconds), in order; both sides are in time order."""
    r = h = 0
    while r < len(reference) and h < len(hypothesis):
        shared = reference[r].overlap(hypothesis[h])
        if shared > _TOUCHING:
            yield r, h, shared
        if reference[r].end <= hypothesis[h].end:
            r += 1
        else:
            h += 1


def warp(reference: Sequence[Segment], hypothesis: Sequence[Segment]) -> dict[int, int]:
    """Time-aware DTW: reference index to hypothesis index, one to one and in order.

    Only tokens that overlap can pair. The alignment has the most equal labels, then the most
    pairs, then the most shared time. Tokens left over are omissions and insertions.
    """
    pairs = list(overlapping_pairs(reference, hypothesis))
    # best[k] is the best alignment within the first k pairs: (its merit, its last pair, where it came from).
    best: list[tuple[tuple[int, int, float], int, int]] = [((0, 0, 0.0), -1, 0)]
    first_of_r: dict[int, int] = {}
    first_of_h: dict[int, int] = {}
    for index, (r, h, shared) in enumerate(pairs):
        free = min(first_of_r.setdefault(r, index), first_of_h.setdefault(h, index))
        equal, paired, seconds = best[free][0]
        merit = equal + (reference[r].label == hypothesis[h].label), paired + 1, seconds + shared
        best.append((merit, index, free) if merit > best[-1][0] else best[-1])
    chosen = []
    _, index, free = best[-1]
    while index >= 0:
        chosen.append(pairs[index][:2])
        _, index, free = best[free]
    return dict(reversed(chosen))


def correct_tokens(reference: Sequence[Segment], hypothesis: Sequence[Segment]) -> list[bool]:
    """Whether each recognised token overlaps a reference token of its label: one to one, most confident first."""
    candidates = [
        (h, r) for r, h, _ in overlapping_pairs(reference, hypothesis) if reference[r].label == hypothesis[h].label
    ]
    correct = [False] * len(hypothesis)
    taken: set[int] = set()
    for h, r in sorted(candidates, key=lambda pair: -(hypothesis[pair[0]].confidence or 0)):
        if not correct[h] and r not in taken:
            correct[h] = True
            taken.add(r)
    return correct
