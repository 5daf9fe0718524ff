"""Large files whose lines start with an utterance's id, read one utterance at a time."""

from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

from phonetk.errors import PhonetkError

T = TypeVar("T")

# Takes text, the file's name and the number of the text's first line.
Parser = Callable[[str, object, int], Mapping[str, T]]


def _decoded(data: bytes, path: Path) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise PhonetkError(f"{path}: save it as UTF-8") from None


class LineSpan(NamedTuple):
    """Where one utterance's lines are. `offset` and `size` are bytes."""

    path: Path
    offset: int
    size: int
    first_line: int

    def text(self) -> str:
        """The lines, read from the disk."""
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return _decoded(file.read(self.size), self.path)

    def read(self, parse: Parser[T]) -> T:
        """The lines, parsed."""
        found = parse(self.text(), self.path, self.first_line)
        if len(found) != 1:
            raise PhonetkError(f"{self.path}:{self.first_line}: expected the lines of one utterance")
        return next(iter(found.values()))


def index_lines(path: Path) -> dict[str, LineSpan]:
    """For the UTF-8 files that the stages write, where an utterance's lines are together."""
    spans: dict[str, LineSpan] = {}
    position, number, previous = 0, 1, ""
    with path.open("rb") as file:
        for first_field, group in groupby(file, lambda line: line.split(None, 1)[:1]):
            sizes = list(map(len, group))
            key, end = _decoded(b"".join(first_field), path), position + sum(sizes)
            if key and not key.startswith(";;"):
                if key in spans and key != previous:
                    raise PhonetkError(f"{path}:{number}: the lines of {key} are not together; sort the file")
                start = spans.get(key, LineSpan(path, position, 0, number))
                spans[key], previous = start._replace(size=end - start.offset), key
            position, number = end, number + len(sizes)
    return spans


class OnDisk(Mapping[str, T]):
    """The utterances of one or more files, parsed each time that they are asked for."""

    def __init__(self, paths: list[Path], parse: Parser[T]) -> None:
        self._spans = {key: span for path in paths for key, span in index_lines(path).items()}
        self._parse = parse

    def __getitem__(self, key: str) -> T:
        return self._spans[key].read(self._parse)

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)
