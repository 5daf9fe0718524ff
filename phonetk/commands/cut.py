"""The extract and enhance commands, which write audio."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from phonetk.audio.files import read_original, wav_subtype, write_wav
from phonetk.commands.annotate import Given, given_for
from phonetk.commands.batch import Batch, Item, Result
from phonetk.commands.catalogue import Output
from phonetk.corpora.records import key_part
from phonetk.io.textgrid import WORD_TIERS
from phonetk.io.tsv import Cell
from phonetk.model import Measurement, Model, Selection

CLIPS = "clips.tsv"


def _extract_one(selection: Selection, margin: float, tiers: Sequence[str], model: Model, item: Item) -> Result:
    given = given_for(item, model.language) if tiers else Given(item, None, None)
    measurements = model.extract(
        item.audio, selection, item.speaker, given.tiers(tiers) or None, given.tiers((), WORD_TIERS)
    )
    (samples, rate), subtype = read_original(item.audio), wav_subtype(item.audio)
    rows: list[list[Cell | Path]] = []
    for token in measurements:
        whose = f"-{key_part(token.speaker)}" if token.speaker != item.speaker.name else ""
        path = item.output(f"/{round(1000 * token.start):07d}-{key_part(token.phone)}{whose}.wav")
        first, last = max(0, round((token.start - margin) * rate)), round((token.end + margin) * rate)
        write_wav(path, samples[first:last], rate, subtype)
        rows.append([path, *token._replace(file=item.entry.shown)])
    return Result({CLIPS: rows})


def extract(batch: Batch, selection: Selection, margin: float, tiers: Sequence[str] = ()) -> int:
    """A clip for each selected token, with `margin` seconds on either side. Returns the exit status."""
    return batch.run(
        partial(_extract_one, selection, margin, tiers), "clips", [Output(CLIPS, ["clip", *Measurement._fields])]
    )


def _enhance_one(selection: Selection, gain_db: float, model: Model, item: Item) -> Result:
    samples, rate = model.enhance(item.audio, gain_db, selection, item.speaker)
    write_wav(item.output(".wav"), samples, rate, wav_subtype(item.audio))
    return Result()


def enhance(batch: Batch, selection: Selection, gain_db: float) -> int:
    """Each recording with the selected tokens louder. Returns the exit status."""
    return batch.run(partial(_enhance_one, selection, gain_db), "louder", [])
