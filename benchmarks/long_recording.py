"""annotate, align and measure on one sentence and on long recordings, on one core. For a TIMIT work directory."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.measuring import print_machine, print_table, run
from phonetk.audio.files import write_wav
from phonetk.io.files import write_text
from phonetk.io.labels import read_transcript
from phonetk.io.tsv import read_tsv
from phonetk.segments import SAMPLE_RATE
from phonetk.text.lexicon import CMUDICT, load_lexicon, split_unknown
from phonetk.text.words import spoken_words
from phonetk.workdir.lang import Lang

_GRID = SAMPLE_RATE // 25  # every model's frames fall alike in each repeat


def measure(work: Path, folder: Path, model: str, lengths: Sequence[float]) -> None:
    """The long recordings repeat the test set, so any artefact shows as a difference between repeats."""
    lexicon, spoken = load_lexicon(CMUDICT), []
    for utterance in Lang.of(work).data("test"):
        text = read_transcript(Path(utterance.audio or "").with_suffix(".txt"))
        if all(word in lexicon for word in split_unknown(spoken_words(text, "en"), lexicon)):
            spoken.append((utterance.samples(), text))
    period = np.concatenate([samples for samples, _ in spoken])
    period, text = period[: len(period) // _GRID * _GRID], " ".join(text for _, text in spoken) + "\n"
    seconds = len(period) / SAMPLE_RATE
    repeats = [int(np.ceil(length / seconds)) for length in lengths]
    rows = []
    for samples, words in (spoken[0], *((np.tile(period, count), text * count) for count in repeats)):
        write_wav(folder / "a.wav", samples)
        write_text(folder / "a.txt", words)
        length = len(samples) / SAMPLE_RATE
        for command in ("annotate", "align", "measure"):
            script = f"phonetk {command} {model} a.wav --out out --nj 1 || test -s out/tokens.tsv"
            cost = [run(script, folder) for _ in range(2 if length < seconds else 1)][-1]
            starts = np.array([float(row["start"]) for row in read_tsv(folder / "out/tokens.tsv")])
            second, inner = (
                starts[(starts >= seconds) & (starts < 2 * seconds)] - seconds,
                starts[(starts >= seconds) & (starts < length - seconds)],
            )
            same = (
                100 * float(np.mean([np.abs(second - t % seconds).min() <= 0.001 for t in inner]))
                if len(inner) and command != "measure"
                else ""
            )
            rows.append([command, round(length), cost.wall, round(length / cost.wall), round(cost.megabytes), same])
    print_machine()
    print_table(
        ["Command", "Audio, s", "Wall, s", "Times real time", "Peak MB", "Boundaries alike in all repeats, %"], rows
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--starter", action="store_true", help="in place of the work directory's model")
    parser.add_argument("--seconds", type=float, nargs="+", default=[600, 3600])
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    with tempfile.TemporaryDirectory() as temporary:
        measure(work, Path(temporary), "starter" if arguments.starter else f"{work}/exp/final", arguments.seconds)
