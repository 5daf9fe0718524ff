"""Stage 0: from a corpus to Kaldi data directories and data/lang."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from phonetk.corpora.records import Corpus, Recording, Spoken, key_part, read_utterances
from phonetk.corpora.split import assign_sets
from phonetk.errors import PhonetkError, some
from phonetk.features.mfcc import frame_count
from phonetk.hmm.graphs import STATES_PER_PHONE
from phonetk.io.ctm import format_ctm
from phonetk.io.data_dir import write_tables
from phonetk.io.files import write_text
from phonetk.io.tsv import Table, write_tsv
from phonetk.model.package import LEXICON
from phonetk.phones import PhoneSet
from phonetk.segments import SAMPLE_RATE, Segment
from phonetk.settings import CorpusSettings, Settings
from phonetk.steps.lang import Lang
from phonetk.steps.stage import Stage
from phonetk.steps.transcribe import transcribe
from phonetk.text.lexicon import CMUDICT, labels_of, write_lexicon

MAX_UTTERANCE_SECONDS = 300
MAX_PHONES = 300
_GAP_SECONDS = 0.03
_RECORDINGS_PER_JOB = 200
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """One utterance on its way into a data directory. Labels are CTM text, which takes little memory."""

    key: str
    recording_key: str
    recording: Recording
    duration: float
    span: tuple[float, float] | None
    text: str
    labels: frozenset[str]
    ctm: str
    bursts: str

    @property
    def source(self) -> str:
        return self.recording.audio + (f" at {self.span[0]:.2f} s" if self.span else "")


def _with_pauses(phones: list[Segment], duration: float, known: PhoneSet) -> list[Segment]:
    """Unlabelled stretches become pauses, except beside a silence at either end."""
    filled: list[Segment] = []
    reached = 0.0
    silences = known.members("silence")
    for phone in phones:
        if phone.start - reached >= _GAP_SECONDS and (filled or phone.label not in silences):
            filled.append(Segment(reached, phone.start, known.pause))
        filled.append(phone)
        reached = phone.end
    if filled and duration - reached >= _GAP_SECONDS and filled[-1].label not in silences:
        filled.append(Segment(reached, duration, known.pause))
    return filled


def _entry(key: str, recording_key: str, recording: Recording, spoken: Spoken, settings: Settings) -> Entry:
    known, name = settings.phones, recording.label_file or recording.audio
    if spoken.duration > MAX_UTTERANCE_SECONDS:
        raise PhonetkError(
            f"{recording.audio}: an utterance of {spoken.duration:.0f} s is past the limit of "
            f"{MAX_UTTERANCE_SECONDS} s: cut it up with an utterance tier or a segments file"
        )
    if known.inventory and (unknown := {p.label for p in spoken.phones or ()} - {*known.inventory, known.pause}):
        raise PhonetkError(f"{name}: unknown phone: {some(sorted(unknown))}")
    phones = _with_pauses(spoken.phones or [], spoken.duration, known)
    if spoken.phones is None:
        text = spoken.text or settings.corpus.transcripts.get(recording.name, "")
    else:
        text = " ".join(phone.label for phone in known.for_training(phones))
    bursts = format_ctm(key, [Segment(time, time, "burst") for time in spoken.bursts or ()], 7)
    labels = frozenset(phone.label for phone in phones)
    slim = replace(recording, phones=None, text=None)
    return Entry(
        key,
        recording_key,
        slim,
        spoken.duration,
        spoken.span,
        text,
        labels,
        format_ctm(key, phones, 7),
        bursts,
    )


def _read_entries(settings: Settings, recordings: Sequence[tuple[str, Recording]]) -> list[Entry]:
    entries = []
    for key, recording in recordings:
        utterances = read_utterances(recording, settings.corpus) or [Spoken(0.0)]
        for number, spoken in enumerate(utterances, 1):
            cut = spoken.span and not recording.span
            entries.append(_entry(f"{key}-{number:04d}" if cut else key, key, recording, spoken, settings))
    return entries


def _keyed(recordings: Sequence[Recording]) -> Iterator[tuple[str, Recording]]:
    """Names that differ only in replaced characters get a number, so that nothing merges."""
    taken: set[str] = set()

    def unique(wanted: str) -> str:
        name = next(n for count in range(1, len(taken) + 2) if (n := wanted + f"_{count}" * (count > 1)) not in taken)
        taken.add(name)
        return name

    speakers = {speaker: unique(key_part(speaker)) for speaker in sorted({r.speaker for r in recordings})}
    for recording in recordings:
        name = recording.name
        if recording.key:  # a Kaldi id that already starts with its speaker keeps its form
            name = name.removeprefix(f"{recording.speaker}-")
        speaker = speakers[recording.speaker]
        yield (
            unique(f"{speaker}-{name if recording.key else key_part(name)}"),
            replace(recording, speaker=speaker),
        )


def _write_set(folder: Path, entries: list[Entry], settings: CorpusSettings) -> None:
    cut = any(entry.span for entry in entries)
    tables: dict[str, dict[str, str]] = {
        "utt2spk": {e.key: e.recording.speaker for e in entries},
        "text": {e.key: e.text for e in entries},
        "utt2dur": {e.key: f"{e.duration:.7f}" for e in entries},
        "utt2name": {e.key: " ".join(e.recording.name.split()) for e in entries},
        "spk2gender": {e.recording.speaker: e.recording.sex for e in entries if e.recording.sex},
        "wav.scp": {e.recording_key if cut else e.key: e.recording.audio for e in entries},
    }
    if cut:
        spans = ((e, *(e.span or (0, e.duration))) for e in entries)
        tables["segments"] = {e.key: f"{e.recording_key} {start:.7f} {end:.7f}" for e, start, end in spans}
    if settings.channel:
        tables["reco2channel"] = dict.fromkeys(tables["wav.scp"], str(settings.channel))
    write_tables(folder, tables)
    if entries[0].ctm:
        write_text(folder / "phones.ctm", (entry.ctm for entry in entries))
    if settings.burst_tier:
        write_text(folder / "bursts.ctm", (entry.bursts for entry in entries))


def _leave_out(entries: list[Entry], reasons: dict[str, str], left_out: list[tuple[str, str]]) -> list[Entry]:
    left_out += [(entry.source, reasons[entry.key]) for entry in entries if entry.key in reasons]
    return [entry for entry in entries if entry.key not in reasons]


def prepare_data(stage: Stage, root: Path, reader: Callable[[Path, CorpusSettings], Corpus]) -> None:
    settings = stage.work.settings
    corpus = reader(root, settings.corpus)
    stage.corpus, stage.other_sources = root, corpus.files
    keyed = list(_keyed(corpus.recordings))
    groups = [keyed[first : first + _RECORDINGS_PER_JOB] for first in range(0, len(keyed), _RECORDINGS_PER_JOB)]
    entries = [
        entry for group in stage.jobs.map(partial(_read_entries, settings), groups, "reading") for entry in group
    ]
    entries.sort(key=lambda entry: entry.key)
    left_out: list[tuple[str, str]] = []
    timed = any(entry.ctm for entry in entries)
    unlabelled = {
        e.key: "no phone labels" if timed else "no transcript" for e in entries if not (e.text and (e.ctm or not timed))
    }
    entries = _leave_out(entries, unlabelled, left_out)
    lexicon_source = settings.corpus.lexicon or ((root / LEXICON).exists() and str(root / LEXICON)) or None
    lexicon = None
    if timed:
        corpus_labels = set().union(*(entry.labels for entry in entries))
    elif lexicon_source or settings.corpus.g2p_voice:
        texts, lexicon, reasons = transcribe({entry.key: entry.text for entry in entries}, lexicon_source, settings)
        entries = [replace(entry, text=texts[entry.key]) for entry in _leave_out(entries, reasons, left_out)]
        corpus_labels = labels_of((way for ways in lexicon.values() for way in ways), settings.phones)
        if lexicon_source and lexicon_source != CMUDICT:
            stage.other_sources = [*corpus.files, Path(lexicon_source)]
    else:
        corpus_labels = {token for entry in entries for token in entry.text.split()}
    if len(corpus_labels) > MAX_PHONES:
        raise PhonetkError(
            f"{root}: {len(corpus_labels)} labels are too many for phones; for words, set corpus.lexicon"
        )
    present = sorted({*corpus_labels, *settings.phones.inventory})
    phones = settings.phones.restricted_to(present)
    trained = {label for label in map(phones.training_label, present) if label}
    labels = sorted(trained if trained & phones.members("silence") and not lexicon else {*trained, phones.pause})
    lang = Lang(stage.out, phones, labels, [])
    if lexicon:
        write_lexicon(lang.folder / LEXICON, lexicon)
    speller = lang.speller
    crowded = {
        entry.key: "too short for its phones"
        for entry in entries
        if frame_count(int(entry.duration * SAMPLE_RATE) - 1)
        < STATES_PER_PHONE * len(speller.plain(entry.text.split()))
    }
    entries = _leave_out(entries, crowded, left_out)
    if not entries:
        raise PhonetkError(f"{root}: no usable utterance: {some(f'{name} ({why})' for name, why in left_out)}")
    sets: dict[str, list[Entry]] = {"train": [], "test": []}
    for entry, names in zip(entries, assign_sets([entry.recording for entry in entries], settings.corpus), strict=True):
        for name in names:
            sets.setdefault(name, []).append(entry)
    for name, members in sets.items():
        if sum(phones.is_scored(entry.key) for entry in members) < (
            settings.recogniser.folds if name == "train" else 1
        ):
            raise PhonetkError(f"{root}: too few utterances for the {name} set ({len(members)}); see --test-speakers")
        _write_set(stage.out / "data" / name, members, settings.corpus)
        speakers, minutes = (
            {entry.recording.speaker for entry in members},
            sum(e.duration for e in members) / 60,
        )
        log.warning("%s: %d utterances, %d speakers, %.1f minutes", name, len(members), len(speakers), minutes)
    replace(lang, sets=list(sets)).write()
    write_tsv(stage.out / "data/left_out.tsv", Table(["file", "reason"], left_out))
    for name, reason in left_out:
        log.info("left out %s: %s", name, reason)
    if left_out:
        counts = ", ".join(f"{n} {why}" for why, n in Counter(why.partition(":")[0] for _, why in left_out).items())
        log.warning("Left out: %s. Each is named in %s", counts, stage.work.root / "data/left_out.tsv")
