"""Which recordings train and which test."""

from collections.abc import Sequence

from phonetk.corpora.records import Recording, key_part
from phonetk.errors import PhonetkError, suggestion
from phonetk.settings import CorpusSettings


def _held_out_speakers(sexes: dict[str, str], share: float) -> set[str]:
    """Evenly spaced through the speakers sorted by sex, which keeps the sexes' proportions."""
    ordered = sorted(sexes, key=lambda speaker: (sexes[speaker], speaker))
    count = min(max(1, round(share * len(ordered))), len(ordered) - 1)
    return {ordered[(place + 1) * len(ordered) // count - 1] for place in range(count)}


def assign_sets(recordings: Sequence[Recording], settings: CorpusSettings) -> list[tuple[str, ...]]:
    """One entry for each of `recordings`, which come once for each of their utterances, in order."""
    sexes = {recording.speaker: recording.sex or "" for recording in recordings}
    if settings.test_speakers:
        known = {key_part(speaker).casefold() for speaker in sexes}
        wanted = {key_part(name).casefold(): name for name in settings.test_speakers}
        for key, name in wanted.items():
            if key not in known:
                raise PhonetkError(f"unknown test speaker '{name}'{suggestion(key, known)}")
        tested = [key_part(recording.speaker).casefold() in wanted for recording in recordings]
    elif any(recording.sets for recording in recordings):
        return [recording.sets for recording in recordings]
    elif len(sexes) > 1:
        held_out = _held_out_speakers(sexes, settings.held_out_share)
        tested = [recording.speaker in held_out for recording in recordings]
    else:
        files = list(dict.fromkeys(recording.audio for recording in recordings))
        units: Sequence[object] = [r.audio for r in recordings] if len(files) > 1 else range(len(recordings))
        distinct = list(dict.fromkeys(units))
        last = set(distinct[-max(1, round(settings.held_out_share * len(distinct))) :])
        tested = [unit in last for unit in units]
    return [("test",) if test else ("train",) for test in tested]
