"""argparse with one-line errors and an example in every command's help."""

import argparse
from collections.abc import Callable
from typing import Any, NoReturn

Arguments = argparse.Namespace


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (try --help)\n")


class Commands:
    def __init__(self, parser: Parser) -> None:
        self._subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(self, name: str, run: Callable[[Arguments], int | None], summary: str, example: str) -> Parser:
        epilog = f"example:\n  phonetk {name} {example}"
        parser = self._subparsers.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", epilog=epilog
        )
        parser.set_defaults(run=run)
        return parser


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above zero")
    return int(text)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not between 0 and 1")
    return float(text)


def amount(text: str) -> float:
    if not 0 <= float(text) <= 1e5:
        raise argparse.ArgumentTypeError(f"'{text}' is negative or too large")
    return float(text)


def names(text: str) -> list[str]:
    if not (found := text.replace(",", " ").split()):
        raise argparse.ArgumentTypeError("the list is empty")
    return found


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"'{text}' is neither true nor false")
    return text.lower() == "true"
