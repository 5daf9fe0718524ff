"""Stage 1: the 10 ms features and the 1 ms stream of every set, into arks."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from phonetk.features.front_end import load_front_end
from phonetk.features.multitaper import multitaper
from phonetk.io.files import write_pairs
from phonetk.io.tables import write_ark
from phonetk.jobs.checkpoints import checkpoint
from phonetk.jobs.shards import Shard, make_shards
from phonetk.settings import FeatureSettings
from phonetk.workdir import layout
from phonetk.workdir.lang import Lang
from phonetk.workdir.running import Stage


@dataclass(frozen=True)
class _Offsets:
    """For each table, where each utterance is in its ark."""

    by_table: dict[str, dict[str, int]]


def _extract(settings: FeatureSettings, name: str, out: Path, scratch: Path, shard: Shard) -> _Offsets:
    def compute() -> _Offsets:
        streams: list[tuple[str, np.ndarray]] = []

        def features() -> Iterable[tuple[str, np.ndarray]]:
            for utterance in shard.utterances:
                samples = utterance.samples()
                streams.append((utterance.id, multitaper(samples, settings.tapers)))
                yield utterance.id, load_front_end(settings).extract(samples)

        tables = {"feats": features(), "multitaper": streams}
        return _Offsets(
            {
                table: write_ark(out / layout.ark(name, table, shard.number), entries)
                for table, entries in tables.items()
            }
        )

    return checkpoint(scratch / name / str(shard.number), _Offsets, compute)


def run(stage: Stage) -> None:
    """Writes feats.scp, multitaper.scp and their arks into each data directory."""
    root, settings = stage.work.root, stage.work.settings.features
    lang = Lang.of(root)
    load_front_end(settings)  # a missing extra is one error, not one for each job
    for name in lang.sets:
        shards = make_shards(lang.data(name))
        results = stage.jobs.map(
            partial(_extract, settings, name, stage.out, stage.scratch), shards, f"features of {name}"
        )
        locations: dict[str, dict[str, str]] = {}
        for shard, result in zip(shards, results, strict=True):
            for table, offsets in result.by_table.items():
                ark = root / layout.ark(name, table, shard.number)
                locations.setdefault(table, {}).update({key: f"{ark}:{offset}" for key, offset in offsets.items()})
        for table, lines in locations.items():
            write_pairs(stage.out / layout.data(name) / f"{table}.scp", lines)
