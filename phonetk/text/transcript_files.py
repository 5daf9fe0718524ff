"""The transcript in a file: plain text, a TextGrid's tiers, ELAN, or subtitles."""

import html
import re
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from phonetk.errors import PhonetkError
from phonetk.io.files import composed, read_text
from phonetk.io.labels import read_lab, read_transcript
from phonetk.io.textgrid import PHONE_TIERS, UTTERANCE_TIERS, WORD_TIERS, TextGrid, Tier, find_tiers, read_textgrid
from phonetk.phonetics.alphabets import is_pause
from phonetk.segments import Segment
from phonetk.text.turns import Turn, without_remarks

# Turns that follow one another. A plain text is one track, and so is each speaker's tier.
Track = list[Turn]

# Of the files beside a recording that may hold its transcript, in the order in which they count.
TRANSCRIPT_SUFFIXES = ((".txt", ".lab"), (".TextGrid",), (".eaf",), (".srt",), (".vtt",))
OUR_TIERS = ("confidence", "elite", "bursts", "vot", "misfit")
_TIER_SLACK, _ELAN_SLACK, _SUBTITLE_SLACK = 0.1, 0.7, 2.0
_SHORTEST_UTTERANCE = 0.03
_NOTES = re.compile(
    r"(?i)(?<![a-z])(notes?|comments?|commentaires?|remarks?|memo|gloss(es)?|translations?|traductions?|ft|ge|events?|noises?"
    r"|gestures?|gaze|topics?|annotations?|syllables?|tones?|pos|misc|background|task|windows?)(?![a-z])"
)
_SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
_VOICE = re.compile(r"<v(?:\.[\w.]+)?\s+([^>]+)>")


def track_of(intervals: Sequence[Segment], speaker: str = "", slack: float = _TIER_SLACK) -> Track:
    """Without those that only mark a pause. One too short to hold speech joins the one before it."""
    turns: Track = []
    for start, end, text, _ in (interval for interval in intervals if not is_pause(interval.label)):
        before = turns[-1] if turns else None
        if before and min(end - start, (before.end or 0) - (before.start or 0)) < _SHORTEST_UTTERANCE:
            turns[-1] = before._replace(text=f"{before.text} {text}", end=max(before.end or 0, end))
        else:
            turns.append(Turn(text, speaker, start, end, slack))
    return turns


def _is_a_speakers(tier: Tier) -> bool:
    """It has words in it, and is not of notes, of single words or phones, or one of ours."""
    kind = tier.kind.removeprefix("phonetk-")
    spoken = [text for entry in tier.labelled if (text := without_remarks(entry.label))]
    if tier.points or kind in (*OUR_TIERS, *PHONE_TIERS, *WORD_TIERS) or _NOTES.search(tier.name):
        return False
    durations = [entry.end - entry.start for entry in tier.labelled]
    has_phrases = any(re.search(r"\w\W*\s+\W*\w", text) for text in spoken)
    return has_phrases or (
        bool(spoken) and sum(durations) / len(durations) > 0.7 and any(len(text) > 3 for text in spoken)
    )


def tracks_in_tiers(grid: TextGrid, chosen: Sequence[str], name: object) -> list[Track]:
    """The chosen tiers, or those with a usual name for utterances. Of several, each is a speaker's."""
    tiers = [tier for wanted in chosen for tier in find_tiers(grid, wanted, (), name)] or find_tiers(
        grid, None, UTTERANCE_TIERS, name
    )
    return [track_of(tier.labelled, tier.speaker or tier.name * (len(tiers) > 1)) for tier in tiers if tier.labelled]


def speakers_tracks(grid: TextGrid) -> list[Track]:
    """As MFA reads a TextGrid: each tier of utterances is a speaker's, under the tier's name."""
    return [track_of(tier.labelled, tier.speaker or tier.name.strip()) for tier in grid.tiers if _is_a_speakers(tier)]


def _elan_tracks(path: Path) -> list[Track]:
    from pympi import Eaf

    try:
        root = ElementTree.parse(path).getroot()
        root.set(_SCHEMA_LOCATION, "")  # pympi insists on this, and other programs that write ELAN's format omit it
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):
            ElementTree.ElementTree(root).write(copy := Path(folder, "copy.eaf"))
            document = Eaf(str(copy))
        tiers = []
        for name in document.get_tier_names():
            facts = document.get_parameters_for_tier(name)
            entries = sorted(
                Segment(start / 1000, end / 1000, composed(text or ""))
                for start, end, text, *_ in document.get_annotation_data_for_tier(name)
                if start is not None and end is not None
            )
            tiers.append((Tier(name, entries), facts.get("PARENT_REF"), facts.get("PARTICIPANT")))
    except Exception as error:  # pympi raises the bare kind
        raise PhonetkError(f"{path}: not an ELAN file ({error})") from None
    spoken = {tier.name for tier, _, _ in tiers if _is_a_speakers(tier)}
    # A dependent tier glosses or translates its parent, unless the parent only numbers the utterances.
    firsts = {
        parent or tier.name: (tier, who)
        for tier, parent, who in reversed(tiers)
        if tier.name in spoken and parent not in spoken
    }
    return [
        track_of(tier.labelled, who or tier.name.rpartition("@")[2], _ELAN_SLACK)
        for tier, who in reversed(firsts.values())
    ]


def _subtitle_track(path: Path, language: str | None) -> Track:
    import pysubs2

    text = _VOICE.sub(r"\1: ", read_text(path, language))
    if path.suffix.lower() == ".vtt":  # pysubs2 would take comments, styles and the names of cues for speech
        cues = (
            block for block in re.split(r"\n\s*\n", text) if "-->" in block and not block.lstrip().startswith("NOTE")
        )
        text = "\n\n".join(re.sub(r"(?s)\A.*?(?=^[^\n]*-->)", "", cue, flags=re.MULTILINE) for cue in cues)
    try:
        events = pysubs2.SSAFile.from_string(text, format_=path.suffix[1:].lower())
    except (pysubs2.exceptions.Pysubs2Error, ValueError) as error:
        raise PhonetkError(f"{path}: not subtitles ({error})") from None
    if not events and text.strip():
        raise PhonetkError(f"{path}: no subtitle with a time in it")
    events.sort()
    return [
        Turn(html.unescape(event.plaintext), "", event.start / 1000, event.end / 1000, _SUBTITLE_SLACK)
        for event in events
    ]


def read_tracks(path: Path, language: str | None = None) -> list[Track]:
    """By the file's suffix. A .lab file of timed labels is no transcript."""
    suffix = path.suffix.lower()
    if suffix == ".textgrid":
        grid = read_textgrid(path, language)
        return tracks_in_tiers(grid, (), path) or speakers_tracks(grid)
    if suffix == ".eaf":
        return _elan_tracks(path)
    if suffix in (".srt", ".vtt"):
        return [_subtitle_track(path, language)]
    return (
        []
        if suffix == ".lab" and read_lab(path, language)
        else [[Turn(read_transcript(path, language, keep_lines=True))]]
    )
