"""Commands that apply a packaged model to recordings."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from phonetk import __version__
from phonetk.cli.parsing import Arguments, Commands, Parser, amount, count, names, setting, share
from phonetk.errors import PhonetkError

if TYPE_CHECKING:
    from phonetk.commands.batch import Batch, ModelOptions
    from phonetk.model import Selection

_PICTURES = ("png", "svg", "pdf", "jpg")


def _model_options(arguments: Arguments) -> "ModelOptions":
    from phonetk.commands.batch import ModelOptions

    return ModelOptions(
        arguments.model,
        vars(arguments).get("labels", "model"),
        arguments.channel,
        arguments.language,
        arguments.alphabet,
        vars(arguments).get("inventory"),
    )


def _command(arguments: Arguments) -> str:
    """All that bears on a command's results, but the recordings."""
    from phonetk.commands.resuming import state_of

    options = {
        name: value for name, value in vars(arguments).items() if name not in ("run", "nj", "cmd", "slurm", "audio")
    }
    files = [value for value in options.values() if isinstance(value, Path)]
    return f"{__version__} {options} {state_of([*files, *arguments.model.glob('*')])}"


def batch_for(arguments: Arguments, resumes: bool = True) -> "Batch":
    """From the options of `add_inputs`."""
    from phonetk.commands.batch import Batch
    from phonetk.io.config import load_settings

    on_slurm = vars(arguments).get("cmd") == "slurm"
    return Batch(
        _model_options(arguments),
        arguments.audio,
        arguments.out,
        arguments.speaker,
        vars(arguments).get("nj"),
        slurm=load_settings(("--slurm", {"slurm": dict(arguments.slurm)})).slurm if on_slurm else None,
        command=_command(arguments) if resumes else None,
    )


def _selection(batch: "Batch", arguments: Arguments, phones: list[str]) -> "Selection":
    least = batch.model.confidence_for(arguments.precision) if arguments.precision else arguments.min_confidence
    return batch.model.selection(phones, arguments.previous, arguments.next, least, bool(vars(arguments).get("tier")))


def _annotate(arguments: Arguments) -> int:
    from phonetk.commands.annotate import annotate_one, write_annotations

    batch = batch_for(arguments)
    batch.recognises = bool(arguments.tier) or not arguments.windows
    measure = partial(annotate_one, arguments.tier, arguments.windows)
    return write_annotations(batch, measure, bool(arguments.tier or arguments.windows))


def _align(arguments: Arguments) -> int:
    from phonetk.commands.annotate import Aligning, write_annotations

    aligning = Aligning(
        arguments.text,
        arguments.tier,
        arguments.phones,
        arguments.lexicon,
        arguments.g2p,
        arguments.whisper if arguments.transcribe else None,
    )
    return write_annotations(batch_for(arguments), aligning, bool(arguments.tier))


def _extract(arguments: Arguments) -> int:
    from phonetk.commands.cut import extract

    return extract(
        batch := batch_for(arguments), _selection(batch, arguments, arguments.phones), arguments.margin, arguments.tier
    )


def _enhance(arguments: Arguments) -> int:
    from phonetk.commands.cut import enhance

    batch = batch_for(arguments)
    phones = arguments.phones or batch.model.targets
    if not phones:
        raise PhonetkError("this model has no target phones: name some with --phones")
    return enhance(batch, _selection(batch, arguments, phones), arguments.gain)


def _plot(arguments: Arguments) -> None:
    from phonetk.commands.output_folder import output_file
    from phonetk.model import Model
    from phonetk.report.figures import encoded

    kind = arguments.out.suffix[1:].lower()
    if kind not in _PICTURES:
        raise PhonetkError(f"{arguments.out}: name a picture ending in .{', .'.join(_PICTURES)}")
    model = Model.load(*_model_options(arguments))
    annotation = model.align(arguments.audio, arguments.transcript) if arguments.transcript else None
    figure = model.plot(arguments.audio, arguments.start, arguments.end, annotation=annotation)
    with output_file(arguments.out) as draft:
        draft.write_bytes(encoded(figure, kind))


def add_inputs(
    parser: Parser, many: bool = True, recognises: bool = True, spells: bool = True, has_jobs: bool = True
) -> None:
    """The model, the recordings and the output, with the options on how to read them."""
    parser.add_argument("model", type=Path, metavar="MODEL", help="an exp/final, or 'starter'")
    parser.add_argument(
        "audio",
        type=Path,
        nargs="+" if many else None,
        metavar="AUDIO",
        help="files or folders" if many else "a file",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR" if many else "PICTURE")
    if spells:
        parser.add_argument(
            "--labels", choices=["model", "ipa"], default="model", help="ipa also joins closure and release"
        )
    parser.add_argument(
        "--channel", type=count, help="1 is left (default: a mix that survives a silent or inverted one)"
    )
    parser.add_argument("--language", metavar="TAG", help="such as en or fr-CA (default: the model's)")
    parser.add_argument(
        "--alphabet",
        choices=["ipa", "arpabet", "x-sampa", "roman"],
        help="of your own phone labels (default: the one that reads the most of them)",
    )
    if recognises:
        parser.add_argument(
            "--inventory", type=Path, metavar="FILE", help="recognise only these phones, in this spelling"
        )
    if many:
        parser.add_argument(
            "--speaker",
            choices=["folder", "file"],
            default="folder",
            help="what one speaker is (default: folder)",
        )
    if many and has_jobs:
        parser.add_argument("--nj", type=count, help="jobs at a time (default: the machine's cores)")
        parser.add_argument("--cmd", choices=["local", "slurm"], default="local", help="where the jobs run")
        parser.add_argument(
            "--slurm",
            type=setting,
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="such as partition=short or minutes=90",
        )


def add_selection(parser: Parser, default_phones: str, default_confidence: str = "the model's elite threshold") -> None:
    """Options that choose tokens."""
    parser.add_argument(
        "--phones",
        type=names,
        action="extend",
        default=[],
        metavar="A,B",
        help=f"labels or classes (default: {default_phones})",
    )
    parser.add_argument("--previous", type=names, action="extend", default=[], metavar="A,B", help="only after these")
    parser.add_argument(
        "--next", type=names, action="extend", default=[], metavar="A,B", help="only before these, such as vowel"
    )
    least = parser.add_mutually_exclusive_group()
    least.add_argument("--min-confidence", type=share, metavar="P", help=f"default: {default_confidence}")
    least.add_argument(
        "--precision", type=share, metavar="P", help="the confidence that gave this precision in training"
    )


def register(commands: Commands) -> None:
    """Adds the commands on recordings."""
    parser = commands.add(
        "annotate",
        _annotate,
        "find phones, elite tokens, bursts and VOT, with no transcript",
        "starter recordings/ --out out/",
    )
    add_inputs(parser)
    parser.add_argument(
        "--tier",
        action="append",
        default=[],
        metavar="NAME",
        help="measure each stop marked in this tier of the TextGrid beside the audio; may be repeated",
    )
    parser.add_argument(
        "--windows",
        action="append",
        default=[],
        metavar="TIER",
        help="measure one stop in each labelled interval of this tier, whatever its label; may be repeated",
    )

    parser = commands.add(
        "align",
        _align,
        "align recordings to their transcripts",
        "starter talk.wav --text 'take a cup' --out out/",
    )
    add_inputs(parser, recognises=False)
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--text", help="the transcript (default: a TextGrid, .txt, .lab, .eaf, .srt or .vtt beside the audio)"
    )
    source.add_argument(
        "--tier", action="append", default=[], metavar="NAME", help="a tier that holds utterances; may be repeated"
    )
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--phones", action="store_true", help="transcripts are phones, not words")
    kind.add_argument(
        "--transcribe", action="store_true", help="where there is no transcript, let Whisper supply the words"
    )
    parser.add_argument(
        "--whisper", default="base", metavar="SIZE", help="tiny, base, small, medium or large-v3 (default: base)"
    )
    parser.add_argument(
        "--lexicon", type=Path, metavar="FILE", help="'word phone phone ...' lines, used before the model's"
    )
    parser.add_argument(
        "--g2p", metavar="VOICE", help="an eSpeak NG voice, for words that no lexicon has (default: the language's)"
    )

    parser = commands.add(
        "extract",
        _extract,
        "cut well-realized tokens into clips, with measurements",
        "starter recordings/ --phones p,t,k --next vowel --out clips/",
    )
    add_inputs(parser)
    add_selection(parser, "all but silence")
    parser.add_argument(
        "--tier",
        action="append",
        default=[],
        metavar="NAME",
        help="take the tokens from this tier of the TextGrid beside the audio",
    )
    parser.add_argument("--margin", type=amount, default=0.02, metavar="SECONDS", help="on either side (default: 0.02)")

    parser = commands.add(
        "enhance",
        _enhance,
        "amplify confident unvoiced stops and fricatives",
        "starter talk.wav --gain 6 --out louder/",
    )
    add_inputs(parser)
    add_selection(parser, "the model's targets")
    parser.add_argument("--gain", type=amount, default=6.0, metavar="DB", help="default: 6")

    parser = commands.add(
        "plot",
        _plot,
        "draw waveform, spectrogram, labels and detector output",
        "starter talk.wav --start 1 --end 3 --out talk.png",
    )
    add_inputs(parser, many=False)
    parser.add_argument(
        "--transcript", type=Path, metavar="FILE", help="show this aligned, in place of recognised phones"
    )
    parser.add_argument("--start", type=amount, default=0.0, metavar="SECONDS")
    parser.add_argument("--end", type=amount, metavar="SECONDS", help="default: five seconds after the start")
