"""A transcript's speakers: each one's channel and spectrum, and their tracks as one annotation."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from phonetk.model.aligning import Track
from phonetk.model.corrections import Labelling
from phonetk.model.excerpts import Excerpt, excerpts
from phonetk.model.inputs import Audio
from phonetk.model.listener import Listener
from phonetk.model.pronouncing import ScriptWord
from phonetk.model.records import Annotation, Event, Token
from phonetk.phonetics.alphabets import is_pause
from phonetk.recogniser.speaker import pooled_spectra, spectrum_of
from phonetk.segments import FRAME_SHIFT, SAMPLE_RATE, Segment

_CLEARLY_LOUDER = 3.0  # times the energy: about 5 dB
_SAME_SIGNAL = 0.9  # correlation between two channels
_CLEARLY_BETTER = 0.15  # in the score of a frame
_OWN_PAUSE = 0.05


def _speech_in(excerpt: Excerpt, turns: Sequence[Segment]) -> np.ndarray:
    inside = np.zeros(len(excerpt.channels), bool)
    for turn in excerpt.overlapping(turns):
        inside[max(round(turn.start * SAMPLE_RATE), 0) : max(round(turn.end * SAMPLE_RATE), 0)] = True
    return excerpt.channels[inside]


def channel_of(audio: Audio, turns: Sequence[Segment], track: Track | None = None) -> int | None:
    """Where a speaker is clearly louder; None for the mix.

    When two people talk at once on their own microphones, loudness cannot tell, but a `track`'s words can.
    """
    products, samples, fullest = np.zeros((1, 1)), 0, None
    for excerpt in excerpts(audio):
        if excerpt.channels.shape[1] == 1:
            return None
        speech = np.diff(_speech_in(excerpt, turns), axis=0)  # without an offset or rumble
        products = products + speech.T @ speech
        if len(speech) > samples:
            samples, fullest = len(speech), excerpt
    energies = np.diag(products) + 1e-20
    second, loudest = np.argsort(energies)[-2:]
    if energies[loudest] > _CLEARLY_LOUDER * energies[second]:
        return int(loudest) + 1
    if (
        track is None
        or fullest is None
        or abs(products[loudest, second]) > _SAME_SIGNAL * np.sqrt(energies[loudest] * energies[second])
    ):
        return None
    fits = {
        int(channel) + 1: replace(track, listener=track.listener.on(int(channel) + 1)).fit(fullest)
        for channel in (loudest, second)
    }
    is_clear = np.ptp(list(fits.values())) > _CLEARLY_BETTER * samples / SAMPLE_RATE / FRAME_SHIFT
    return max(fits, key=fits.__getitem__) if is_clear else None


def channels_of(audio: Audio, labellings: Sequence[Labelling], chosen: int | None = None) -> list[int | None]:
    """Each labelled speaker's channel, unless the user has `chosen` one. A lone speaker is heard in the mix."""
    if chosen or len(labellings) == 1:
        return [chosen] * len(labellings)
    return [channel_of(audio, turns) if (turns := labelling.speech) else None for labelling in labellings]


def spectra_of(audio: Audio, channel: int | None, turns: Sequence[Segment] | None = None) -> list[np.ndarray]:
    """A `spectrum_of` for each excerpt of a recording, or for the turns in it."""
    parts = (
        excerpt if turns is None else replace(excerpt, channels=_speech_in(excerpt, turns))
        for excerpt in excerpts(audio)
    )
    return [spectrum_of(part.samples(channel)) for part in parts]


def normalised_by(audio: Audio, listener: Listener, speaker: str, turns: Sequence[Segment]) -> Listener:
    """For one of several speakers, whose spectrum is that of their own turns."""
    spectra = None
    if listener.package.recogniser.normalises_speakers:
        spectra = pooled_spectra(np.array(spectra_of(audio, listener.channel, turns)))
    return replace(listener, speaker=speaker or listener.speaker, speaker_spectra=spectra)


def listener_for(
    audio: Audio, listener: Listener, speaker: str, turns: Sequence[Segment], track: Track | None = None
) -> Listener:
    """The same, on the speaker's channel unless the user chose one."""
    return normalised_by(audio, listener.on(listener.channel or channel_of(audio, turns, track)), speaker, turns)


def _less(
    span: tuple[float, float], others: Sequence[tuple[float, float]], reached: Sequence[float]
) -> list[tuple[float, float]]:
    """What is left of a span outside some others. Those are sorted, and `reached` is the latest end up to each."""
    start, end = span
    left = []
    for other_start, other_end in others[bisect_right(reached, start) : bisect_left(others, (end, end))]:
        left.append((start, other_start))
        start = max(start, other_end)
    return [(first, last) for first, last in (*left, (start, end)) if last > first]


class Spans:
    """Stretches of time to take out of others."""

    def __init__(self, spans: Sequence[tuple[float, float]]) -> None:
        self._spans = sorted(spans)
        self._reached = list(accumulate((end for _, end in self._spans), max))

    def outside(self, start: float, end: float) -> list[tuple[float, float]]:
        """The parts of a stretch that none of them covers."""
        return _less((start, end), self._spans, self._reached)


def _together(tracks: Sequence[Annotation]) -> Annotation:
    """One annotation with each track's tokens in turn, numbered through.

    Where a track is silent while another speaks, or while speech goes untranscribed, it has no tokens and no stops.
    """
    speech = [[(t.start, t.end) for t in track.tokens if t.position or not is_pause(t.phone)] for track in tracks]
    transcribed = Spans(
        [(start - 0.3, end + 0.3) for spans in speech for start, end in spans] if len(tracks) > 1 else []
    )
    left = (part for span in tracks[0].untranscribed for part in transcribed.outside(*span))
    untranscribed = [(start, end) for start, end in left if len(tracks) == 1 or end - start > 0.3]

    tokens: list[Token] = []
    events: list[Event] = []
    for number, track in enumerate(tracks):
        not_its_own = Spans(
            [*track.untranscribed, *(span for other, spans in enumerate(speech) if other != number for span in spans)]
        )
        its_speech, numbers = Spans([(start - 0.02, end + 0.02) for start, end in speech[number]]), {}
        for token in track.tokens:
            is_gap = is_pause(token.phone) and not token.position
            parts = not_its_own.outside(token.start, token.end) if is_gap else [(token.start, token.end)]
            for start, end in (
                part for part in parts if part == (token.start, token.end) or part[1] - part[0] >= _OWN_PAUSE
            ):
                tokens.append(token._replace(start=start, end=end, token=len(tokens) + 1))
                numbers[token.token] = len(tokens)
        for event in track.events:
            moment = (event.time or 0), (event.time or 0) + 1e-4
            if not_its_own.outside(*moment) or not its_speech.outside(*moment):
                events.append(event._replace(token=numbers.get(event.token or 0)))
    return replace(
        tracks[0],
        tokens=tokens,
        events=events,
        untranscribed=untranscribed,
        not_found=[run for track in tracks for run in track.not_found],
        misfits=sorted(span for track in tracks for span in track.misfits),
    )


def aligned_speakers(
    audio: Audio, listener: Listener, tracks: Sequence[Sequence[ScriptWord]], exact: bool
) -> Annotation:
    """Each track is aligned by itself, so speakers may overlap."""
    parts = []
    for words in tracks:
        track = Track(listener, words, exact)
        if len(tracks) > 1:
            turns = [Segment(turn.start or 0, turn.end or 0, "") for turn in dict.fromkeys(word.turn for word in words)]
            track = replace(track, listener=listener_for(audio, listener, words[0].turn.speaker, turns, track))
        parts.append(track.aligned(audio))
    return _together(parts)
