"""The rows of measures.tsv."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np
import soxr

from phonetk.events.stop import Source
from phonetk.measures.bursts import burst_peak
from phonetk.measures.praat import Voice, VoiceSettings, has_praat
from phonetk.measures.spectrum import MOMENT_SECONDS, level_db, moments
from phonetk.model.corrections import Labelling
from phonetk.model.excerpts import SECONDS, cut_out
from phonetk.model.inputs import Audio, rate_of
from phonetk.model.listener import Mapper
from phonetk.model.speakers import channels_of
from phonetk.model.study import SpeakersTokens, StudiedToken
from phonetk.phonetics.alphabets import Alphabet, read_labels
from phonetk.segments import SAMPLE_RATE, Segment

_CONTEXT = 1.0
_BURST_CONTEXT = 0.03
_SAMPLED_VOWELS, _SAMPLED_SECONDS = 60, 0.2
_HAS_FORMANTS = ("vowel", "nasal", "approximant", None)
_OF_STOP = ("vot", "lead", "lag", "closure", "closure_voiced", "vot_confidence")
Value = float | None


class Measures(NamedTuple):
    """A Token's fields, then its measures in seconds, Hz and dB. `reason` says why each that is None is so."""

    file: str
    start: float
    end: float
    phone: str
    elite: bool
    confidence: float
    speaker: str
    word: str | None
    previous: str | None
    next: str | None
    token: int
    source: Source
    stress: int | None
    position: str | None
    duration: float
    f0: Value = None
    f1_20: Value = None
    f1_35: Value = None
    f1_50: Value = None
    f1_65: Value = None
    f1_80: Value = None
    f2_20: Value = None
    f2_35: Value = None
    f2_50: Value = None
    f2_65: Value = None
    f2_80: Value = None
    f3_20: Value = None
    f3_35: Value = None
    f3_50: Value = None
    f3_65: Value = None
    f3_80: Value = None
    cog: Value = None
    sd: Value = None
    skewness: Value = None
    kurtosis: Value = None
    vot: Value = None
    lead: Value = None
    lag: Value = None
    closure: Value = None
    f0_onset: Value = None
    burst: Value = None
    burst_peak_hz: Value = None
    burst_prominence_db: Value = None
    closure_voiced: Value = None
    vot_confidence: Value = None
    level_db: Value = None
    manner: str | None = None
    rejected: bool = False
    reason: str | None = None
    pitch_floor: Value = None
    pitch_ceiling: Value = None
    formant_ceiling: Value = None


def pitch_samples(
    audio: Audio, labellings: Sequence[Labelling], speaker: str, channel: int | None, alphabet: Alphabet | None
) -> dict[str, list[float]]:
    """Each speaker's pitch in some vowels, from which to choose their settings.

    `speaker` is for tiers that name none.
    """
    pitches: dict[str, list[float]] = defaultdict(list)
    if not has_praat():
        return {}
    for labelling, its_channel in zip(labellings, channels_of(audio, labellings, channel), strict=True):
        phones = labelling.segments
        classes = read_labels({phone.label for phone in phones}, alphabet).classes
        vowels = [phone for phone in phones if classes.get(phone.label) == "vowel"] or phones
        vowels = [
            v._replace(end=min(v.end, v.start + _SAMPLED_SECONDS))
            for v in vowels[:: len(vowels) // _SAMPLED_VOWELS + 1]
        ]
        name = labelling.speaker or (labelling.tokens[0].speaker if labelling.tokens else "") or speaker
        for samples in cut_out(audio, vowels, its_channel):
            pitches[name] += Voice(samples, SAMPLE_RATE, VoiceSettings()).pitches(0, np.inf).tolist()
    return dict(pitches)


def _of_voice(studied: StudiedToken, voice: Voice, origin: float, reasons: list[str]) -> dict[str, Any]:
    if not has_praat():
        reasons.append("pitch and formants: install the praat extra")
        return {}
    start, end = studied.token.start - origin, studied.token.end - origin
    values = voice.settings._asdict() | {"f0": voice.f0(start, end), "formant_ceiling": voice.formant_ceiling}
    reasons += ["f0: no voiced frame"] * (values["f0"] is None)
    if studied.kind in _HAS_FORMANTS and not studied.stop:
        formants = voice.formants(start, end)
        reasons += ["formants: Praat found too few"] * (not formants or None in formants.values())
        return values | formants
    reasons.append("formants: not a sonorant")
    return values


def _of_stop(studied: StudiedToken, voice: Voice, origin: float, reasons: list[str]) -> dict[str, Any]:
    stop = studied.stop
    if stop is None or stop.time is None:
        reasons += [f"vot: {stop.reason if stop else 'no burst found'}"] * bool(stop or studied.kind == "stop")
        return {}
    values = {name: getattr(stop, name) for name in _OF_STOP} | {"burst": stop.time}
    first = max(round((stop.time - origin - _BURST_CONTEXT) * voice.rate), 0)
    piece = soxr.resample(
        voice.samples[first : first + round(2 * _BURST_CONTEXT * voice.rate)], voice.rate, SAMPLE_RATE
    )
    values["burst_peak_hz"], values["burst_prominence_db"] = burst_peak(piece, stop.time - origin - first / voice.rate)
    reasons += [f"vot: {stop.reason}"] * (stop.vot is None) + ["closure: its onset is not heard"] * (not stop.closure)
    if has_praat():
        onset = None if stop.vot is None else voice.onset_f0(stop.time - origin, stop.lag or 0, stop.vot < 0)
        reasons += ["f0_onset: no voiced frame follows"] * (onset is None)
        values["f0_onset"] = onset
    return values


def _row(studied: StudiedToken, voice: Voice, origin: float) -> Measures:
    token, reasons = studied.token, list[str]()
    first, last = (max(round((time - origin) * voice.rate), 0) for time in (token.start, token.end))
    samples = voice.samples[first : max(last, first + 1)]
    values: dict[str, Any] = {"manner": studied.kind, "rejected": studied.rejected}
    if len(samples):
        values |= _of_voice(studied, voice, origin, reasons) | _of_stop(studied, voice, origin, reasons)
        shape = moments(samples, voice.rate)
        values |= {"level_db": level_db(samples)} | (shape._asdict() if shape else {})
        reasons += [f"moments: silent, or under {1000 * MOMENT_SECONDS:.0f} ms"] * (shape is None)
    else:
        reasons.append("outside the recording")
    return Measures(
        **token._asdict(), duration=round(token.end - token.start, 4), **values, reason="; ".join(reasons) or None
    )


class _Stretch(NamedTuple):
    """Some tokens, and their samples, which begin at `origin` seconds."""

    tokens: list[StudiedToken]
    origin: float
    samples: np.ndarray


def _rows(rate: int, settings: Mapping[str, VoiceSettings], stretch: _Stretch) -> list[Measures]:
    names = {studied.token.speaker for studied in stretch.tokens}
    voices = {name: Voice(stretch.samples, rate, settings.get(name, VoiceSettings())) for name in names}
    return [_row(studied, voices[studied.token.speaker], stretch.origin) for studied in stretch.tokens]


def measured(
    audio: Audio, speakers: SpeakersTokens, settings: Mapping[str, VoiceSettings], mapper: Mapper = map
) -> Iterator[Measures]:
    """The recording is read once, at its own rate. Its stretches of two minutes go through `mapper`."""
    runs = [(n, list(run)) for n, run in groupby(speakers.tokens, lambda studied: studied.token.start // SECONDS)]
    spans = [
        Segment(max(n * SECONDS - _CONTEXT, 0), max((n + 1) * SECONDS, *(s.token.end for s in run)) + _CONTEXT, "")
        for n, run in runs
    ]
    rate = rate_of(audio)
    parts = zip(runs, spans, cut_out(audio, spans, speakers.channel, rate), strict=True)
    stretches = (_Stretch(run, span.start, samples) for (_, run), span, samples in parts)
    work = partial(_rows, rate, settings)
    return chain.from_iterable(mapper(work, stretches) if len(runs) > 1 else map(work, stretches))
