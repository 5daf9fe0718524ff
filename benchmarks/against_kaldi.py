"""Kaldi and phonetk on the same audio and model size, in CPU time on one thread. Needs Kaldi on PATH."""

import argparse
import os
from functools import partial
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np
import scipy.fft
from scipy.signal.windows import dpss

from benchmarks.kaldi import MFCC, Kaldi
from benchmarks.measuring import ROOT, least_cpu, print_machine, print_table, python_cpu, run
from phonetk.commands.run_model import run_model
from phonetk.features.mfcc import mfcc
from phonetk.features.multitaper import multitaper
from phonetk.hmm.gmm_hmm import GmmHmm
from phonetk.io.config import load_settings, write_yaml
from phonetk.io.ctm import Labels, read_ctm
from phonetk.io.data_dir import read_data_dir, write_tables
from phonetk.io.files import read_pairs
from phonetk.io.records import load_record
from phonetk.scoring.error_rate import error_rate
from phonetk.scoring.outputs import Outputs, joined
from phonetk.scoring.timing import share_within
from phonetk.workdir.lang import Lang

Row = list[object]
BACKENDS = ("native", "pomegranate")
_TIMED_HOURS = 0.33


def plain_multitaper(samples: np.ndarray, tapers: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, 40, "reflect"), 80)[::16]
    power = (np.abs(scipy.fft.rfft(windows[:, None] * tapers)) ** 2).mean(axis=1) + 1e-12
    return np.column_stack(
        [np.log(power.sum(1)), np.log(power[:, 15:].sum(1)), np.log(power).mean(1) - np.log(power.mean(1))]
    )


def _row(
    step: str, interface: str, theirs: float, ours: float, hours: float, start_up: object = "", quality: str = ""
) -> Row:
    if isinstance(start_up, float) and ours < 0.15 * start_up:
        return [step, interface, theirs / hours, "lost in start-up", "", start_up, quality]
    return [step, interface, theirs / hours, ours / hours, theirs / ours, start_up, quality]


def _repeated(data: Path, hours: float, out: Path) -> float:
    """Copies of a data directory that together last long enough to time. Returns their hours."""
    own = sum(utterance.duration for utterance in read_data_dir(data)) / 3600
    copies = range(int(np.ceil(hours / own)))
    tables = {name: read_pairs(data / name) for name in ("utt2spk", "utt2dur", "text", "wav.scp", "feats.scp")}
    write_tables(
        out, {name: {f"{key}-{n}": own for key, own in table.items() for n in copies} for name, table in tables.items()}
    )
    return own * len(copies)


def _features(lang: Lang, folder: Path, recipe: str) -> list[Row]:
    hours = _repeated(lang.root / "data/train", 1, folder / "audio")
    audio = [utterance.samples() for utterance in read_data_dir(folder / "audio")]

    def timed(command: str) -> tuple[float, float]:
        start_up = least_cpu(f"{command} scp:one/wav.scp ark:/dev/null", folder)
        return least_cpu(f"{command} scp:audio/wav.scp ark:/dev/null", folder) - start_up, start_up

    settings, tapers = load_settings().features.mfcc, dpss(80, 2, 3, norm=2)
    kaldi, plain = timed(MFCC)[0], python_cpu(lambda: [plain_multitaper(samples, tapers) for samples in audio], 1)
    single = python_cpu(lambda: [plain_multitaper(samples, tapers.astype(np.float32)) for samples in audio], 1)
    fast = python_cpu(lambda: list(map(multitaper, audio)))
    cepstra, stream = timed("phonetk compute-mfcc"), timed("phonetk compute-multitaper")
    everything = sum(u.duration for name in lang.sets for u in lang.data(name)) / 3600
    stage = run(f"{recipe} --stage 1 --stop-stage 1").cpu * hours / everything
    return [
        _row("MFCC", "Python", kaldi, python_cpu(lambda: [mfcc(samples, settings) for samples in audio]), hours),
        _row("MFCC", "command", kaldi, cepstra[0], hours, cepstra[1]),
        _row("Multitaper, against scipy", "Python", plain, fast, hours),
        _row("Multitaper, against scipy in float32", "Python", single, fast, hours),
        _row("Multitaper, against scipy", "command", plain, stream[0], hours, stream[1]),
        _row("Both", "recipe", kaldi + plain, stage, hours, "included"),
    ]


def compare(recipe_name: str, corpus: Path, folder: Path, gaussians: int) -> None:
    work, config = folder / "work", folder / "config.yaml"
    recipe = f"{ROOT}/egs/{recipe_name}/run.sh --work {work} --nj 1"
    run(f"{recipe} --corpus {corpus} --stop-stage 1; phonetk subset-data-dir {work}/data/test {folder}/one --first 1")
    lang = Lang.of(work)
    train_hours = sum(u.duration for u in lang.data("train") if lang.is_scored(u)) / 3600
    test_hours = sum(u.duration for u in lang.data("test")) / 3600
    timed_hours = _repeated(work / "data/test", _TIMED_HOURS, folder / "timed")
    reference = read_ctm(lang.reference("test"))

    def per(heard: Labels) -> str:
        return f"{error_rate(joined(Outputs(lang.phones, '~', reference, hypotheses={'': heard}).error_rows(''))):.2f}"

    def near(aligned: Labels) -> str:
        outputs = Outputs(lang.phones, "~", {key: reference[key] for key in aligned}, alignments={"": aligned})
        return f"{share_within(joined(outputs.boundary_rows('')), 0.02):.1f}"

    rows = _features(lang, folder, recipe)
    kaldi = Kaldi(lang, folder / "kaldi", folder / "timed")
    kaldi_training = kaldi.train(gaussians)
    # The cap leaves room for states too rare to fill it, so that we end with at least Kaldi's total.
    mixtures = {
        "max_gaussians": int(np.ceil(1.06 * kaldi.gaussians / (3 * len(lang.labels)))),
        "frames_per_gaussian": 10,
    }
    # The recipe's own start uses the corpus's phone times, which Kaldi's cannot; it also tunes the bigram's weight.
    starts: dict[str, dict[str, object]] = {
        "flat start": {"start": "flat", "search": {"acoustic_scales": [0.18], "phone_bonuses": [1]}},
        "from labels": {},
    }
    run(f"{ROOT}/egs/toy/run.sh --work {folder}/warm --backend native --stop-stage 2")  # compiles and caches
    heard: Labels = {}
    for backend in BACKENDS:
        for start, settings in starts.items():
            write_yaml(config, {"hmm": {"mixtures": mixtures, **settings}})
            training = run(f"{recipe} --config {config} --backend {backend} --stage 2 --stop-stage 2").cpu
            model = load_record(work / "exp/mono/model.safetensors", GmmHmm)
            if not heard:
                (decoding, heard), (aligning, aligned) = kaldi.decode(model.search.bigram), kaldi.align()
            run_model(work / "exp/mono", work / "data/test", folder / "out", ["hypothesis"], "native", 1)
            quality = f"PER {per(heard)} / {per(read_ctm(folder / 'out/hyp.ctm'))}; "
            quality += f"{kaldi.gaussians} / {len(model.mixtures.weights)} Gaussians"
            rows.append(
                _row(
                    f"Training, {backend}, {start}",
                    "recipe",
                    kaldi_training,
                    training,
                    train_hours,
                    "included",
                    quality,
                )
            )
        for step, command, wanted, theirs in (
            ("Decoding", "decode", ["hypothesis"], decoding),
            ("Alignment", "force-align", ["phones", "words"], aligning),
        ):
            script = f"phonetk {command} {work}/exp/mono {{}} out --backend {backend} --nj 1"
            start_up = least_cpu(script.format("one"), folder, 2)
            seconds = least_cpu(script.format("timed"), folder, 2) - start_up
            call = partial(run_model, work / "exp/mono", out=folder / "out", wanted=wanted, backend=backend, count=1)
            call(data=work / "data/test")
            if command == "decode":
                quality = f"PER {per(heard)} / {per(read_ctm(folder / 'out/hyp.ctm'))}"
            else:
                quality = f"within 20 ms {near(aligned)} / {near(read_ctm(folder / 'out/ali.ctm'))}"
            in_python = python_cpu(partial(call, data=folder / "timed"))
            rows.append(_row(f"{step}, {backend}", "Python", theirs, in_python, timed_hours, "", quality))
            rows.append(_row(f"{step}, {backend}", "command", theirs, seconds, timed_hours, start_up, quality))
    print_machine()
    print(f"{60 * train_hours:.0f} minutes of training speech, {60 * test_hours:.0f} of test speech.\n")
    print_table(["Step", "Interface", "Kaldi, s/h", "Ours, s/h", "Ratio", "Start-up, s", "Kaldi / ours"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="with phone labels")
    parser.add_argument("scratch", type=Path, help="a new folder")
    parser.add_argument("--recipe", default="custom")
    parser.add_argument("--gaussians", type=int, default=9800)
    arguments = parser.parse_args()
    compare(arguments.recipe, arguments.corpus.resolve(), arguments.scratch.resolve(), arguments.gaussians)
