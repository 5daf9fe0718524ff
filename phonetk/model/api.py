"""The Python interface to a packaged model."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, cast, get_args

import numpy as np

from phonetk.errors import PhonetkError
from phonetk.io.files import composed, read_text
from phonetk.io.model_files import MODEL
from phonetk.io.textgrid import TextGrid, read_textgrid
from phonetk.measures.praat import VoiceSettings
from phonetk.model.annotating import GivenTiers, annotated
from phonetk.model.clips import Measurement, measure
from phonetk.model.corrections import Labelling, Readback, Written
from phonetk.model.describing import Marks
from phonetk.model.enhancing import amplify
from phonetk.model.excerpts import Excerpt, cut_out, on_recordings_clock
from phonetk.model.inputs import Audio, Tiers, name_of, named_tiers, only_our_errors, original_samples, require_one_of
from phonetk.model.inventory import Inventory, read_inventory
from phonetk.model.landmarks import SHIPPED, load_landmarks
from phonetk.model.listener import Listener, Mapper, no_progress
from phonetk.model.measuring import Measures, measured, pitch_samples
from phonetk.model.package import Package, load_package
from phonetk.model.pronouncing import Pronouncer
from phonetk.model.records import Annotation
from phonetk.model.selecting import Selection, select
from phonetk.model.speakers import aligned_speakers, spectra_of
from phonetk.model.spelling import Spelling
from phonetk.model.study import SpeakersTokens, Study
from phonetk.model.transcribing import transcribed
from phonetk.phonetics.alphabets import ALPHABETS, Alphabet
from phonetk.recogniser.interface import Recogniser
from phonetk.recogniser.speaker import pooled_spectra
from phonetk.segments import Segment
from phonetk.text.transcript_files import read_tracks, track_of
from phonetk.text.turns import Turn, parsed_turns
from phonetk.text.words import spoken_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STARTER = "starter"
Labels = Literal["model", "ipa"]
# Text; a file in any of the formats that `align` reads; or utterances with their times, for one speaker or for each.
Transcript = str | Path | Tiers | Sequence[list[Turn]]

_PLOT_SECONDS, _PLOT_CONTEXT = 5, 10


class Speaker(NamedTuple):
    """From `Model.speaker`. Without `spectra`, a recording is normalised by itself."""

    name: str = ""
    spectra: np.ndarray | None = None


@dataclass(frozen=True)
class Model:
    """`channel` counts from 1; None mixes the channels. `progress` is called a few times for each two minutes heard.

    `mapper` takes the excerpts of a long recording, and may spread them over processes.
    """

    package: Package[Recogniser]
    folder: Path
    labels: Labels = "model"
    channel: int | None = None
    progress: Callable[[], object] = no_progress
    given_language: str | None = None
    alphabet: Alphabet | None = None
    given_phones: tuple[str, ...] = ()
    mapper: Mapper = map

    @staticmethod
    @only_our_errors
    def load(
        folder: str | Path, labels: Labels = "model", channel: int | None = None, language: str | None = None,
        alphabet: Alphabet | None = None, inventory: str | Path | Collection[str] | None = None,
    ) -> "Model":  # fmt: skip
        """`folder` is an exp/final, or 'starter'. `inventory` is the phones to recognise, or a file of them."""
        require_one_of("labels", labels, get_args(Labels))
        require_one_of("alphabet", alphabet, (None, *ALPHABETS))
        is_starter = str(folder) == STARTER and not Path(folder, MODEL).exists()
        path = SHIPPED / f"{STARTER}.safetensors" if is_starter else Path(folder, MODEL)
        phones = (
            read_inventory(read_text(Path(inventory), language))
            if isinstance(inventory, str | os.PathLike)
            else inventory
        )
        if inventory is not None and not phones:
            raise PhonetkError(f"{inventory}: the inventory has no phones")
        model = Model(
            load_package(path),
            path.parent,
            labels,
            channel,
            no_progress,
            language,
            alphabet,
            tuple(map(composed, phones or ())),
        )
        _ = model._spelling  # a phone that cannot be heard or written is an error now
        return model

    @cached_property
    def _inventory(self) -> Inventory:
        if self.given_phones:
            return Inventory.of_users(self.package, self.given_phones, self.alphabet)
        return Inventory.of(self.package)

    def _spelling_of(self, inventory: Inventory) -> Spelling | None:
        if self.labels == "ipa":
            return Spelling.in_ipa(inventory.labels, inventory.phones)
        return Spelling.with_whole_stops(inventory.labels, inventory.phones) if self.given_phones else None

    @cached_property
    def _spelling(self) -> Spelling | None:
        return self._spelling_of(self._inventory)

    def _listener(self, speaker: Speaker | None, inventory: Inventory | None = None) -> Listener:
        name, spectra = speaker or Speaker()
        spelling = self._spelling_of(inventory) if inventory else self._spelling
        landmarks = load_landmarks(self.folder)
        return Listener(
            self.package,
            landmarks,
            inventory or self._inventory,
            spelling,
            self.channel,
            name,
            spectra,
            self.progress,
            self.mapper,
        )

    @property
    def language(self) -> str | None:
        """The tag that was given, or the model's own."""
        return self.given_language or self.package.language.code

    def spelt(self, labels: Iterable[str]) -> list[str]:
        """Training labels as this model writes them."""
        spelling = self._spelling.labels if self._spelling else {}
        return list(dict.fromkeys(spelling.get(label, label) for label in labels))

    @property
    def phones(self) -> list[str]:
        """The labels that it writes."""
        return self.spelt(self._inventory.labels)

    @property
    def targets(self) -> list[str]:
        """Those of them that `enhance` amplifies: the unvoiced stops and fricatives."""
        return self.spelt(self._inventory.phones.targets)

    def confidence_for(self, precision: float) -> float:
        """The lowest confidence at which this share of tokens was right on speakers held out of training."""
        threshold = self.package.calibration.threshold_for(precision)
        if threshold is None:
            best = self.package.calibration.curve[:, 1].max(initial=0)
            raise PhonetkError(f"this model never reached a precision of {precision}; its best was {best:.3f}")
        return threshold

    @only_our_errors
    def speaker(self, recordings: Iterable[Audio], name: str = "") -> Speaker:
        """Learns a speaker's mean spectrum from their recordings, if the model uses it.

        It helps most with short ones.
        """
        needed = recordings if self.package.recogniser.normalises_speakers else ()
        spectra = [spectrum for audio in needed for spectrum in spectra_of(audio, self.channel)]
        return Speaker(name, pooled_spectra(np.array(spectra)) if spectra else None)

    @only_our_errors
    def annotate(
        self, audio: Audio, speaker: Speaker | None = None, marked: Tiers | None = None,
        words: Tiers = (), windows: Tiers | None = None, given_tokens: bool = False,
    ) -> Annotation:  # fmt: skip
        """Phones and stops, with no transcript.

        Given `marked` phones, there is one event for each stop among them; with `given_tokens` they are the tokens too.
        Given `windows`, there is one for each window, whatever its label; with windows alone, no phones are recognised.
        A tier named like 'Anna - phones' is that speaker's.
        """
        tiers = GivenTiers(named_tiers(marked), named_tiers(windows), named_tiers(words), self.alphabet, given_tokens)
        return annotated(audio, self._listener(speaker), tiers)

    def _tracks(self, transcript: Transcript) -> list[list[Turn]]:
        if isinstance(transcript, str):
            return [[Turn(composed(transcript))]]
        if isinstance(transcript, os.PathLike):
            return read_tracks(Path(transcript), self.language)
        if isinstance(transcript, list) and transcript and isinstance(transcript[0], list):
            return transcript
        return [track_of(tier, name or "") for name, tier in named_tiers(cast(Tiers, transcript)).items()]

    @only_our_errors
    def align(
        self, audio: Audio, transcript: Transcript, speaker: Speaker | None = None, phones: bool = False,
        lexicon: str | Path | None = None, g2p_voice: str | None = None,
    ) -> Annotation:  # fmt: skip
        """The transcript is words unless `phones`. It may leave speech out, and have words that were never said."""
        tracks = [track if phones else parsed_turns(track) for track in self._tracks(transcript)]
        pronouncer = Pronouncer(self.package, self.folder, self.given_language, self.alphabet, lexicon, g2p_voice)
        script = (pronouncer.phones if phones else pronouncer.words)(list(chain(*tracks)))
        turns = iter(script.turns)
        spoken = [words for track in tracks if (words := list(chain(*islice(turns, len(track)))))]
        if not spoken:
            raise PhonetkError("the transcript is empty")
        annotation = aligned_speakers(audio, self._listener(speaker, script.inventory), spoken, phones)
        return replace(annotation, unknown_words=script.unknown_words, word_source="given")

    @only_our_errors
    def transcribe(
        self, audio: Audio, speaker: Speaker | None = None, size: str = "base",
        lexicon: str | Path | None = None, g2p_voice: str | None = None,
    ) -> Annotation:  # fmt: skip
        """As `align`, with words that Whisper of this `size` recognises.

        Those that do not fit the audio are dropped.
        """
        heard = self.annotate(audio, speaker)
        turns = transcribed(audio, heard.tokens, self.channel, size, self.language)
        if not any(spoken_words(turn.text, None) for turn in turns):
            return replace(heard, tokens=[], events=[], word_source="model")
        aligned = self.align(audio, [turns], speaker, False, lexicon, g2p_voice)
        return replace(aligned, word_source="model", not_found=[], misfits=[])

    def selection(
        self, phones: Collection[str] = (), previous: Collection[str] = (), next: Collection[str] = (),
        min_confidence: float | None = None, any_labels: bool = False,
    ) -> Selection:  # fmt: skip
        """Each collection may hold phones, in any alphabet, and the names of classes, such as 'vowel'.

        A phone that the model never writes is an error, unless the tokens will have `any_labels`, such as a user's own.
        """
        return select(self._inventory, self.spelt, self.alphabet, (phones, previous, next), min_confidence, any_labels)

    @only_our_errors
    def extract(
        self, audio: Audio, selection: Selection | None = None, speaker: Speaker | None = None,
        marked: Tiers | None = None, words: Tiers = (),
    ) -> list[Measurement]:  # fmt: skip
        """Measurements of the selected tokens, by default the elite ones: the model's own, or those `marked`."""
        annotation = self.annotate(audio, speaker, marked, words, given_tokens=True)
        chosen = (selection or self.selection(any_labels=marked is not None)).among(annotation.tokens, self.alphabet)
        return list(measure(chosen, annotation.events, lambda spans: cut_out(audio, spans, self.channel)))

    def studied(
        self, audio: Audio, labellings: Sequence[Labelling], speaker: Speaker | None = None
    ) -> list[SpeakersTokens]:
        """Each speaker's tokens and stops, as a TextGrid now has them."""
        return list(Study(audio, self._listener(speaker), self.alphabet).speakers_tokens(labellings))

    @only_our_errors
    def measure(
        self, audio: Audio, labels: Annotation | str | Path | Sequence[Labelling], selection: Selection | None = None,
        speaker: Speaker | None = None, voices: Mapping[str, VoiceSettings] | None = None,
    ) -> list[Measures]:  # fmt: skip
        """The rows of measures.tsv for an annotation or a TextGrid: by default, of every token but the pauses.

        `voices` has Praat's settings by speaker. Those of any other speaker are chosen from this recording.
        """
        name, voices = speaker.name if speaker else "", dict(voices or {})
        if isinstance(labels, Annotation):
            tiers = labels.tiers()
            grid, written = TextGrid(0, labels.duration, tiers), Written(tiers, labels.tokens, labels.events)
            labels = Readback(grid, written, labels.file, name).labellings()
        elif isinstance(labels, str | os.PathLike):
            labels = Readback(read_textgrid(Path(labels), self.language), None, str(labels), name).labellings()
        speakers = self.studied(audio, labels, speaker)
        if any(studied.token.speaker not in voices for part in speakers for studied in part.tokens):
            pitches = pitch_samples(audio, labels, name, self.channel, self.alphabet)
            voices = {who: VoiceSettings.for_pitches(np.array(found)) for who, found in pitches.items()} | voices
        selection, rows = selection or self.selection(min_confidence=0, any_labels=True), list[Measures]()
        for channel, tokens in speakers:
            chosen = {token.token for token in selection.among([studied.token for studied in tokens], self.alphabet)}
            wanted = SpeakersTokens(channel, [studied for studied in tokens if studied.token.token in chosen])
            rows += measured(audio, wanted, voices, self.mapper)
        return rows

    @only_our_errors
    def enhance(
        self, audio: Audio, gain_db: float = 6.0, selection: Selection | None = None, speaker: Speaker | None = None
    ) -> tuple[np.ndarray, int]:
        """The recording at its own rate and with all its channels, with the elite target phones louder."""
        tokens = filter((selection or self.selection(self.targets)).takes, self.annotate(audio, speaker).tokens)
        samples, rate = original_samples(audio)
        return amplify(samples, rate, [(token.start, token.end) for token in tokens], gain_db), rate

    @only_our_errors
    def plot(
        self, audio: Audio, start: float = 0.0, end: float | None = None, speaker: Speaker | None = None,
        annotation: Annotation | None = None,
    ) -> "Figure":  # fmt: skip
        """Waveform, labels, VOTs, spectrogram and burst scores; by default of five seconds at most.

        The labels are the model's own, or those of an `annotation` of this recording, such as `align` gives.
        """
        from phonetk.report.figures import Trace, recording_figure

        end = start + _PLOT_SECONDS if end is None else end
        origin = max(int(start) - _PLOT_CONTEXT, 0)
        (samples,) = cut_out(audio, [Segment(origin, end + _PLOT_CONTEXT, "")], self.channel)
        listener = self._listener(speaker).on(None)
        excerpt = Excerpt(samples[:, None], origin, -np.inf, np.inf, name_of(audio))
        end = min(end, excerpt.reach)
        if not 0 <= start <= end - 0.01:
            raise PhonetkError(f"nothing to plot from {start:g} to {end:g} s")
        analysis = listener.analysis(excerpt)
        if annotation is None:
            heard = analysis.tokens(analysis.best_states(), self.package.calibration)
            annotation = on_recordings_clock(listener.describer(excerpt, analysis).annotation(heard, Marks()), origin)
        shown = [Segment(token.start, token.end, token.phone, token.confidence) for token in annotation.tokens]
        peaks = np.column_stack([origin + analysis.stop_peaks.times, analysis.stop_peaks.scores])
        trace = Trace(analysis.conditioned, analysis.filter_output(), origin)
        return recording_figure(trace, start, end, shown, peaks, annotation.vots(), annotation.words)
