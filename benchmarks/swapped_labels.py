"""The TIMIT sample through egs/custom: as TextGrids, with whole stops, and from its text alone."""

import argparse
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.kills import results
from benchmarks.measuring import ROOT, print_table, run
from phonetk.audio.files import audio_duration
from phonetk.events.filters import Filter, pick_peaks
from phonetk.io.config import read_yaml, write_yaml
from phonetk.io.ctm import read_ctm
from phonetk.io.data_dir import Utterance
from phonetk.io.files import read_pairs
from phonetk.io.labels import read_phn
from phonetk.io.records import load_record
from phonetk.io.textgrid import TextGrid, Tier, write_textgrid
from phonetk.scoring import roc
from phonetk.scoring.timing import share_within
from phonetk.segments import FINE_RATE, SAMPLE_RATE, Segment
from phonetk.workdir.lang import Lang
from phonetk.workdir.work import Work

_STOPS = "p", "t", "k", "b", "d", "g"


def _whole_stops(phones: list[Segment]) -> list[Segment]:
    merged = phones[:1]
    for before, phone in pairwise(phones):
        joins = before.label.endswith("cl") and phone.label in _STOPS
        merged.append(phone._replace(start=merged.pop().start) if joins else phone)
    return merged


def _equal_error(work: Path, utterances: list[Utterance]) -> float:
    """Detector C's, per non-stop phone, on TIMIT's own bursts."""
    detector, rows = load_record(work / "exp/detector/linear/filter.safetensors", Filter), []
    for utterance in utterances:
        output, others = detector(utterance.stream()), sum(phone.label not in _STOPS for phone in utterance.phones())
        peaks = pick_peaks(output)
        rows.append(
            roc.match_peaks(utterance.burst_times(), np.column_stack([peaks / FINE_RATE, output[peaks]]), others)
        )
    return roc.roc(np.vstack(rows)).equal_error("other_phones")[0]


def measure(timit: Path, scratch: Path, wanted: list[str]) -> None:
    lang = Lang.of(timit)
    test = lang.labelled("test", timit / "exp/detector/reference/test.ctm")
    everyone, speakers = lang.labelled("train") + test, ",".join(read_pairs(timit / "data/test/spk2utt"))
    rows: list[list[object]] = []
    for kind in wanted:
        corpus, work, settings = scratch / kind, scratch / f"{kind}-work", read_yaml(ROOT / "egs/timit/conf/timit.yaml")
        for utterance in everyone:
            audio, base = Path(utterance.audio or ""), corpus / utterance.id.replace("-", "/")
            base.parent.mkdir(parents=True, exist_ok=True)
            for suffix in (".wav", ".txt") if kind == "text" else (".wav",):
                shutil.copyfile(audio.with_suffix(suffix), base.with_suffix(suffix))
            phones = _whole_stops(utterance.phones()) if kind == "whole" else utterance.phones()
            if kind != "text":
                write_textgrid(
                    base.with_suffix(".TextGrid"), TextGrid(0, audio_duration(audio), [Tier("phones", phones)])
                )
        stages = [f"--stop-stage 7 --backend {Work.open(timit).options.backend}"]
        if kind == "whole":  # detector C does not depend on the networks, so they are kept tiny
            tiny = {"max_steps": 1}
            settings["phones"]["stop_labels"] = "whole"
            settings["recogniser"] = {"net": tiny, "augmentation": {"copies": 1}}
            settings["detectors"] = {"classifier": tiny, "locator": tiny, "augmentation": {"copies": 1}}
            stages = ["--stop-stage 2 --backend native", "--stage 4 --stop-stage 5"]
        elif kind == "text":
            settings, stages = {"corpus": {"lexicon": "cmudict", "language": "en"}}, ["--stop-stage 2"]
        write_yaml(scratch / f"{kind}.yaml", settings)
        for options in stages:
            run(
                f"{ROOT}/egs/custom/run.sh --corpus {corpus} --work {work} --config {scratch}/{kind}.yaml "
                f"--test-speakers {speakers} {options}"
            )
        if kind == "textgrids":
            theirs, ours = results(timit), results(work)
            rows.append(
                [
                    "Output files equal to the TIMIT recipe's",
                    f"{sum(ours.get(n) == theirs[n] for n in theirs)} of {len(theirs)}",
                ]
            )
        elif kind == "whole":
            rows += [
                [f"C's EER, trained on {name}", _equal_error(own, test)]
                for name, own in (("releases", timit), ("whole stops", work))
            ]
        else:
            words = read_ctm(work / "exp/mono/reference/train.words.ctm") | read_ctm(
                work / "exp/mono/reference/test.words.ctm"
            )
            pairs = [
                (words.get(u.id, []), read_phn(Path(u.audio or "").with_suffix(".wrd"), SAMPLE_RATE)) for u in everyone
            ]
            alike = [(a, b) for a, b in pairs if len(a) == len(b)]
            errors = np.concatenate([np.array([w[:2] for w in a]) - [w[:2] for w in b] for a, b in alike]).ravel()
            rows.append(
                [f"Word boundaries within 25 ms, from text ({len(alike)} sentences)", share_within(errors, 0.025)]
            )
    print_table(["Measure", "Value"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timit", type=Path, help="a finished work directory of the TIMIT recipe")
    parser.add_argument("scratch", type=Path)
    parser.add_argument("kinds", nargs="*", default=["textgrids", "whole", "text"])
    arguments = parser.parse_args()
    measure(arguments.timit.resolve(), arguments.scratch.resolve(), arguments.kinds)
