"""Transcripts as people type them: speakers' names, time stamps and remarks are no words."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

_REMARK = regex.compile(
    r"\[[^\[\]]*\]|<[^<>]*>|\{[^{}]*\}|\([^()]*\)|（[^（）]*）|【[^【】]*】|\*[^*\n:]{1,40}\*|♪[^♪\n]*♪"
)
_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,;-]\d{1,3})?"
# Mid-sentence, 3:30 is a time of day that was spoken.
_STAMP = regex.compile(rf"(?m)^\s*{_CLOCK}(?:\s*(?:-+>?|–)\s*{_CLOCK})?(?!\d)|#?\b\d\d:\d\d:\d\d(?:[.,;-]\d+)?#?")
_NAME = regex.compile(
    r"\s*(?:>>|[-*])?\s*(?P<name>\p{L}[\p{L}\p{M}\d.'’_-]*(?: [\p{Lu}\d#][\p{L}\p{M}\d.'’_-]*){0,3})\s*[:：](?!\d)"
)
_NAME_AND_STAMP = regex.compile(rf"(?m)^(\p{{Lu}}[\p{{L}}\d .'-]{{0,30}}?)\s+{_CLOCK}\s*$")


class Turn(NamedTuple):
    """What one speaker says. If it has times, in seconds, its words lie within `slack` seconds of them."""

    text: str
    speaker: str = ""
    start: float | None = None
    end: float | None = None
    slack: float = 0.0

    def shifted(self, seconds: float) -> "Turn":
        """So many seconds later."""
        return (
            self
            if self.start is None or self.end is None
            else self._replace(start=self.start + seconds, end=self.end + seconds)
        )


def without_remarks(text: str) -> str:
    """Less what is in brackets of any kind, nested or not."""
    while (plain := _REMARK.sub(" ", text)) != text:
        text = plain
    return text.strip()


def _speakers(lines: Sequence[str]) -> set[str]:
    """What stands before a colon at the start of a line is a name, unless it does so just once in ordinary letters."""
    counts = Counter(match["name"] for line in lines if (match := _NAME.match(line)))
    is_dialogue = sum(counts.values()) > 1 or (bool(counts) and bool(_NAME.match(next(filter(str.strip, lines)))))
    return {
        name for name, count in counts.items() if count > 1 or name.isupper() or (is_dialogue and not name.islower())
    }


def parsed_turns(turns: Sequence[Turn]) -> list[Turn]:
    """The same turns with only their spoken text, and split where a line names another speaker."""
    stamped = (_NAME_AND_STAMP.sub(r"\1:", turn.text) for turn in turns)
    texts = [_STAMP.sub(" ", without_remarks(text)).split("\n") for text in stamped]
    names = _speakers([line for lines in texts for line in lines])
    parsed: list[Turn] = []
    named = ""
    for turn, lines in zip(turns, texts, strict=True):
        parts: list[Turn] = []
        for line in lines:
            if (match := _NAME.match(line)) and match["name"] in names:
                named, line = match["name"], line[match.end() :]
            speaker = turn.speaker or named
            earlier = parts.pop().text + " " if parts and parts[-1].speaker == speaker else ""
            parts.append(turn._replace(text=earlier + line, speaker=speaker))
        parsed += [part for part in parts if part.text.strip()]
    return parsed
