"""Each speaker's mean spectra over a data set, by which the product's recogniser normalises them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from phonetk.io.data_dir import Utterance
from phonetk.jobs.pool import Jobs
from phonetk.jobs.shards import Shard, make_shards
from phonetk.recogniser.speaker import pooled_spectra, spectrum_of


def _spectra(shard: Shard) -> list[np.ndarray]:
    return [spectrum_of(utterance.samples()) for utterance in shard.utterances]


def shards_with_spectra(utterances: Sequence[Utterance], jobs: Jobs) -> list[Shard]:
    """Shards that carry each speaker's mean spectra."""
    shards = make_shards(utterances)
    measured = chain.from_iterable(jobs.map(_spectra, shards, "speaker statistics"))
    by_speaker: dict[str, list[np.ndarray]] = {}
    for utterance, spectrum in zip(utterances, measured, strict=True):
        by_speaker.setdefault(utterance.speaker, []).append(spectrum)
    pooled = {speaker: pooled_spectra(np.array(spectra)) for speaker, spectra in by_speaker.items()}
    return [replace(shard, speakers={u.speaker: pooled[u.speaker] for u in shard.utterances}) for shard in shards]
