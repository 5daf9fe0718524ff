"""From a corpus to Kaldi data directories and data/lang."""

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
from phonetk.hmm.transcripts import Speller
from phonetk.io.ctm import format_ctm
from phonetk.io.data_dir import BURSTS, PHONES, SOME_PHONES, write_tables
from phonetk.io.files import write_text
from phonetk.io.line_index import LineSpan, index_lines
from phonetk.io.model_files import LEXICON
from phonetk.io.tsv import Table, write_tsv
from phonetk.jobs.lines import Lines, write_outputs
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.segments import SAMPLE_RATE, Segment
from phonetk.settings import CorpusSettings, Settings
from phonetk.stages.prepare_data.transcribe import transcribe
from phonetk.text.lexicon import CMUDICT, labels_of, write_lexicon
from phonetk.workdir import layout
from phonetk.workdir.lang import Lang, too_little_speech
from phonetk.workdir.running import Stage

MAX_UTTERANCE_SECONDS = 300
MAX_PHONES = 300
_GAP_SECONDS = 0.03
_RECORDINGS_PER_JOB = 200
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """One utterance on its way into a data directory. `labels` is the set of its phones, joined by spaces.

    Its CTM lines wait on disk.
    """

    key: str
    recording_key: str
    recording: Recording
    duration: float
    span: tuple[float, float] | None
    text: str
    labels: str
    ctm: LineSpan | None = None
    bursts: LineSpan | None = None

    @property
    def source(self) -> str:
        """Its file, and its place there, for a message."""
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


def _entry(
    key: str, recording_key: str, recording: Recording, spoken: Spoken, settings: Settings
) -> tuple[Entry, Lines]:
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
        text = " ".join(known.corpus_label(phone.label) for phone in known.for_training(phones))
    bursts = format_ctm(key, [Segment(time, time, "burst") for time in spoken.bursts or ()], 7)
    labels = " ".join({phone.label for phone in phones})
    entry = Entry(
        key, recording_key, replace(recording, phones=None, text=None), spoken.duration, spoken.span, text, labels
    )
    return entry, {"phones": format_ctm(key, phones, 7), "bursts": bursts}


def _read_entries(settings: Settings, scratch: Path, job: tuple[int, Sequence[tuple[str, Recording]]]) -> list[Entry]:
    job_number, recordings = job
    found = []
    for key, recording in recordings:
        utterances = read_utterances(recording, settings.corpus) or [Spoken(0.0)]
        for number, spoken in enumerate(utterances, 1):
            cut = spoken.span and not recording.span
            found.append(_entry(f"{key}-{number:04d}" if cut else key, key, recording, spoken, settings))
    files = {kind: scratch / f"{kind}.{job_number}" for kind in ("phones", "bursts")}
    write_outputs(files, (lines for _, lines in found))
    phones, bursts = map(index_lines, files.values())
    return [replace(entry, ctm=phones.get(entry.key), bursts=bursts.get(entry.key)) for entry, _ in found]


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


def _write_set(folder: Path, entries: list[Entry], settings: CorpusSettings, all_timed: bool) -> None:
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
    channels = {e.recording_key if cut else e.key: settings.channel or e.recording.channel for e in entries}
    tables["reco2channel"] = {key: str(channel) for key, channel in channels.items() if channel}
    write_tables(folder, tables)
    if any(entry.ctm for entry in entries):
        write_text(
            folder / (PHONES if all_timed else SOME_PHONES), (entry.ctm.text() for entry in entries if entry.ctm)
        )
    if any(entry.bursts for entry in entries):
        write_text(folder / BURSTS, (entry.bursts.text() for entry in entries if entry.bursts))


@dataclass
class _Selection:
    """The entries still in use, and (file, reason) for each that was left out."""

    entries: list[Entry]
    left_out: list[tuple[str, str]]

    def leave_out(self, reasons: dict[str, str]) -> None:
        self.left_out += [(entry.source, reasons[entry.key]) for entry in self.entries if entry.key in reasons]
        self.entries = [entry for entry in self.entries if entry.key not in reasons]


def _read_all(stage: Stage, recordings: Sequence[Recording]) -> list[Entry]:
    keyed = list(_keyed(recordings))
    groups = [keyed[first : first + _RECORDINGS_PER_JOB] for first in range(0, len(keyed), _RECORDINGS_PER_JOB)]
    parts = stage.jobs.map(
        partial(_read_entries, stage.work.settings, stage.scratch), list(enumerate(groups)), "reading"
    )
    return sorted((entry for part in parts for entry in part), key=lambda entry: entry.key)


def _make_lang(stage: Stage, root: Path, selection: _Selection) -> Lang:
    """Also leaves out what has no labels or no pronunciation, and turns sentences into words."""
    settings, lexicon = stage.work.settings, None
    source = settings.corpus.lexicon or (str(root / LEXICON) if (root / LEXICON).exists() else None)
    selection.leave_out(
        {e.key: "no phone labels" if e.ctm else "no transcript" for e in selection.entries if not e.text}
    )
    corpus_labels = {label for entry in selection.entries if entry.ctm for label in entry.labels.split()}
    texts = {entry.key: entry.text for entry in selection.entries if not entry.ctm}
    if texts and (source or settings.corpus.g2p_voice):
        texts, lexicon, reasons = transcribe(
            texts, source, settings, sorted(corpus_labels or settings.phones.inventory)
        )
        selection.leave_out(reasons)
        selection.entries = [replace(entry, text=texts.get(entry.key, entry.text)) for entry in selection.entries]
        trained = labels_of((way for ways in lexicon.values() for way in ways), settings.phones)
        corpus_labels |= set(map(settings.phones.corpus_label, trained))
    elif corpus_labels:
        words = (key for key, text in texts.items() if not set(text.split()) <= corpus_labels)
        selection.leave_out(dict.fromkeys(words, "no phone times, and no lexicon for its words"))
    else:
        corpus_labels = {token for text in texts.values() for token in text.split()}
    if source and source != CMUDICT:
        stage.other_sources.append(Path(source))
    if len(corpus_labels) > MAX_PHONES:
        raise PhonetkError(
            f"{root}: {len(corpus_labels)} labels are too many for phones; for words, set corpus.lexicon"
        )
    present = sorted({*corpus_labels, *settings.phones.inventory})
    phones = settings.phones.restricted_to(present)
    if strange := sorted(set(present) - phones.read(present).classes.keys()):
        log.warning("Labels that are no known phone, and so in no class: %s. See phones.ipa", some(strange, 20))
    lang = Lang(stage.out, phones, sorted({*filter(None, map(phones.training_label, [*present, phones.pause]))}), [])
    if lexicon:
        write_lexicon(stage.out / layout.LANG_LEXICON, lexicon)
    return lang


def _too_short(entry: Entry, speller: Speller) -> bool:
    frames = frame_count(int(entry.duration * SAMPLE_RATE) - 1)
    speller = speller.of_phones if entry.ctm else speller
    return frames < STATES_PER_PHONE * len(speller.plain(entry.text.split()))


def _report(stage: Stage, left_out: list[tuple[str, str]]) -> None:
    write_tsv(stage.out / layout.LEFT_OUT, Table(["file", "reason"], left_out))
    for name, reason in left_out:
        log.info("left out %s: %s", name, reason)
    if left_out:
        counts = ", ".join(f"{n} {why}" for why, n in Counter(why.partition(":")[0] for _, why in left_out).items())
        log.warning("Left out: %s. Each is named in %s", counts, stage.work.root / layout.LEFT_OUT)


def prepare_data(stage: Stage, root: Path, reader: Callable[[Path, CorpusSettings], Corpus]) -> None:
    """Reads a corpus, leaves out and names what cannot be used, and writes each set."""
    settings = stage.work.settings
    corpus = reader(root, settings.corpus)
    stage.corpus, stage.other_sources = root, list(corpus.files)
    selection = _Selection(_read_all(stage, corpus.recordings), list(corpus.left_out.items()))
    if (tier := settings.corpus.burst_tier) and not any(entry.bursts for entry in selection.entries):
        raise PhonetkError(f"{root}: no TextGrid marks a burst in a tier '{tier}'")
    lang = _make_lang(stage, root, selection)
    speller = lang.speller
    selection.leave_out({e.key: "too short for its phones" for e in selection.entries if _too_short(e, speller)})
    if not (entries := selection.entries):
        reasons = some(f"{name} ({why})" for name, why in selection.left_out)
        raise PhonetkError(f"{root}: no usable utterance: {reasons}")
    sets: dict[str, list[Entry]] = {"train": [], "test": []}
    for entry, names in zip(entries, assign_sets([entry.recording for entry in entries], settings.corpus), strict=True):
        for name in names:
            sets.setdefault(name, []).append(entry)
    for name, members in sets.items():
        if sum(lang.phones.is_scored(e.key) for e in members) < (settings.recogniser.folds if name == "train" else 1):
            raise PhonetkError(f"{root}: too few utterances for the {name} set ({len(members)}); see --test-speakers")
        _write_set(stage.out / layout.data(name), members, settings.corpus, all(entry.ctm for entry in entries))
        speakers, minutes = {entry.recording.speaker for entry in members}, sum(e.duration for e in members) / 60
        log.warning("%s: %d utterances, %d speakers, %.1f minutes", name, len(members), len(speakers), minutes)
    if advice := too_little_speech(sum(entry.duration for entry in sets["train"])):
        log.warning("%s", advice)
    replace(lang, sets=list(sets)).write()
    _report(stage, selection.left_out)
