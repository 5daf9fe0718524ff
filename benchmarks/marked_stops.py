"""Scores VOT against people's marks, for any folder of marked stops.

    python -m benchmarks.marked_stops MODEL FOLDER [--conditions] [--adapt SET]

FOLDER/vot.tsv has the columns `file` (a recording under FOLDER), `burst` and `vot` (signed), in seconds, and may have
`set` and `speaker`. Each stop is measured in a window that reaches 30 to 100 ms past its marks, and with no window.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonetk.audio.files import read_audio
from phonetk.features.conditioning import conditioned
from phonetk.features.degrading import through_codec
from phonetk.io.tsv import read_tsv
from phonetk.model import Model, Segment
from phonetk.model.landmarks import load_landmarks
from phonetk.segments import SAMPLE_RATE
from phonetk.training.adapting_stops import MarkedVot, adapted_landmarks, judge_stops

TOLERANCE, SAME_BURST = 0.0101, 0.0201
ADAPTED_ON, SPLITS = 100, 4


class Mark(NamedTuple):
    file: str
    burst: float
    vot: float
    set: str
    speaker: str


def with_noise(samples: np.ndarray) -> np.ndarray:
    return samples + np.random.default_rng(0).normal(0, samples.std() / 10, len(samples)).astype(np.float32)


CONDITIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Opus, 24 kbit/s": lambda samples: through_codec(samples, "ogg", "libopus", 24000),
    "MP3, 64 kbit/s": lambda samples: through_codec(samples, "mp3", "libmp3lame", 64000),
    "White noise, 20 dB down": with_noise,
}


def measured_vots(model: Model, marks: Sequence[Mark], recordings: dict[str, np.ndarray], windows: bool) -> np.ndarray:
    """For each mark; NaN if there is no VOT, and infinite if no burst was found near it."""
    rng, by_file, found = np.random.default_rng(0), defaultdict(list), {}
    for mark in marks:
        by_file[mark.file].append(mark)
    for file, own in by_file.items():
        ends = (sorted([mark.burst, mark.burst + mark.vot]) for mark in own)
        spans = [
            Segment(max(a - rng.uniform(0.03, 0.1), 0), b + rng.uniform(0.03, 0.1), str(n))
            for n, (a, b) in enumerate(ends)
        ]
        events = model.annotate((recordings[file], SAMPLE_RATE), windows=spans if windows else None).events
        for mark, span in zip(own, spans, strict=True):
            near = [
                e
                for e in events
                if (e.phone == span.label if windows else abs((e.time or 0) - mark.burst) <= SAME_BURST)
            ]
            found[mark] = np.inf if not near else np.nan if near[0].vot is None else near[0].vot
    return np.array([found[mark] for mark in marks])


def print_row(name: str, marks: Sequence[Mark], vots: np.ndarray) -> None:
    truth = np.array([mark.vot for mark in marks])
    shares = (np.abs(vots - truth) <= TOLERANCE)[truth > 0], vots[truth > 0] < 0, vots[truth < 0] < 0, ~np.isinf(vots)
    print(f"| {name} | {len(marks)} |", *(f"{100 * share.mean():.1f} |" if len(share) else "|" for share in shares))


def print_adaptation(model: Model, marks: Sequence[Mark], recordings: dict[str, np.ndarray]) -> None:
    """Random speakers give ADAPTED_ON stops, and the others are the test. The interval resamples speakers."""
    origins = [max(round(mark.burst - 0.6, 3), 0) for mark in marks]
    stops = [
        MarkedVot(
            conditioned(recordings[m.file][round(o * SAMPLE_RATE) :][: round(1.2 * SAMPLE_RATE)]),
            m.burst - o,
            m.vot,
            m.speaker,
        )
        for m, o in zip(marks, origins, strict=True)
    ]
    rng, start, speakers = np.random.default_rng(0), load_landmarks(model.folder), sorted({m.speaker for m in marks})
    errors = np.zeros((len(speakers), 2))
    for _ in range(SPLITS):
        order = rng.permutation(speakers).tolist()
        training = sorted(stops, key=lambda stop: order.index(stop.speaker))[:ADAPTED_ON]
        test = [stop for stop in stops if stop.speaker not in {heard.speaker for heard in training}]
        for column, landmarks in enumerate([start, adapted_landmarks(start, training)]):
            np.add.at(
                errors[:, column], [speakers.index(stop.speaker) for stop in test], ~judge_stops(landmarks, test).right
            )
    drawn = errors[rng.integers(len(errors), size=(2000, len(errors)))].sum(axis=1)
    low, high = np.percentile(100 * (1 - drawn[:, 1] / drawn[:, 0]), [2.5, 97.5])
    before, after = errors.sum(axis=0)
    print(f"Errors: {before:.0f}, then {after:.0f}: {100 * (1 - after / before):.0f}% fewer ({low:.0f} to {high:.0f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--conditions", action="store_true", help="also after lossy coding and in noise")
    parser.add_argument("--adapt", metavar="SET", help="only measure what adapting to this set gains")
    arguments = parser.parse_args()
    model, rows = Model.load(arguments.model), read_tsv(arguments.folder / "vot.tsv")
    marks = [
        Mark(r["file"], float(r["burst"]), float(r["vot"]), r.get("set", ""), r.get("speaker", r["file"])) for r in rows
    ]
    recordings = {file: read_audio(arguments.folder / file) for file in {mark.file for mark in marks}}
    if arguments.adapt:
        print_adaptation(model, [mark for mark in marks if mark.set == arguments.adapt], recordings)
        return
    print("| | Stops | Positive within 10 ms | Positive called negative | Prevoiced called negative | Found |")
    started = time.process_time()
    vots = measured_vots(model, marks, recordings, windows=True)
    seconds = (time.process_time() - started) / len(marks)
    print_row("In windows", marks, vots)
    for name in sorted({mark.set for mark in marks} - {""}):
        print_row(
            f"Set {name}", [mark for mark in marks if mark.set == name], vots[[mark.set == name for mark in marks]]
        )
    for name, change in CONDITIONS.items() if arguments.conditions else ():
        print_row(name, marks, measured_vots(model, marks, {f: change(x) for f, x in recordings.items()}, windows=True))
    print_row("With no windows", marks, measured_vots(model, marks, recordings, windows=False))
    print(f"In windows, a stop costs {seconds:.4f} CPU seconds.")


if __name__ == "__main__":
    main()
