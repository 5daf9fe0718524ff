"""argparse with one-line errors and an example in every command's help."""

import argparse
from collections.abc import Callable
from typing import Any, NoReturn

Arguments = argparse.Namespace


class Parser(argparse.ArgumentParser):
    """An ArgumentParser that takes no abbreviations."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options)

    def error(self, message: str) -> NoReturn:
        """One line and status 2, in place of the whole usage."""
        self.exit(2, f"{self.prog}: {message} (try --help)\n")


class Commands:
    """The subcommands of a parser."""

    def __init__(self, parser: Parser) -> None:
        self._subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(self, name: str, run: Callable[[Arguments], int | None], summary: str, example: str) -> Parser:
        """A command whose `run` may return an exit status. `example` is its arguments."""
        epilog = f"example:\n  phonetk {name} {example}"
        parser = self._subparsers.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", epilog=epilog
        )
        parser.set_defaults(run=run)
        return parser


def count(text: str) -> int:
    """A whole number above zero."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above zero")
    return int(text)


def share(text: str) -> float:
    """A number from 0 to 1."""
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not between 0 and 1")
    return float(text)


def amount(text: str) -> float:
    """A number that is neither negative nor absurd."""
    if not 0 <= float(text) <= 1e5:
        raise argparse.ArgumentTypeError(f"'{text}' is negative or too large")
    return float(text)


def names(text: str) -> list[str]:
    """A list separated by commas or spaces."""
    if not (found := text.replace(",", " ").split()):
        raise argparse.ArgumentTypeError("the list is empty")
    return found


def boolean(text: str) -> bool:
    """Kaldi's true or false."""
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"'{text}' is neither true nor false")
    return text.lower() == "true"


def setting(text: str) -> tuple[str, object]:
    """KEY=VALUE, with the value read as YAML."""
    import yaml

    key, equals, value = text.partition("=")
    try:
        if equals:
            return key, yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE")
