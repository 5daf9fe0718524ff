"""Commands that recipes run, and those that make or use a work directory."""

import os
from functools import partial
from importlib import import_module
from pathlib import Path

from phonetk.cli.parsing import Arguments, Commands, count, names

# Command: (stage, module, function, summary).
_STAGES = {
    "make-features": (1, "make_features", "make_features", "10 ms features and the 1 ms stream"),
    "train-mono": (2, "train_mono", "train_mono", "monophone HMMs"),
    "train-elitist": (3, "train_elitist", "train_elitist", "the elitist iterations"),
    "train-recogniser": (4, "train_recogniser", "train_recogniser", "the product's recogniser"),
    "train-detectors": (5, "train_detectors", "train_detectors", "event detectors"),
    "package": (6, "package", "package_model", "token confidence and exp/final"),
    "run-test": (7, "run_test", "run_test", "every model on the test sets"),
    "score": (8, "score", "score", "results and the report"),
}
_MODEL_RUNS = {
    "decode": (("hypothesis",), "recognise a data directory's phones, into OUT/hyp.ctm"),
    "force-align": (("phones", "words"), "align a data directory to its text, into OUT/ali.ctm"),
    "detect-bursts": (
        ("peaks", "vot"),
        "find a data directory's bursts, into OUT/bursts.events and OUT/bursts.vot",
    ),
}
_FORGET = "none"
_REMEMBERED = ("corpus", "config", "test_speakers", "features", "backend", "nj", "cmd")


def _absolute(text: str) -> str:
    return text if text == _FORGET else os.path.realpath(os.path.expanduser(text))


def _new(arguments: Arguments) -> None:
    from phonetk.steps.new_recipe import new_recipe

    new_recipe(arguments.recipe, arguments.folder)


def _starter(arguments: Arguments) -> None:
    from phonetk.steps.starter import build_starter

    build_starter(arguments.corpus)


def _begin_run(arguments: Arguments) -> None:
    from phonetk.steps.begin_run import begin_run

    given = {name: value for name in _REMEMBERED if (value := getattr(arguments, name))}
    given |= {name: None for name in _REMEMBERED[:3] if given.get(name) in (_FORGET, [_FORGET])}
    begin_run(arguments.work, arguments.recipe, arguments.stage, arguments.stop_stage, given, arguments.lock_fd)


def _prepare_data(arguments: Arguments) -> None:
    from phonetk.steps.choose_corpus import prepare_corpus
    from phonetk.steps.stage import run_stage

    run_stage(arguments.work, 0, partial(prepare_corpus, arguments.reader, arguments.default_corpus))


def _stage(arguments: Arguments) -> None:
    from phonetk.steps.stage import run_stage

    number, module, function, _ = _STAGES[arguments.command]
    run_stage(
        arguments.work,
        number,
        lambda stage: getattr(import_module(f"phonetk.steps.{module}"), function)(stage),
    )


def _run_model(arguments: Arguments) -> None:
    from phonetk.steps.inference import run_model

    run_model(
        arguments.exp,
        arguments.data,
        arguments.out,
        _MODEL_RUNS[arguments.command][0],
        arguments.backend,
        arguments.nj,
    )


def _results(arguments: Arguments) -> None:
    from phonetk.steps.score import pool_results

    pool_results(arguments.works, arguments.markdown, arguments.report)


def register(commands: Commands) -> None:
    parser = commands.add(
        "starter", _starter, "build and cache an English model that other commands know as 'starter'", ""
    )
    parser.add_argument("--corpus", type=_absolute, help="a copy of TIMIT (default: fetch NLTK's sample)")

    parser = commands.add("new", _new, "copy a recipe into a folder of its own", "timit my-timit")
    parser.add_argument("recipe", help="timit, bref, custom or toy")
    parser.add_argument("folder", type=Path)

    parser = commands.add(
        "results",
        _results,
        "score work directories as one, with intervals",
        "fold1 fold2 --markdown RESULTS.md",
    )
    parser.add_argument(
        "works", nargs="+", type=Path, metavar="WORK", help="finished runs with different test speakers"
    )
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write the table here")
    parser.add_argument("--report", type=Path, metavar="DIR", help="also write the HTML report here")

    for name, (_, summary) in _MODEL_RUNS.items():
        parser = commands.add(name, _run_model, summary, "exp/final data/test out")
        parser.add_argument("exp", type=Path, help="a model's folder: exp/mono, exp/elitist or exp/final")
        parser.add_argument("data", type=Path)
        parser.add_argument("out", type=Path)
        parser.add_argument("--backend", help="pomegranate or native (default: native for exp/final, else pomegranate)")
        parser.add_argument("--nj", type=count, help="jobs at a time (default: the machine's cores)")

    parser = commands.add(
        "begin-run", _begin_run, "check and remember run.sh's options", "egs/toy work --backend native"
    )
    parser.add_argument("recipe", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--stage", type=int, default=0)
    parser.add_argument("--stop-stage", type=int, default=8)
    parser.add_argument("--lock-fd", type=int, help="an open file to lock")
    parser.add_argument("--corpus", type=_absolute)
    parser.add_argument("--config", type=_absolute)
    parser.add_argument("--test-speakers", type=names)
    parser.add_argument("--features")
    parser.add_argument("--backend")
    parser.add_argument("--nj", type=count)
    parser.add_argument("--cmd", choices=["local", "slurm"])

    parser = commands.add(
        "prepare-data", _prepare_data, "stage 0: data directories from a corpus", "--reader timit work"
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("--reader", required=True, help="timit, bref, folder, or your own 'module:function'")
    parser.add_argument(
        "--default-corpus", choices=["timit-sample", "french-prompts", "toy"], help="used without --corpus"
    )
    for name, (number, _, _, summary) in _STAGES.items():
        commands.add(name, _stage, f"stage {number}: {summary}", "work").add_argument("work", type=Path)
