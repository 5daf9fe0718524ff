"""One round of the elitist loop for one utterance: which tokens stay elite, and how the round went."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from phonetk.scoring.time_alignment import warp
from phonetk.segments import Segment

COUNTS = ("tokens", "ok", "substituted", "omitted", "inserted")
TOKENS, OK, SUBSTITUTED, OMITTED, INSERTED = range(5)


class Tokens(NamedTuple):
    """An utterance's phones under their plain labels, and whether each is demoted."""

    segments: Sequence[Segment]
    demoted: Sequence[bool]


def relabel(labelled: Tokens, recognised: Tokens, targets: Collection[str]) -> tuple[list[bool], np.ndarray]:
    """The new demotion flags, and COUNTS for all phones and for the targets, shape (2, 5).

    A token stays elite only if it was elite and its own elite model recognised it. Labels carry
    no context, so a confusion between one phone's contexts is correct.
    """
    (reference, demoted), (hypothesis, hypothesis_demoted) = labelled, recognised
    partner = warp(reference, hypothesis)
    of_all, of_targets = [0] * len(COUNTS), [0] * len(COUNTS)

    def count(token: Segment, outcome: int) -> None:
        of_all[outcome] += 1
        of_targets[outcome] += token.label in targets

    flags = []
    for r, token in enumerate(reference):
        h = partner.get(r)
        kept = not demoted[r] and h is not None and hypothesis[h].label == token.label and not hypothesis_demoted[h]
        flags.append(not kept)
        count(token, TOKENS)
        if not demoted[r]:
            count(token, OK if kept else OMITTED if h is None else SUBSTITUTED)
    paired = set(partner.values())
    for h, token in enumerate(hypothesis):
        if h not in paired and not hypothesis_demoted[h]:
            count(token, INSERTED)
    return flags, np.array([of_all, of_targets])


def accuracy_terms(counts: np.ndarray) -> np.ndarray:
    """The numerator and denominator of the paper's accuracy, (Ok - Ins) / (Ok + Sub + Omi), on the last axis."""
    return np.stack([counts[..., OK] - counts[..., INSERTED], counts[..., OK:INSERTED].sum(axis=-1)], axis=-1)
