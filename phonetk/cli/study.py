"""Commands that carry a study on from its TextGrids."""

from pathlib import Path
from typing import TYPE_CHECKING

from phonetk.cli.parsing import Arguments, Commands, Parser, names, share
from phonetk.cli.recordings import add_inputs, add_selection, batch_for

if TYPE_CHECKING:
    from phonetk.commands.measure import Reading

_CITED = ("phones", "previous", "next", "min_confidence", "precision", "tier", "channel", "speaker", "alphabet")


def _reading(arguments: Arguments) -> "Reading":
    from phonetk.commands.measure import Reading

    return Reading(None, arguments.tier, arguments.vot_tier)


def _measure(arguments: Arguments) -> int:
    from phonetk.commands.measure import measure

    batch = batch_for(arguments, resumes=False)
    least = batch.model.confidence_for(arguments.precision) if arguments.precision else arguments.min_confidence or 0
    selection = batch.model.selection(arguments.phones, arguments.previous, arguments.next, least, any_labels=True)
    cited = [
        f"--{name.replace('_', '-')}={','.join(value) if isinstance(value, list) else value}"
        for name in _CITED
        if (value := getattr(arguments, name))
    ]
    return measure(batch, selection, arguments.textgrids, _reading(arguments), cited)


def _review(arguments: Arguments) -> int:
    from phonetk.commands.review import Wanted, review

    kinds = [arguments.only] if arguments.only else ["stops", "tokens"]
    return review(arguments.folder, Wanted(kinds, arguments.phones, arguments.below), arguments.praat)


def _adapt(arguments: Arguments) -> int:
    from phonetk.commands.adapt import adapt

    return adapt(batch_for(arguments), arguments.textgrids, _reading(arguments))


def _add_textgrids(parser: Parser) -> None:
    parser.add_argument(
        "--textgrids", type=Path, metavar="DIR", help="such as an output of align (default: beside the audio)"
    )
    parser.add_argument(
        "--tier", action="append", default=[], metavar="NAME", help="of phones (default: yours, or else phonetk's)"
    )
    parser.add_argument("--vot-tier", default="vot", metavar="NAME", help="of your own VOT intervals (default: vot)")


def register(commands: Commands) -> None:
    """Adds measure, review and adapt."""
    summary = "tabulate duration, pitch, formants, moments and VOT, with your corrections"
    parser = commands.add("measure", _measure, summary, "starter recordings/ --textgrids out/ --out out/")
    add_inputs(parser, recognises=False, spells=False)
    _add_textgrids(parser)
    add_selection(parser, "all but silence", "0")

    parser = commands.add("review", _review, "correct doubtful stops and tokens in Praat", "out/ --only stops")
    parser.add_argument("folder", type=Path, metavar="DIR", help="an output of annotate or align")
    parser.add_argument("--only", choices=["stops", "tokens"])
    parser.add_argument("--phones", type=names, action="extend", default=[], metavar="A,B", help="only these labels")
    parser.add_argument("--below", type=share, default=0.8, metavar="P", help="what is doubtful (default: 0.8)")
    parser.add_argument("--praat", metavar="PROGRAM", help="if it is not in the usual place")

    summary = "fine-tune a model on corrected or hand-marked TextGrids"
    parser = commands.add("adapt", _adapt, summary, "starter recordings/ --textgrids out/ --out my-model/")
    add_inputs(parser, recognises=False, spells=False, has_jobs=False)
    _add_textgrids(parser)
