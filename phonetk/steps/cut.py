"""The extract and enhance commands, which write audio."""

from functools import partial
from itertools import chain

from phonetk.corpora.records import key_part
from phonetk.errors import PhonetkError
from phonetk.io.audio import read_original, wav_subtype, write_wav
from phonetk.io.tsv import Cell, tsv_writer
from phonetk.model import Measurement, Model, Selection
from phonetk.steps.batch import Batch, Item


def _extract_one(selection: Selection, margin: float, model: Model, item: Item) -> list[list[Cell]]:
    measurements = model.extract(item.audio, selection, item.speaker)
    (samples, rate), subtype = read_original(item.audio), wav_subtype(item.audio)
    rows: list[list[Cell]] = []
    for token in measurements:
        path = item.stem / f"{round(1000 * token.start):07d}-{key_part(token.phone)}.wav"
        write_wav(
            path,
            samples[max(0, round((token.start - margin) * rate)) : round((token.end + margin) * rate)],
            rate,
            subtype,
        )
        rows.append([str(path), *token])
    return rows


def extract(batch: Batch, selection: Selection, margin: float) -> None:
    results = batch.run(partial(_extract_one, selection, margin))
    if (first := next(results, None)) is not None:
        with tsv_writer(batch.out / "clips.tsv", ["clip", *Measurement._fields]) as write:
            write(chain(first, chain.from_iterable(results)))


def _enhance_one(selection: Selection, gain_db: float, model: Model, item: Item) -> None:
    write_wav(
        item.output(".wav"),
        *model.enhance(item.audio, gain_db, selection, item.speaker),
        wav_subtype(item.audio),
    )


def _keep_recordings_safe(items: list[Item]) -> None:
    folders = {item.audio.resolve().parent for item in items} | {item.audio.parent.resolve() for item in items}
    for item in items:
        if item.stem.parent.resolve() in folders:
            raise PhonetkError(
                f"{item.output('.wav')} would be among the recordings, and could replace one: choose another --out"
            )


def enhance(batch: Batch, selection: Selection, gain_db: float) -> None:
    list(batch.run(partial(_enhance_one, selection, gain_db), _keep_recordings_safe))
