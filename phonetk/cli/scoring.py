"""The commands behind the scripts in utils/: scoring, and data directory tools."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from phonetk.cli.parsing import Arguments, Commands, Parser, count, names


def _calling(module: str, function: str, *fields: str) -> Callable[[Arguments], None]:
    def run(arguments: Arguments) -> None:
        getattr(import_module(f"phonetk.commands.{module}"), function)(*(getattr(arguments, field) for field in fields))

    return run


def _add_scorer(commands: Commands, name: str, summary: str, example: str, *fields: str) -> Parser:
    run = _calling("score_files", name.replace("-", "_"), "reference", "output", *fields)
    parser = commands.add(name, run, summary, f"data/test/phones.ctm {example}")
    parser.add_argument("reference", type=Path, metavar="REF")
    parser.add_argument("output", type=Path, metavar="HYP")
    parser.add_argument(
        "--config", metavar="FILE", help="YAML with a 'phones' section, or none (default: REF's recipe's)"
    )
    return parser


def register(commands: Commands) -> None:
    """Adds the scorers and the data directory tools."""
    hypothesis = "exp/mono/decode_test/hyp.ctm"
    _add_scorer(commands, "score-per", "phone error rate, from CTM or Kaldi text", hypothesis, "config")
    _add_scorer(
        commands,
        "score-triggers",
        "trigger tables, hit rate and precision",
        "exp/elitist/decode_test/hyp.ctm",
        "config",
    )
    _add_scorer(
        commands,
        "score-boundaries",
        "accuracy of aligned boundaries",
        "exp/mono/align_test/ali.ctm",
        "config",
    )
    parser = _add_scorer(
        commands,
        "score-events",
        "equal error rates of bursts",
        "exp/detector/linear/test.events",
        "config",
        "bursts",
        "roc",
    )
    parser.add_argument("--bursts", type=Path, metavar="CTM", help="reference bursts, as the starts of its lines")
    parser.add_argument("--roc", type=Path, metavar="TSV", help="also write the ROC curve here")
    parser = _add_scorer(
        commands,
        "export-sclite",
        "write ref.trn and hyp.trn for sclite",
        f"{hypothesis} out",
        "out",
        "config",
    )
    parser.add_argument("out", type=Path, metavar="OUT")

    for name, summary in (
        ("validate", "check a data directory, its audio and its arks"),
        ("fix", "sort a data directory and drop incomplete utterances"),
    ):
        commands.add(f"{name}-data-dir", _calling("data_tools", name, "data"), summary, "data/train").add_argument(
            "data", type=Path
        )
    run = _calling("data_tools", "subset", "data", "out", "first", "speakers", "utt_list")
    parser = commands.add("subset-data-dir", run, "copy part of a data directory", "data/train data/small --first 20")
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--first", type=count, metavar="N")
    parser.add_argument("--speakers", type=names, metavar="A,B")
    parser.add_argument("--utt-list", type=Path, metavar="FILE")
    run = _calling("data_tools", "split", "data", "parts", "per_utt")
    parser = commands.add("split-data", run, "split a data directory into DATA/splitN/1 to N", "data/train 4")
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", type=count, metavar="N")
    parser.add_argument("--per-utt", action="store_true", help="let a speaker span several parts")
    parser = commands.add(
        "combine-data",
        _calling("data_tools", "combine", "out", "data"),
        "join data directories",
        "data/all data/train data/test",
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("data", type=Path, nargs="+")
