"""Finding audio in a tree, and the label file that goes with each recording."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from phonetk.audio.files import AUDIO_SUFFIXES
from phonetk.errors import PhonetkError, some
from phonetk.io.files import composed

_FORMAT_FOLDERS = {"wav", "wavs", "wave", "audio", "audios", "sound", "sounds", "flac", "sph", "recordings"}


def stem(path: Path) -> str:
    """The name without its suffixes: converters leave names such as SA1.WAV.wav."""
    name = path.stem
    return composed(Path(name).stem if name.lower().endswith(AUDIO_SUFFIXES) else name)


def one_per_name(files: Iterable[Path], suffixes: Sequence[str]) -> list[Path]:
    """Where a folder has one name in several formats, the earliest of `suffixes`."""
    chosen: dict[tuple[Path, str], Path] = {}
    wanted = (file for file in files if file.suffix.lower() in suffixes)
    for file in sorted(wanted, key=lambda file: (suffixes.index(file.suffix.lower()), len(file.name))):
        first = chosen.setdefault((file.parent, stem(file).casefold()), file)
        if first.suffix == file.suffix and len(first.name) == len(file.name) and first != file:
            chosen[file.parent, file.name] = file  # names that differ only in case are two recordings
    return sorted(chosen.values())


def speaker_folder(audio: Path) -> str:
    """The nearest folder that is not merely named for what it holds."""
    return (
        next((folder.name for folder in audio.parents if folder.name.lower() not in _FORMAT_FOLDERS), "") or "speaker"
    )


def _distance(audio: Path, label: Path) -> int:
    """How many folder names the two paths do not share."""
    return len(set(enumerate(audio.parent.parts)) ^ set(enumerate(label.parent.parts)))


def pair_by_name(audio: Sequence[Path], labels: Sequence[Path], suffixes: Sequence[str]) -> dict[Path, Path]:
    """Each label file goes to the nearest recording of its name; each recording takes its best."""
    beside = {(file.parent, stem(file).casefold()): file for file in audio}
    beside |= {(file.parent, stem(file)): file for file in audio}
    by_name: dict[str, list[Path]] = {}
    for file in audio:
        by_name.setdefault(stem(file).casefold(), []).append(file)
    audio_folders = {file.parent for file in audio}
    offers: dict[Path, list[Path]] = {}
    for label in labels:
        neighbour = beside.get((label.parent, stem(label))) or beside.get((label.parent, stem(label).casefold()))
        namesakes = (
            [neighbour]
            if neighbour
            else []
            if label.parent in audio_folders
            else by_name.get(stem(label).casefold(), [])
        )
        distances = [_distance(file, label) for file in namesakes]
        least = min(distances, default=0)
        nearest = [file for file, distance in zip(namesakes, distances, strict=True) if distance == least]
        if len({speaker_folder(file) for file in nearest}) > 1:
            raise PhonetkError(f"{label}: could belong to any of {some(map(str, nearest))}")
        if nearest:
            offers.setdefault(nearest[0], []).append(label)
    pairs = {}
    for file, offered in offers.items():
        ranked = sorted(((suffixes.index(label.suffix.lower()), _distance(file, label)), label) for label in offered)
        if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
            raise PhonetkError(f"{file}: both {ranked[0][1]} and {ranked[1][1]} could be its labels")
        pairs[file] = ranked[0][1]
    return pairs
