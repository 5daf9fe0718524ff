"""Errors that are the input's fault, reported as one line."""

import difflib
from collections.abc import Iterable


class PhonetkError(Exception):
    """Bad input or a failed job. The message is one line and names the file or utterance."""


# What a user's files or machine can cause, as against a fault of ours.
INPUT_ERRORS = (PhonetkError, OSError, MemoryError)


def some(names: Iterable[str], most: int = 5) -> str:
    """A list short enough for a one-line message."""
    listed = list(names)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def suggestion(word: str, known: Iterable[str]) -> str:
    """ " (did you mean 'x'?)" with the nearest known word, or nothing."""
    close = difflib.get_close_matches(word, list(known), n=1)
    return f" (did you mean '{close[0]}'?)" if close else ""


def describe(error: Exception) -> str:
    """One of INPUT_ERRORS as one line."""
    if isinstance(error, MemoryError):
        return "out of memory: split long recordings, or run fewer jobs with --nj"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).split("\n"))


def describe_for(file: object, error: Exception) -> str:
    """The same, sure to name the file that was being worked on."""
    message = describe(error)
    return message if str(file) in message else f"{file}: {message}"
