"""The Python interface to a packaged model."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec
import numpy as np

from phonetk.errors import PhonetkError, some
from phonetk.hmm.transcripts import Speller, word_segments
from phonetk.io.audio import read_audio, samples_from_array
from phonetk.io.config import cache_folder, load_settings
from phonetk.io.files import composed
from phonetk.io.records import load_record
from phonetk.model.analysis import Analysis, Stretch
from phonetk.model.clips import Measurement, Selection, measure
from phonetk.model.describing import Describer, StopLabels, misfits
from phonetk.model.enhancing import amplify
from phonetk.model.package import LEXICON, MODEL, Package
from phonetk.model.records import Annotation
from phonetk.phones import PhoneSet
from phonetk.recogniser.voice import Filterbank
from phonetk.segments import Segment
from phonetk.text.lexicon import CMUDICT, Lexicon, load_lexicon, split_unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STARTER = "starter"
# A path, or samples with their rate: shape (frames,) or (frames, channels), floats in [-1, 1] or integers.
Audio = str | Path | tuple[np.ndarray, int]
Labels = Literal["model", "ipa"]
_MISFIT_SHARE = 0.4  # of the usual confidence


class Speaker(NamedTuple):
    """From `Model.speaker`. Without a voice, a recording is normalised by itself."""

    name: str = ""
    voice: np.ndarray | None = None


def _samples(audio: Audio, channel: int | None) -> np.ndarray:
    if isinstance(audio, np.ndarray):
        raise PhonetkError("an array needs its sample rate: pass (samples, rate)")
    return samples_from_array(*audio, channel) if isinstance(audio, tuple) else read_audio(Path(audio), channel)


def _name(audio: Audio) -> str:
    return "" if isinstance(audio, tuple) else str(audio)


@dataclass(frozen=True)
class Model:
    """`channel` counts from 1; None mixes the channels. `progress` is called a few times during each recording."""

    package: Package
    folder: Path
    labels: Labels = "model"
    channel: int | None = None
    progress: Callable[[], object] = lambda: None

    @staticmethod
    def load(folder: str | Path, labels: Labels = "model", channel: int | None = None) -> "Model":
        """`folder` is an exp/final, or 'starter' for the model that `phonetk starter` builds."""
        path = Path(folder)
        if str(folder) == STARTER and not path.exists():
            path = cache_folder() / STARTER / "exp/final"
            if not (path / MODEL).exists():
                raise PhonetkError("the starter model is not built yet: run 'phonetk starter'")
        return Model(load_record(path / MODEL, Package), path, labels, channel)

    def spelt(self, labels: Iterable[str]) -> list[str]:
        """Training labels as this model writes them."""
        spelling = self.package.phones.ipa if self.labels == "ipa" else {}
        return list(dict.fromkeys(spelling.get(label, label) for label in labels))

    @property
    def phones(self) -> list[str]:
        return self.spelt(self.package.labels)

    def confidence_for(self, precision: float) -> float:
        """The lowest confidence at which this share of tokens was right on held-out training speakers."""
        assert self.package.calibration
        threshold = self.package.calibration.threshold_for(precision)
        if threshold is None:
            best = self.package.calibration.curve[:, 1].max(initial=0)
            raise PhonetkError(f"this model never reached a precision of {precision}; its best was {best:.3f}")
        return threshold

    def speaker(self, recordings: Iterable[Audio], name: str = "") -> Speaker:
        """Learns a speaker's mean spectrum from their recordings. It helps most with short ones."""
        voices = [Filterbank.of(_samples(audio, self.channel)).voice for audio in recordings]
        return Speaker(name, np.sum(voices, axis=0) if voices else None)

    def _analyse(self, audio: Audio, speaker: Speaker | None) -> Analysis:
        return Analysis(
            self.package,
            _samples(audio, self.channel),
            speaker.voice if speaker else None,
            step=self.progress,
        )

    def _describer(
        self, analysis: Analysis, audio: Audio, speaker: Speaker | None, words: Sequence[Segment]
    ) -> Describer:
        return Describer(analysis, _name(audio), speaker.name if speaker else "", words, self.labels == "ipa")

    def _user_phones(self, marked: Sequence[Segment]) -> PhoneSet:
        """A user's labels may be the model's, or any of the usual spellings."""
        usual, own = load_settings().phones, self.package.phones
        classes = {name: [*own.classes.get(name, ()), *labels] for name, labels in usual.classes.items()}
        shouted = {
            segment.label for segment in marked if segment.label.isupper() and segment.label.lower() in classes["stop"]
        }
        phones = msgspec.structs.replace(usual, classes=classes).restricted_to(
            sorted({segment.label for segment in marked})
        )
        # A tier that marks nothing but P, T and K is ARPAbet, though no vowel says so.
        if shouted and not phones.members("stop"):
            phones.classes["stop"] = sorted(shouted)
        return phones

    def annotate(
        self,
        audio: Audio,
        speaker: Speaker | None = None,
        marked: Sequence[Segment] | None = None,
        words: Sequence[Segment] = (),
    ) -> Annotation:
        """Phones and bursts, with no transcript. Given `marked` phones, there is one event for each stop among them."""
        analysis = self._analyse(audio, speaker)
        labels = None if marked is None else StopLabels(marked, self._user_phones(marked))
        return self._describer(analysis, audio, speaker, words).annotation(
            analysis.tokens(analysis.best_states()), labels
        )

    def _lexicon(
        self, sentences: Sequence[list[str]], given: str | Path | None, g2p_voice: str | None
    ) -> tuple[list[list[str]], Lexicon]:
        language = self.package.language
        lexicon: Lexicon = {}
        sources: list[str | Path] = [CMUDICT] * language.uses_cmudict
        sources += [self.folder / LEXICON] * (self.folder / LEXICON).exists() + ([given] if given else [])
        for source in sources:
            lexicon |= load_lexicon(source)
        sentences = [split_unknown(words, lexicon) for words in sentences]
        if voice := g2p_voice or language.g2p_voice:
            from phonetk.text.g2p import guess_pronunciations

            lexicon |= guess_pronunciations({word for words in sentences for word in words} - lexicon.keys(), voice)
        if unknown := sorted({word for words in sentences for word in words} - lexicon.keys()):
            raise PhonetkError(f"not in the lexicon: {some(unknown, 50)}; add a lexicon or a G2P voice")
        return sentences, lexicon

    def _phone_tokens(self, text: str) -> list[str]:
        """Written in the model's labels, its corpus's, upper-case ARPAbet or IPA."""
        phones, known = self.package.phones, self.package.labels
        from_ipa = {ipa: label for label, ipa in phones.ipa.items()}
        written = composed(text).split()
        # 'j' and 'y' mean other sounds in IPA, so one IPA-only symbol decides for the whole transcript.
        if any(token in from_ipa and token not in known for token in written):
            written = [from_ipa.get(token, token) for token in written]
        tokens = [
            token if token in known or token in phones.training_map else token.lower().rstrip("012")
            for token in written
        ]
        return [
            token if token in known or token in phones.training_map else given
            for token, given in zip(tokens, written, strict=True)
        ]

    def align(
        self, audio: Audio, transcript: str | Sequence[Segment], speaker: Speaker | None = None, phones: bool = False,
        lexicon: str | Path | None = None, g2p_voice: str | None = None,
    ) -> Annotation:  # fmt: skip
        """`transcript` is the whole recording's text, or utterances with their times. It is words unless `phones`."""
        from phonetk.text.words import spoken_words

        package = self.package
        parts = [Segment(0.0, 1e9, transcript)] if isinstance(transcript, str) else list(transcript)
        if phones:
            sentences, speller = (
                [self._phone_tokens(part.label) for part in parts],
                Speller(package.labels, package.phones),
            )
        else:
            sentences, entries = self._lexicon(
                [spoken_words(part.label, package.language.code) for part in parts], lexicon, g2p_voice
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
        states, owners = analysis.aligned_states(stretches)
        tokens = analysis.tokens(states)
        first_word = np.cumsum([0, *(len(own) for _, own in spoken)])
        places = np.where(owners[:, 1] < 0, -1, first_word[owners[:, 0]] + owners[:, 1])
        words = [] if phones else word_segments(tokens, places, [word for _, own in spoken for word in own])
        assert package.calibration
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
        classes = self.package.phones.classes

        def expanded(names: Collection[str]) -> set[str]:
            if unknown := [name for name in names if name not in classes and composed(name) not in self.phones]:
                raise PhonetkError(f"unknown phone {some(unknown)}; the model has {' '.join([*self.phones, *classes])}")
            return {
                label
                for name in names
                for label in (self.spelt(classes[name]) if name in classes else [composed(name)])
            }

        speech = set(self.phones) - set(self.spelt(self.package.phones.members("silence")))
        return Selection(expanded(phones) if phones else speech, expanded(previous), expanded(next), min_confidence)

    def extract(
        self, audio: Audio, selection: Selection | None = None, speaker: Speaker | None = None
    ) -> list[Measurement]:
        """Measurements of the selected tokens; by default, of all elite ones."""
        return list(
            measure(self.annotate(audio, speaker), _samples(audio, self.channel), selection or self.selection())
        )

    def enhance(
        self,
        audio: Audio,
        gain_db: float = 6.0,
        selection: Selection | None = None,
        speaker: Speaker | None = None,
    ) -> tuple[np.ndarray, int]:
        """The recording at its own rate and with all its channels, with the elite target phones louder."""
        from phonetk.io.audio import as_floats, read_original

        selection = selection or self.selection(self.spelt(self.package.phones.targets))
        tokens = filter(selection.takes, self.annotate(audio, speaker).tokens)
        samples, rate = (as_floats(audio[0]), audio[1]) if isinstance(audio, tuple) else read_original(Path(audio))
        return amplify(samples, rate, [(token.start, token.end) for token in tokens], gain_db), rate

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
            self._describer(analysis, audio, speaker, ()).annotation(analysis.tokens(analysis.best_states())).tokens
        )
        shown = [Segment(token.start, token.end, token.phone, token.confidence) for token in tokens]
        return recording_figure(analysis.samples, start, end, shown, analysis.filter_output(), analysis.peaks)
