"""The packaged model on its test speakers' audio, degraded, converted or cut into words. For TIMIT work directories."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soxr
from scipy.signal import butter, sosfiltfilt

from benchmarks.measuring import print_table, run
from phonetk.audio.files import write_wav
from phonetk.events.targets import label_starts
from phonetk.io.ctm import read_ctm, read_events
from phonetk.io.data_dir import Utterance, write_tables
from phonetk.io.labels import read_phn, read_transcript
from phonetk.io.tsv import read_tsv
from phonetk.model import Model, PhonetkError
from phonetk.scoring import roc
from phonetk.segments import SAMPLE_RATE
from phonetk.workdir.lang import Lang

# Samples to (samples, rate, WAV subtype).
Change = Callable[[np.ndarray], tuple[np.ndarray, int, str]]
_RNG = np.random.default_rng(0)
_TELEPHONE = butter(6, [300, 3400], "bandpass", fs=SAMPLE_RATE, output="sos")
DEGRADED: dict[str, Change] = {
    "clean": lambda x: (x, SAMPLE_RATE, "PCM_16"),
    "white noise at 20 dB SNR": lambda x: (x + _RNG.normal(0, x.std() / 10, len(x)), SAMPLE_RATE, "PCM_16"),
    "300 to 3400 Hz at 8 kHz": lambda x: (soxr.resample(sosfiltfilt(_TELEPHONE, x), SAMPLE_RATE, 8000), 8000, "PCM_16"),
}
CONVERTED: dict[str, Change] = {
    "44.1 kHz stereo 24-bit": lambda x: (np.tile(soxr.resample(x, SAMPLE_RATE, 44100)[:, None], 2), 44100, "PCM_24"),
    "float": lambda x: (x, SAMPLE_RATE, "FLOAT"),
    "20 dB down, 16-bit": lambda x: (np.round(x * 3276.8) / 32768, SAMPLE_RATE, "PCM_16"),
}
_STOPS = frozenset("ptkbdg")


def _write(utterances: list[Utterance], change: Change, folder: Path) -> dict[str, str]:
    paths = {u.id: str(folder / u.speaker / f"{u.id}.wav") for u in utterances}
    for utterance in utterances:
        write_wav(Path(paths[utterance.id]), *change(utterance.samples()))
    return paths


def _matched(utterance: Utterance, peaks: np.ndarray) -> np.ndarray:
    phones = utterance.phones()
    return roc.match_peaks(
        label_starts(phones, _STOPS), peaks.reshape(-1, 2), sum(p.label not in _STOPS for p in phones)
    )


def _annotated(work: Path, audio: Path, out: Path) -> dict[str, np.ndarray]:
    run(f"phonetk annotate {work}/exp/final {audio} --out {out}")
    found: dict[str, list[list[float]]] = {path.stem: [] for path in audio.rglob("*.wav")}
    for row in read_tsv(out / "events.tsv"):
        found[Path(row["file"]).stem].append([float(row["time"]), float(row["score"])])
    return {key: np.array(rows).reshape(-1, 2) for key, rows in found.items()}


def measure(work: Path, scratch: Path, figures: dict[str, list[np.ndarray]]) -> None:
    """Adds this fold's evidence to `figures`: ROC rows for an EER, or values to average."""

    def add(name: str, values: object) -> None:
        figures.setdefault(name, []).append(np.asarray(values, float))

    utterances, model = Lang.of(work).labelled("test"), Model.load(work / "exp/final")
    for number, (name, change) in enumerate(DEGRADED.items()):
        data = scratch / f"degraded{number}"
        write_tables(
            data, {"wav.scp": _write(utterances, change, data), "utt2spk": {u.id: u.speaker for u in utterances}}
        )
        run(f"phonetk detect-bursts {work}/exp/final {data} {data}")
        peaks = read_events(data / "bursts.events")
        add(f"EER per non-stop phone, {name}", np.vstack([_matched(u, peaks[u.id]) for u in utterances]))
    plain = _annotated(work, scratch / "degraded0", scratch / "out")
    expected = [token[:3] for own in read_ctm(work / "exp/final/decode_test/hyp.ctm").values() for token in own]
    tokens = [(float(row["start"]), float(row["end"]), row["phone"]) for row in read_tsv(scratch / "out/tokens.tsv")]
    add("annotate's tokens that equal hyp.ctm's", [a == b for a, b in zip(tokens, expected, strict=True)])
    for number, (name, change) in enumerate(CONVERTED.items()):
        _write(utterances, change, scratch / f"converted{number}")
        moved = _annotated(work, scratch / f"converted{number}", scratch / f"out{number}")
        add(
            f"Bursts within 2 ms after: {name}",
            [(np.abs(moved[key][:, 0] - t) <= 0.002).any() for key in plain for t in plain[key][:, 0]],
        )
        add(f"Bursts, as a share of before: {name}", [sum(map(len, moved.values())) / sum(map(len, plain.values()))])
    for place, utterance in enumerate(utterances):
        kinds = _matched(utterance, plain[utterance.id])[:, roc.KIND]
        add("Bursts found by annotate", kinds[(kinds == roc.HIT) | (kinds == roc.MISSED)] == roc.HIT)
        samples, bursts, audio = (
            utterance.samples(),
            label_starts(utterance.phones(), _STOPS),
            Path(utterance.audio or ""),
        )
        for word in read_phn(audio.with_suffix(".wrd"), SAMPLE_RATE):
            inside = bursts[(bursts >= word.start) & (bursts < word.end)]
            clip = samples[round(word.start * SAMPLE_RATE) : round(word.end * SAMPLE_RATE)]
            times = np.array(
                [event.time for event in model.annotate((clip, SAMPLE_RATE)).events] if len(inside) else []
            )
            add(
                "Bursts found in single words, cut tight",
                [(np.abs(times + word.start - t) <= roc.TOLERANCE).any() for t in inside],
            )
        for name, other in (("Own", utterance), ("Wrong", utterances[place - 3])):
            try:
                text = read_transcript(Path(other.audio or "").with_suffix(".txt"))
                add(f"{name} transcripts flagged by align", [bool(model.align(audio, text).misfits)])
            except PhonetkError:  # a word that CMUdict lacks, or too many phones
                continue


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="+", type=Path, help="pooled")
    evidence: dict[str, list[np.ndarray]] = {}
    for folder in parser.parse_args().works:
        with tempfile.TemporaryDirectory() as temporary:
            measure(folder.resolve(), Path(temporary), evidence)
    pooled = {name: np.concatenate(parts) for name, parts in evidence.items()}
    rows = [
        [name, roc.roc(own).equal_error("other_phones")[0] if own.ndim == 2 else 100 * own.mean()]
        for name, own in pooled.items()
    ]
    print_table(["Measure", "Percent"], rows)
