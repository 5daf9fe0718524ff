"""Choosing the acoustic scale and the phone bonus on held-out training speech."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from phonetk.hmm.backends import TableScorer, load_backend
from phonetk.hmm.paths import token_phones
from phonetk.hmm.search import Search
from phonetk.io.data_dir import Utterance
from phonetk.io.tsv import Table, write_tsv
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.scoring.error_rate import count_errors, error_rate
from phonetk.settings import SearchSettings


def search_grid(settings: SearchSettings) -> list[tuple[float, float]]:
    """Every pair of acoustic scale and phone bonus."""
    return list(product(settings.acoustic_scales, settings.phone_bonuses))


def at_point(search: Search, settings: SearchSettings, scale: float, bonus: float) -> Search:
    """The search with these weights, and the settings' beam."""
    return replace(search, scale=scale, bonus=bonus, beam=settings.beam, transition_weight=settings.transition_weight)


def grid_errors(
    search: Search, tables: Sequence[np.ndarray], utterances: Sequence[Utterance], phones: PhoneSet,
    settings: SearchSettings, backend: str,
) -> np.ndarray:  # fmt: skip
    """Error counts, shape (grid points, 4), against the utterances' alignments. `tables` are unscaled scores."""
    scored = np.array([phones.scoring_label(label) for label in search.labels])
    references = [scored[token_phones(utterance.states())].tolist() for utterance in utterances]
    counts = []
    for scale, bonus in search_grid(settings):
        scorers = [TableScorer(table, scale) for table in tables]
        paths = at_point(search, settings, scale, bonus).decode(scorers, load_backend(backend))
        hypotheses = (scored[token_phones(states)].tolist() for states in paths)
        counts.append(np.sum(list(map(count_errors, references, hypotheses)), axis=0))
    return np.array(counts)


def tuned(search: Search, counts: np.ndarray, settings: SearchSettings, table: Path) -> Search:
    """Also writes every grid point's error rate to `table`."""
    rows = [(*point, error_rate(errors)) for point, errors in zip(search_grid(settings), counts, strict=True)]
    write_tsv(table, Table(["acoustic_scale", "phone_bonus", "held_out_per"], rows), 2)
    scale, bonus, _ = min(rows, key=lambda row: row[2])
    return at_point(search, settings, scale, bonus)
