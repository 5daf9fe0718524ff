"""Validating, fixing, subsetting, splitting and combining Kaldi data directories."""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from phonetk.audio.files import audio_duration
from phonetk.commands.output_folder import OutputFolder
from phonetk.errors import PhonetkError, some
from phonetk.io.ctm import parse_ctm
from phonetk.io.data_dir import (
    BURSTS,
    COMPLETE_TABLES,
    PHONES,
    RECORDING_TABLES,
    SEGMENT_OVERSHOOT,
    SOME_PHONES,
    SPEAKER_TABLES,
    UTTERANCE_TABLES,
    read_data_dir,
    read_speakers,
    require_keys,
    utterances_by_speaker,
    write_tables,
)
from phonetk.io.files import numbered_lines, parse_pairs, read_pairs, read_text, real_path, write_text
from phonetk.io.labels import ROUNDING, check_labels

_TABLES = (*UTTERANCE_TABLES, *SPEAKER_TABLES, *RECORDING_TABLES)
_CTMS = (PHONES, SOME_PHONES, BURSTS)


def _ctm_lines(path: Path) -> dict[str, str]:
    lines: dict[str, list[str]] = {}
    for _, line in numbered_lines(read_text(path)):
        lines.setdefault(line.split()[0], []).append(line + "\n")
    return {key: "".join(utterance_lines) for key, utterance_lines in lines.items()}


def _pairs_without_repeats(path: Path) -> dict[str, str]:
    """A line that is repeated exactly is harmless; one key with two values is not."""
    lines = dict.fromkeys(line for _, line in numbered_lines(read_text(path)))
    return parse_pairs("\n".join(lines), path)


@dataclass(frozen=True)
class _Contents:
    """Every table's and CTM's entries by key."""

    tables: dict[str, dict[str, str]]

    @staticmethod
    def of(folder: Path) -> "_Contents":
        tables = {
            name: _pairs_without_repeats(folder / name)
            for name in _TABLES
            if name == "utt2spk" or (folder / name).exists()
        }
        return _Contents(tables | {name: _ctm_lines(folder / name) for name in _CTMS if (folder / name).exists()})

    @property
    def speakers(self) -> dict[str, str]:
        return self.tables["utt2spk"]

    def recording(self, key: str) -> str:
        return (self.tables["segments"].get(key, "").split() or [""])[0] if "segments" in self.tables else key

    def write(self, folder: Path, keys: Collection[str]) -> None:
        wanted = {key: set(keys) for key in _TABLES + _CTMS}
        wanted |= {key: {self.speakers[key] for key in keys} for key in SPEAKER_TABLES}
        wanted |= {key: set(map(self.recording, keys)) for key in RECORDING_TABLES}
        kept = {name: {key: table[key] for key in wanted[name] & table.keys()} for name, table in self.tables.items()}
        write_tables(folder, {name: table for name, table in kept.items() if name not in _CTMS})
        for name in _CTMS:
            if name in kept:
                write_text(folder / name, (kept[name][key] for key in sorted(kept[name])))

    def write_new(self, folder: Path, keys: Collection[str]) -> None:
        """In place of what an earlier use of this folder left, but of nothing else."""
        with OutputFolder(folder).writing("data directory", exact_names=[*_TABLES, *_CTMS, "spk2utt"]) as draft:
            self.write(draft, keys)


def _require_new(out: Path, sources: Sequence[Path]) -> None:
    if real_path(out) in map(real_path, sources):
        raise PhonetkError(f"{out}: the output must not be one of the inputs")


def validate(folder: Path) -> None:
    """An error at the first fault in a data directory's order, keys, audio, arks or labels."""
    utterances = read_data_dir(folder)
    if not utterances:
        raise PhonetkError(f"{folder / 'utt2spk'}: no utterances")
    for path in (folder / name for name in (*_TABLES, "spk2utt") if name == "spk2utt" or (folder / name).exists()):
        if (keys := list(read_pairs(path))) != sorted(keys):
            raise PhonetkError(f"{path}: not sorted in byte order; run utils/fix_data_dir.sh")
    groups = utterances_by_speaker(read_speakers(folder / "utt2spk"))
    if {speaker: keys.split() for speaker, keys in read_pairs(folder / "spk2utt").items()} != groups:
        raise PhonetkError(f"{folder / 'spk2utt'}: disagrees with utt2spk; run utils/fix_data_dir.sh")
    if (speakers := [utterance.speaker for utterance in utterances]) != sorted(speakers):
        raise PhonetkError(
            f"{folder / 'utt2spk'}: utterances and speakers sort differently; start each id with its speaker"
        )
    ctm = folder / PHONES
    phones = parse_ctm(read_text(ctm), ctm) if ctm.exists() else None
    if phones is not None:
        require_keys(phones, (utterance.id for utterance in utterances), ctm)
    durations: dict[str, float] = {}
    for utterance in utterances:
        if utterance.audio is not None:
            available = durations[utterance.audio] = durations.get(utterance.audio) or audio_duration(utterance.audio)
            end, slack = (utterance.span[1], SEGMENT_OVERSHOOT) if utterance.span else (utterance.duration, ROUNDING)
            if end > available + slack:
                raise PhonetkError(f"{folder}: {utterance.id} runs past the {available:.3f} s of {utterance.audio}")
        if utterance.feats is not None:
            utterance.features()
        if utterance.multitaper is not None:
            utterance.stream()
        if phones:
            check_labels(phones[utterance.id], utterance.duration, f"{ctm}: {utterance.id}")
    print(f"{folder}: valid; {len(utterances)} utterances by {len(groups)} speakers")


def fix(folder: Path) -> None:
    """Sorts in place, and drops and names incomplete utterances. The old files are kept."""
    contents = _Contents.of(folder)
    required = {name: set(table) for name, table in contents.tables.items() if name in (*COMPLETE_TABLES, PHONES)}
    every = set().union(*required.values())
    if "wav.scp" in contents.tables:
        every |= set() if "segments" in contents.tables else set(contents.tables["wav.scp"])
        required["wav.scp"] = {key for key in every if contents.recording(key) in contents.tables["wav.scp"]}
    complete = every.intersection(*required.values())
    if not complete:
        raise PhonetkError(f"{folder}: no utterance is in all of {', '.join(required)}; nothing was changed")
    backup = next(path for number in range(1, 10**6) if not (path := folder / f".backup{number}").exists())
    backup.mkdir()
    for name in contents.tables:
        shutil.copyfile(folder / name, backup / name)
    for name in contents.tables:
        (folder / name).unlink()  # a table may have no line left
    contents.write(folder, complete)
    for key in sorted(every - complete):
        print(f"dropped {key}: not in {', '.join(name for name, keys in required.items() if key not in keys)}")
    print(f"{folder}: kept {len(complete)} of {len(every)} utterances; the old files are in {backup}")


def subset(folder: Path, out: Path, first: int | None, speakers: list[str] | None, listing: Path | None) -> None:
    """Copies the utterances of these speakers or in this list, or the first so many."""
    _require_new(out, [folder])
    contents = _Contents.of(folder)
    keys = sorted(contents.speakers)
    if speakers:
        if unknown := sorted(set(speakers) - set(contents.speakers.values())):
            raise PhonetkError(f"{folder}: no speaker {some(unknown)}")
        keys = [key for key in keys if contents.speakers[key] in speakers]
    if listing:
        require_keys(keys, listed := read_pairs(listing), folder / "utt2spk")
        keys = sorted(listed)
    if len(keys) < (first or 1):
        raise PhonetkError(f"{folder}: only {len(keys)} utterances to choose from")
    contents.write_new(out, keys[:first])


def split(folder: Path, count: int, per_utterance: bool) -> None:
    """Into `count` parts under splitN, by speaker unless `per_utterance`."""
    contents = _Contents.of(folder)
    units = (
        [[key] for key in sorted(contents.speakers)]
        if per_utterance
        else list(utterances_by_speaker(contents.speakers).values())
    )
    if count > len(units):
        kind = "utterances" if per_utterance else "speakers (see --per-utt)"
        raise PhonetkError(f"{folder}: cannot split {len(units)} {kind} into {count}")
    for part in range(count):
        part_units = units[part * len(units) // count : (part + 1) * len(units) // count]
        contents.write_new(folder / f"split{count}" / str(part + 1), [key for unit in part_units for key in unit])


def combine(out: Path, folders: Sequence[Path]) -> None:
    """Joins the tables that all the folders have."""
    _require_new(out, folders)
    parts = [_Contents.of(folder) for folder in folders]
    if len({"segments" in part.tables for part in parts}) > 1:
        for folder, part in zip(folders, parts, strict=True):
            whole = (
                {} if "segments" in part.tables else {u.id: f"{u.id} 0 {u.duration:.7f}" for u in read_data_dir(folder)}
            )
            part.tables.setdefault("segments", whole)
    tables: dict[str, dict[str, str]] = {}
    for name in sorted({name for part in parts for name in part.tables}):
        if name not in ("reco2channel", SOME_PHONES) and not all(name in part.tables for part in parts):
            print(f"leaving out {name}, which only some of the directories have")
            continue
        joined = tables[name] = {}
        for folder, part in zip(folders, parts, strict=True):
            for key, value in part.tables.get(name, {}).items():
                if joined.setdefault(key, value) != value:
                    raise PhonetkError(f"{folder / name}: '{key}' has another value in an earlier directory")
    _Contents(tables).write_new(out, tables["utt2spk"])
