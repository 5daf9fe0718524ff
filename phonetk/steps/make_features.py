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
from phonetk.settings import FeatureSettings
from phonetk.steps.jobs import Shard, make_shards
from phonetk.steps.lang import Lang
from phonetk.steps.stage import Stage, checkpoint


@dataclass(frozen=True)
class _Offsets:
    feats: dict[str, int]
    multitaper: dict[str, int]


def _extract(settings: FeatureSettings, out: Path, scratch: Path, shard: Shard) -> _Offsets:
    def compute() -> _Offsets:
        streams: list[tuple[str, np.ndarray]] = []

        def features() -> Iterable[tuple[str, np.ndarray]]:
            for utterance in shard.utterances:
                samples = utterance.samples()
                streams.append((utterance.id, multitaper(samples, settings.tapers)))
                yield utterance.id, load_front_end(settings).extract(samples)

        offsets = write_ark(out / f"arks/feats.{shard.number}.ark", features())
        return _Offsets(offsets, write_ark(out / f"arks/multitaper.{shard.number}.ark", streams))

    return checkpoint(scratch / str(shard.number), _Offsets, compute)


def make_features(stage: Stage) -> None:
    root, settings = stage.work.root, stage.work.settings.features
    lang = Lang.of(root)
    load_front_end(settings)  # a missing extra is one error, not one for each job
    for name in lang.sets:
        shards, folder = make_shards(lang.data(name)), f"data/{name}"
        extract = partial(_extract, settings, stage.out / folder, stage.scratch / name)
        results = list(zip(shards, stage.jobs.map(extract, shards, f"features of {name}"), strict=True))
        for table in ("feats", "multitaper"):
            locations = {
                key: f"{root}/{folder}/arks/{table}.{shard.number}.ark:{offset}"
                for shard, offsets in results
                for key, offset in getattr(offsets, table).items()
            }
            write_pairs(stage.out / folder / f"{table}.scp", locations)
