"""What a report is made from, and the sections that it is made of."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from phonetk.events.filters import Filter
from phonetk.io.data_dir import Utterance
from phonetk.io.tsv import Table
from phonetk.scoring.outputs import Outputs


@dataclass(frozen=True)
class Loop:
    """One variant of the elitist loop: its accuracy terms (iterations, utterances, groups, 2) and table rows."""

    terms: np.ndarray
    rows: list[dict[str, str]]


@dataclass(frozen=True)
class Material:
    """`filters` holds detector C for each test utterance; `shown` is the utterance to plot, if one was chosen."""

    notes: list[str]
    results: Table
    outputs: Outputs
    utterances: dict[str, Utterance]
    loops: dict[str, Loop]
    filters: dict[str, Filter]
    shown: str | None


class Clip(NamedTuple):
    """A WAV to play, with a PNG above it if it has one."""

    caption: str
    wav: bytes
    picture: bytes | None = None


@dataclass(frozen=True)
class Section:
    """`name` is the anchor and the stem of its TSV. `figure` is a PNG."""

    name: str
    title: str
    text: str
    figure: bytes | None = None
    table: Table | None = None
    folded: bool = False
    clips: list[Clip] = field(default_factory=list)
