"""Commands that read and write Kaldi tables."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from phonetk.cli.parsing import Arguments, Commands, Parser, boolean, count

_MFCC_OPTIONS = ("num_ceps", "num_mel_bins", "low_freq", "high_freq")


def _write(
    arguments: Arguments, entries: Iterable[Any], function: Callable[[Any], Any] = lambda matrix: matrix
) -> None:
    from phonetk.commands.table_tools import transform

    transform(entries, function, arguments.wspecifier, arguments.compress)


def _feature_settings(arguments: Arguments, **changes: Any) -> Any:
    from phonetk.io.config import load_settings, read_override

    given = [(str(arguments.config), read_override(arguments.config))] if arguments.config else []
    return load_settings(*given, ("the options", {"features": changes})).features


def _waves(arguments: Arguments, rate: int = 16000) -> Iterable[Any]:
    from phonetk.commands.table_tools import read_waves

    return read_waves(arguments.rspecifier, arguments.channel, rate, arguments.segments)


def _compute_mfcc(arguments: Arguments) -> None:
    from phonetk.features.mfcc import mfcc

    changes = {name: value for name in _MFCC_OPTIONS if (value := getattr(arguments, name)) is not None}
    if arguments.use_energy is not None:
        changes["first_coefficient"] = "energy" if arguments.use_energy else "c0"
    settings, rate = _feature_settings(arguments, mfcc=changes).mfcc, arguments.sample_frequency
    _write(arguments, _waves(arguments, rate), partial(mfcc, settings=settings, rate=rate))


def _compute_multitaper(arguments: Arguments) -> None:
    from phonetk.features.multitaper import multitaper

    _write(arguments, _waves(arguments), partial(multitaper, tapers=_feature_settings(arguments).tapers))


def _compute_feats(arguments: Arguments) -> None:
    from phonetk.features.front_end import load_front_end

    settings = _feature_settings(arguments, **({"front_end": arguments.features} if arguments.features else {}))
    _write(arguments, _waves(arguments), load_front_end(settings).extract)


def _add_deltas(arguments: Arguments) -> None:
    from phonetk.commands.table_tools import read_features
    from phonetk.features.transforms import add_deltas

    _write(
        arguments,
        read_features(arguments.rspecifier),
        partial(add_deltas, order=arguments.delta_order, window=arguments.delta_window),
    )


def _copy_feats(arguments: Arguments) -> None:
    from phonetk.io.tables import read_matrices

    _write(arguments, read_matrices(arguments.rspecifier))


def _compute_cmvn_stats(arguments: Arguments) -> None:
    from phonetk.commands.table_tools import speaker_stats

    _write(arguments, speaker_stats(arguments.rspecifier, arguments.spk2utt))


def _apply_cmvn(arguments: Arguments) -> None:
    from phonetk.commands.table_tools import normalised

    _write(arguments, normalised(arguments.stats, arguments.rspecifier, arguments.utt2spk, arguments.norm_vars))


def _add_specifiers(parser: Parser) -> Parser:
    parser.add_argument("rspecifier", help="such as scp:FILE, ark:FILE, ark:- or 'ark:COMMAND |'")
    parser.add_argument("wspecifier", help="such as ark:-, ark,t:FILE or ark,scp:ARK,SCP")
    parser.add_argument(
        "--compress", type=boolean, default=False, metavar="BOOL", help="write Kaldi's compressed matrices"
    )
    return parser


def _add_audio(parser: Parser) -> Parser:
    parser.add_argument("--config", type=Path, metavar="FILE", help="YAML with a 'features' section")
    parser.add_argument("--segments", type=Path, metavar="FILE", help="cut recordings by this Kaldi segments file")
    parser.add_argument("--channel", type=count, help="1 is left (default: a mix)")
    return _add_specifiers(parser)


def register(commands: Commands) -> None:
    """Adds the commands on Kaldi tables."""
    parser = _add_audio(commands.add("compute-mfcc", _compute_mfcc, "Kaldi-compatible MFCCs", "scp:wav.scp ark:-"))
    for name in _MFCC_OPTIONS:
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="N")
    parser.add_argument("--use-energy", type=boolean, metavar="BOOL", help="default: false")
    parser.add_argument("--dither", type=float, choices=[0], help="there is never any")
    parser.add_argument(
        "--sample-frequency",
        type=int,
        choices=[8000, 11025, 16000, 22050, 32000, 44100, 48000],
        default=16000,
        metavar="HZ",
        help="audio is resampled to this (default: 16000)",
    )
    _add_audio(
        commands.add(
            "compute-multitaper",
            _compute_multitaper,
            "the 1 ms stream of the stop detectors",
            "scp:wav.scp ark:-",
        )
    )
    parser = _add_audio(
        commands.add(
            "compute-feats",
            _compute_feats,
            "any front end's features",
            "--features wav2vec2 scp:wav.scp ark:-",
        )
    )
    parser.add_argument("--features", help="default: mfcc")

    parser = _add_specifiers(commands.add("add-deltas", _add_deltas, "append time derivatives", "ark:- ark:-"))
    parser.add_argument("--delta-order", type=int, choices=range(5), default=2)
    parser.add_argument("--delta-window", type=int, choices=range(1, 10), default=2)
    _add_specifiers(commands.add("copy-feats", _copy_feats, "copy or convert matrices", "scp:feats.scp ark,t:-"))

    example = "--spk2utt=ark:spk2utt scp:feats.scp ark:cmvn.ark"
    parser = _add_specifiers(commands.add("compute-cmvn-stats", _compute_cmvn_stats, "means and variances", example))
    parser.add_argument("--spk2utt", metavar="FILE", help="sum by speaker, not by utterance")
    example = "--utt2spk=ark:utt2spk ark:cmvn.ark scp:feats.scp ark:-"
    parser = commands.add("apply-cmvn", _apply_cmvn, "normalise means, and variances if asked", example)
    parser.add_argument("stats", help="the rspecifier of compute-cmvn-stats's output")
    _add_specifiers(parser).add_argument("--utt2spk", metavar="FILE")
    parser.add_argument("--norm-vars", type=boolean, default=False, metavar="BOOL")
