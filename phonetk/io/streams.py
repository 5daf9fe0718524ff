"""Kaldi's extended file names: '-', 'command |', '| command' and files, gzipped or not."""

import gzip
import signal
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from phonetk.errors import PhonetkError
from phonetk.io.files import atomic, real_path


def is_command(name: str) -> bool:
    """Whether this is Kaldi's 'command |'."""
    return name.rstrip().endswith("|")


def _start(command: str, stdin: int | None = None, stdout: int | None = None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(["bash", "-o", "pipefail", "-c", command], stdin=stdin, stdout=stdout)


def _check(process: subprocess.Popen[bytes], command: str) -> None:
    # A writer that dies of a closed pipe was only no longer needed.
    if process.wait() not in (0, -signal.SIGPIPE, 128 + signal.SIGPIPE):
        raise PhonetkError(f"command failed with status {process.returncode}: {command.strip()}")


@contextmanager
def open_input(name: str) -> Iterator[IO[bytes]]:
    """A stream whose end is an error if its command failed."""
    if name == "-":
        yield sys.stdin.buffer
    elif is_command(name):
        command = name.rstrip()[:-1]
        process = _start(command, stdout=subprocess.PIPE)
        assert process.stdout
        try:
            with process.stdout:
                yield process.stdout
        except PhonetkError:
            _check(process, command)  # its failure explains a broken stream better
            raise
        _check(process, command)
    elif name.endswith(".gz"):
        try:
            with gzip.open(name) as unzipped:
                yield cast(IO[bytes], unzipped)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise PhonetkError(f"{name}: corrupt gzip file ({error})") from None
    else:
        with open(name, "rb") as file:
            yield file


@contextmanager
def open_output(name: str) -> Iterator[IO[bytes]]:
    """A file appears only once it is complete."""
    if name == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif name.lstrip().startswith("|"):
        command = name.lstrip()[1:]
        process = _start(command, stdin=subprocess.PIPE)
        assert process.stdin
        try:
            yield process.stdin
        finally:
            with suppress(BrokenPipeError):
                process.stdin.close()
            _check(process, command)
    elif name.startswith("/dev/") or Path(name).is_fifo():
        with open(name, "wb") as device:
            yield device
    else:
        with atomic(real_path(name)) as temporary:
            opener = gzip.open if name.endswith(".gz") else open
            with opener(temporary, "wb") as file:
                yield cast(IO[bytes], file)
