"""The phonetk executable. Commands import what they need only when run, so that table commands start fast."""

import gc
import io
import logging
import os
import signal
import sys

from phonetk import __version__
from phonetk.cli import recipes, recordings, scoring, study, tables
from phonetk.cli.parsing import Commands, Parser
from phonetk.errors import INPUT_ERRORS, describe

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def build_parser() -> Parser:
    """The parser of every command."""
    parser = Parser(prog="phonetk", description="Find well-realized speech sounds and stop bursts in recordings.")
    parser.add_argument("--version", action="version", version=f"phonetk {__version__}")
    commands = Commands(parser)
    for group in (recordings, study, recipes, tables, scoring):
        group.register(commands)
    return parser


def _prepare_process() -> None:
    # Parallel work is done by processes; threads would oversubscribe them and change the rounding.
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))
    # Imports make millions of objects and no garbage, and the collector would go through them again and again.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):  # labels must print in any locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    # As an exception, so that temporary files are removed and cluster jobs cancelled.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    logging.raiseExceptions = False  # on a full disk, the failed output is the message
    console = logging.StreamHandler()
    console.setLevel(logging.WARNING)
    console.setFormatter(logging.Formatter("\r\x1b[K%(message)s" if sys.stderr.isatty() else "%(message)s"))
    logging.getLogger("phonetk").addHandler(console)
    logging.getLogger("phonetk").setLevel(logging.INFO)


def main() -> None:
    """Runs one command, and turns bad input into one line and an exit status."""
    arguments = build_parser().parse_args()
    _prepare_process()
    try:
        status = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(0)  # the reader has all that it wants
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except INPUT_ERRORS as error:
        print(f"phonetk {arguments.command}: {describe(error)}", file=sys.stderr)
        status = 1
    gc.freeze()  # spares the exit a last collection
    sys.exit(status)
