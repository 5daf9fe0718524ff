"""The Python interface to a packaged model."""

import logging
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import msgspec
import numpy as np

from phonetk.errors import PhonetkError, some
from phonetk.hmm.transcripts import Speller, word_segments
from phonetk.io.config import cache_folder
from phonetk.io.files import composed
from phonetk.model.analysis import NO_WORD, Analysis, Stretch
from phonetk.model.clips import Measurement, Selection, measure
from phonetk.model.describing import Describer, StopLabels, misfits
from phonetk.model.enhancing import amplify
from phonetk.model.inputs import Audio, in_order, mono_samples, only_our_errors, original_samples, require_one_of
from phonetk.model.ipa_spelling import IpaSpelling
from phonetk.model.package import LEXICON, MODEL, Package, load_package
from phonetk.model.records import Annotation
from phonetk.phonetics.alphabets import ALPHABETS, Alphabet, is_pause, read_labels
from phonetk.phonetics.phone_set import KNOWN_CLASSES
from phonetk.phonetics.respelling import respelt
from phonetk.recogniser.interface import Recogniser
from phonetk.recogniser.speaker import pooled_spectra, spectrum_of
from phonetk.segments import Segment
from phonetk.text.lexicon import CMUDICT, Lexicon, load_lexicon, respelt_lexicon
from phonetk.text.lookup import look_up

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STARTER = "starter"
Labels = Literal["model", "ipa"]
_SHORTEST_UTTERANCE = 0.03
_MISFIT_SHARE = 0.4  # of the usual confidence


log = logging.getLogger(__name__)


class Speaker(NamedTuple):
    """From `Model.speaker`. Without `spectra`, a recording is normalised by itself."""

    name: str = ""
    spectra: np.ndarray | None = None


def _name(audio: Audio) -> str:
    return str(audio) if isinstance(audio, str | os.PathLike) else ""


def _no_progress() -> None:
    pass


@lru_cache(maxsize=16)
def _tell_once(message: str) -> None:
    log.warning("%s", message)


def _utterances(intervals: Sequence[Segment]) -> list[Segment]:
    """Without those that only mark a pause. One too short to hold speech gives its words to the one before it."""
    utterances: list[Segment] = []
    for interval in (interval for interval in intervals if not is_pause(interval.label)):
        if utterances and min(part.end - part.start for part in (interval, utterances[-1])) < _SHORTEST_UTTERANCE:
            before = utterances.pop()
            interval = Segment(before.start, max(before.end, interval.end), f"{before.label} {interval.label}")
        utterances.append(interval)
    return utterances


@dataclass(frozen=True)
class Model:
    """`channel` counts from 1; None mixes the channels. `progress` is called a few times during each recording."""

    package: Package[Recogniser]
    folder: Path
    labels: Labels = "model"
    channel: int | None = None
    progress: Callable[[], object] = _no_progress
    given_language: str | None = None
    alphabet: Alphabet | None = None

    @staticmethod
    @only_our_errors
    def load(
        folder: str | Path,
        labels: Labels = "model",
        channel: int | None = None,
        language: str | None = None,
        alphabet: Alphabet | None = None,
    ) -> "Model":
        """`folder` is an exp/final, or 'starter' for the model that `phonetk starter` builds."""
        require_one_of("labels", labels, get_args(Labels))
        require_one_of("alphabet", alphabet, (None, *ALPHABETS))
        path = Path(folder)
        if str(folder) == STARTER and not path.exists():
            path = cache_folder() / STARTER / "exp/final"
            if not (path / MODEL).exists():
                raise PhonetkError("the starter model is not built yet: run 'phonetk starter'")
        model = Model(load_package(path), path, labels, channel, _no_progress, language, alphabet)
        _ = model._ipa
        return model

    @cached_property
    def _ipa(self) -> IpaSpelling | None:
        return IpaSpelling.of(self.package.labels, self.package.phones) if self.labels == "ipa" else None

    @property
    def language(self) -> str | None:
        """The tag that was given, or the model's own."""
        return self.given_language or self.package.language.code

    def spelt(self, labels: Iterable[str]) -> list[str]:
        """Training labels as this model writes them."""
        spelling = self._ipa.labels if self._ipa else {}
        return list(dict.fromkeys(spelling.get(label, label) for label in labels))

    @property
    def phones(self) -> list[str]:
        """The labels that it writes."""
        return self.spelt(self.package.labels)

    def confidence_for(self, precision: float) -> float:
        """The lowest confidence at which this share of tokens was right on held-out training speakers."""
        threshold = self.package.calibration.threshold_for(precision)
        if threshold is None:
            best = self.package.calibration.curve[:, 1].max(initial=0)
            raise PhonetkError(f"this model never reached a precision of {precision}; its best was {best:.3f}")
        return threshold

    @only_our_errors
    def speaker(self, recordings: Iterable[Audio], name: str = "") -> Speaker:
        """Learns a speaker's mean spectrum from their recordings. It helps most with short ones."""
        spectra = [spectrum_of(mono_samples(audio, self.channel)) for audio in recordings]
        return Speaker(name, pooled_spectra(np.array(spectra)) if spectra else None)

    def _analyse(self, audio: Audio, speaker: Speaker | None) -> Analysis:
        return Analysis(
            self.package,
            mono_samples(audio, self.channel),
            speaker.spectra if speaker else None,
            step=self.progress,
        )

    def _describer(
        self, analysis: Analysis, audio: Audio, speaker: Speaker | None, words: Sequence[Segment]
    ) -> Describer:
        return Describer(
            analysis, self.package.calibration, _name(audio), speaker.name if speaker else "", words, self._ipa
        )

    def _stop_labels(self, marked: Sequence[Segment]) -> StopLabels:
        """A user's labels are read by their own alphabet. One that it lacks may be the model's."""
        package, labels = self.package, {segment.label for segment in marked}
        classes = package.phones.read(package.labels).classes | read_labels(labels, self.alphabet).classes
        if strange := sorted(labels - classes.keys()):
            _tell_once(f"Labels that are no known phone, and are passed over: {some(strange, 20)}. See --alphabet")
        members = {name: [label for label in labels if classes.get(label) == name] for name in KNOWN_CLASSES}
        in_model = respelt(labels, package.labels, package.phones, self.alphabet)
        return StopLabels(marked, msgspec.structs.replace(package.phones, classes=members), in_model)

    @only_our_errors
    def annotate(
        self,
        audio: Audio,
        speaker: Speaker | None = None,
        marked: Sequence[Segment] | Mapping[str, Sequence[Segment]] | None = None,
        words: Sequence[Segment] = (),
    ) -> Annotation:
        """Phones and bursts, with no transcript. Given `marked` phones, there is one event for each stop among them."""
        analysis = self._analyse(audio, speaker)
        tiers: Mapping[Any, Sequence[Segment]] = marked if isinstance(marked, Mapping) else {None: marked or ()}
        labels = None if marked is None else {name: self._stop_labels(in_order(tier)) for name, tier in tiers.items()}
        return self._describer(analysis, audio, speaker, in_order(words)).annotation(
            analysis.tokens(analysis.best_states(), self.package.calibration), labels
        )

    def _lexicon(
        self, sentences: Sequence[list[str]], given: str | Path | None, g2p_voice: str | None
    ) -> tuple[list[list[str]], Lexicon]:
        language = self.package.language
        sources: list[str | Path] = [given] if given else []
        sources += [self.folder / LEXICON] * (self.folder / LEXICON).exists() + [CMUDICT] * language.uses_cmudict
        lexicons = [load_lexicon(source, self.language) for source in sources]

        def entries(lexicon: Lexicon, words: Collection[str]) -> Lexicon:
            alphabet = self.alphabet if given and lexicon is lexicons[0] else None
            return respelt_lexicon(lexicon, words, self.package.labels, self.package.phones, alphabet)

        found = look_up(sentences, lexicons, g2p_voice or language.g2p_voice, entries)
        if found.unknown:
            raise PhonetkError(f"not in the lexicon: {some(found.unknown, 50)}; add a lexicon or a G2P voice")
        return found.sentences, found.lexicon

    def _phone_tokens(self, text: str) -> list[str]:
        """In any alphabet, as the corpus's labels."""
        package, written = self.package, composed(text).split()
        new = respelt(written, package.labels, package.phones, self.alphabet)
        return [
            token if new.get(token, token) == token else package.phones.corpus_label(new[token]) for token in written
        ]

    @only_our_errors
    def align(
        self, audio: Audio, transcript: str | Sequence[Segment], speaker: Speaker | None = None, phones: bool = False,
        lexicon: str | Path | None = None, g2p_voice: str | None = None,
    ) -> Annotation:  # fmt: skip
        """`transcript` is the whole recording's text, or utterances with their times. It is words unless `phones`."""
        from phonetk.text.words import spoken_words

        package = self.package
        parts = [Segment(0.0, 1e9, transcript)] if isinstance(transcript, str) else _utterances(in_order(transcript))
        if phones:
            sentences, speller = (
                [self._phone_tokens(part.label) for part in parts],
                Speller(package.labels, package.phones),
            )
        else:
            sentences, entries = self._lexicon(
                [spoken_words(part.label, self.language) for part in parts], lexicon, g2p_voice
            )
            speller = Speller(package.labels, package.phones, entries)
        spoken = [(part, tokens) for part, tokens in zip(parts, sentences, strict=True) if tokens]
        if not spoken:
            raise PhonetkError("the transcript is empty")
        graphs = [speller.loose_graph(tokens) for _, tokens in spoken]
        analysis = self._analyse(audio, speaker)
        stretches = [
            Stretch(graph, part.start, min(part.end, analysis.duration))
            for graph, (part, _) in zip(graphs, spoken, strict=True)
        ]
        alignment = analysis.aligned(stretches)
        tokens = analysis.tokens(alignment.states, package.calibration)
        first_word = np.cumsum([0, *(len(sentence) for _, sentence in spoken)])
        places = np.where(alignment.words == NO_WORD, NO_WORD, first_word[alignment.stretches] + alignment.words)
        words = [] if phones else word_segments(tokens, places, [word for _, sentence in spoken for word in sentence])
        poor = misfits(tokens, package.phones, _MISFIT_SHARE * package.calibration.usual_confidence)
        return replace(self._describer(analysis, audio, speaker, words).annotation(tokens), words=words, misfits=poor)

    def selection(
        self,
        phones: Collection[str] = (),
        previous: Collection[str] = (),
        next: Collection[str] = (),
        min_confidence: float | None = None,
    ) -> Selection:
        """Each collection may hold labels and the names of phone classes, such as 'vowel'."""
        package = self.package
        by_features = package.phones.read(package.labels).classes
        classes = {
            name: [label for label in package.labels if by_features.get(label) == name] for name in KNOWN_CLASSES
        }
        classes |= {name: labels for name, labels in package.phones.classes.items() if name not in classes}

        def expanded(names: Collection[str]) -> set[str]:
            names = [composed(name) for name in ([names] if isinstance(names, str) else names)]
            labels = [name for name in names if name not in classes]
            new = (
                {}
                if set(labels) <= set(self.phones)
                else respelt(labels, package.labels, package.phones, self.alphabet)
            )
            if unknown := [
                label for label in labels if label not in self.phones and new.get(label) not in package.labels
            ]:
                raise PhonetkError(f"unknown phone {some(unknown)}; the model has {' '.join([*self.phones, *classes])}")
            members = [label for name in names for label in classes.get(name, ())]
            return {*self.spelt([*members, *new.values()]), *(label for label in labels if label not in new)}

        speech = set(self.phones) - set(self.spelt(self.package.phones.members("silence")))
        return Selection(expanded(phones) if phones else speech, expanded(previous), expanded(next), min_confidence)

    @only_our_errors
    def extract(
        self, audio: Audio, selection: Selection | None = None, speaker: Speaker | None = None
    ) -> list[Measurement]:
        """Measurements of the selected tokens; by default, of all elite ones."""
        return list(
            measure(self.annotate(audio, speaker), mono_samples(audio, self.channel), selection or self.selection())
        )

    @only_our_errors
    def enhance(
        self,
        audio: Audio,
        gain_db: float = 6.0,
        selection: Selection | None = None,
        speaker: Speaker | None = None,
    ) -> tuple[np.ndarray, int]:
        """The recording at its own rate and with all its channels, with the elite target phones louder."""
        selection = selection or self.selection(self.spelt(self.package.phones.targets))
        tokens = filter(selection.takes, self.annotate(audio, speaker).tokens)
        samples, rate = original_samples(audio)
        return amplify(samples, rate, [(token.start, token.end) for token in tokens], gain_db), rate

    @only_our_errors
    def plot(
        self, audio: Audio, start: float = 0.0, end: float | None = None, speaker: Speaker | None = None
    ) -> "Figure":
        """Waveform, labels, spectrogram and detector output; by default of five seconds at most."""
        from phonetk.report.figures import recording_figure

        analysis = self._analyse(audio, speaker)
        end = min(start + 5 if end is None else end, analysis.duration)
        if not 0 <= start <= end - 0.01:
            raise PhonetkError(f"nothing to plot from {start:g} to {end:g} s of {analysis.duration:.2f} s")
        tokens = (
            self._describer(analysis, audio, speaker, ())
            .annotation(analysis.tokens(analysis.best_states(), self.package.calibration))
            .tokens
        )
        shown = [Segment(token.start, token.end, token.phone, token.confidence) for token in tokens]
        return recording_figure(
            analysis.conditioned,
            start,
            end,
            shown,
            analysis.filter_output(),
            np.column_stack([analysis.peaks.times, analysis.peaks.scores]),
        )
