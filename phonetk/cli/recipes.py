"""Commands that recipes run, and those that make or use a work directory."""

import os
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

from phonetk.cli.parsing import Arguments, Commands, count, names
from phonetk.workdir.stage_list import LAST_STAGE, STAGES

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
    from phonetk.commands.new_recipe import new_recipe

    new_recipe(arguments.recipe, arguments.folder)


def _starter(arguments: Arguments) -> None:
    from phonetk.model.api import STARTER, Model
    from phonetk.model.landmarks import SHIPPED

    Model.load(STARTER).package.recogniser.prepare()
    print((SHIPPED / f"{STARTER}.md").read_text("utf-8"))


def _train_starter(arguments: Arguments) -> None:
    from phonetk.commands.build_weights import train_starter

    train_starter(arguments.settings, arguments.out, arguments.corpus, arguments.timit, arguments.nj)


def _begin_run(arguments: Arguments) -> None:
    from phonetk.workdir.begin_run import begin_run

    given = {name: value for name in _REMEMBERED if (value := getattr(arguments, name))}
    given |= {name: None for name in _REMEMBERED[:3] if given.get(name) in (_FORGET, [_FORGET])}
    begin_run(arguments.work, arguments.recipe, arguments.stage, arguments.stop_stage, given, arguments.lock_fd)


def _stage(number: int, options: Sequence[str], arguments: Arguments) -> None:
    from phonetk.workdir.running import run_stage

    given = [getattr(arguments, option) for option in options]
    # A stage that is already finished need not be imported.
    run_stage(arguments.work, number, lambda stage: import_module(STAGES[number].module).run(stage, *given))


def _train_landmarks(arguments: Arguments) -> None:
    from phonetk.commands.build_weights import train_landmarks

    train_landmarks(arguments.marked, arguments.out, arguments.others, arguments.steps, arguments.nj)


def _run_model(arguments: Arguments) -> None:
    from phonetk.commands.run_model import run_model

    run_model(
        arguments.exp,
        arguments.data,
        arguments.out,
        _MODEL_RUNS[arguments.command][0],
        arguments.backend,
        arguments.nj,
    )


def _results(arguments: Arguments) -> None:
    from phonetk.commands.results import pool_results

    pool_results(arguments.works, arguments.markdown, arguments.report)


def register(commands: Commands) -> None:
    """Adds the commands of recipes and work directories."""
    commands.add("starter", _starter, "fetch what the built-in model needs, and print its card", "")

    parser = commands.add(
        "train-starter", _train_starter, "rebuild the built-in model", "egs/world/world.yaml exp/final"
    )
    parser.add_argument("settings", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--corpus", type=Path, help="a folder with VoxAngeles' zips (default: fetch them)")
    parser.add_argument("--timit", type=Path, help="a copy of TIMIT (default: fetch NLTK's sample)")
    parser.add_argument("--nj", type=count, help="jobs at a time (default: the machine's cores)")

    parser = commands.add("new", _new, "copy a recipe into a folder of its own", "timit my-timit")
    parser.add_argument("recipe", help="timit, bref, custom, toy, landmarks or world")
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

    parser = commands.add(
        "train-landmarks", _train_landmarks, "train the network that measures VOT", "work exp --steps 5000"
    )
    parser.add_argument(
        "marked", type=Path, metavar="WORK", help="after stage 0 of a corpus whose labels mark releases"
    )
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--others", type=lambda text: text.split(","), default=[], metavar="A,B", help="folders of other clean speech"
    )
    parser.add_argument("--steps", type=count, default=18000, metavar="N")
    parser.add_argument("--nj", type=count, help="jobs at a time (default: the machine's cores)")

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
    parser.add_argument("--stop-stage", type=int, default=LAST_STAGE)
    parser.add_argument("--lock-fd", type=int, help="an open file to lock")
    parser.add_argument("--corpus", type=_absolute)
    parser.add_argument("--config", type=_absolute)
    parser.add_argument("--test-speakers", type=names)
    parser.add_argument("--features")
    parser.add_argument("--backend")
    parser.add_argument("--nj", type=count)
    parser.add_argument("--cmd", choices=["local", "slurm"])

    parser = commands.add(
        STAGES[0].name,
        partial(_stage, 0, ("reader", "default_corpus")),
        f"stage 0: {STAGES[0].summary}",
        "--reader timit work",
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("--reader", required=True, help="timit, bref, folder, or your own 'module:function'")
    parser.add_argument(
        "--default-corpus", choices=["timit-sample", "french-prompts", "toy"], help="used without --corpus"
    )
    for number, kind in list(STAGES.items())[1:]:
        parser = commands.add(kind.name, partial(_stage, number, ()), f"stage {number}: {kind.summary}", "work")
        parser.add_argument("work", type=Path)
