"""Landmarks from phone labels that mark closures and releases apart, as TIMIT's do.

The labels give closure, burst and voicing onset. Whether a closure is voiced they do not say, so that is
model-labelled here, by a rule that suits clean speech and leaves doubtful closures out.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d

from phonetk.events.landmarks.marks import ABSENT, UNKNOWN, MarkedSpeech, MarkedStop
from phonetk.events.landmarks.spectra import STEP, STEP_SAMPLES, UNIT, VOICE_BAR_COLUMNS, landmark_spectra
from phonetk.events.targets import acoustic_onsets
from phonetk.features.multitaper import multitaper
from phonetk.phonetics.alphabets import Reading
from phonetk.segments import Segment

SONORANTS = {"vowel", "nasal", "approximant"}
# Of the voice bar's band, in natural-log units: under the nearby vowels, and over the recording's background.
_VOICED_UNDER, _VOICED_OVER = 4.6, 2.5
_SILENT_UNDER, _SILENT_OVER = 6.0, 1.5
_SMEAR = 0.012  # seconds by which the long window spreads a neighbouring sound


def rows_of(start: float, end: float) -> slice:
    """The steps between two moments."""
    return slice(max(round(start / STEP), 0), max(round(end / STEP), 0))


def voice_bar_of(samples: np.ndarray) -> np.ndarray:
    """For each step: 1 with a voice bar, 0 with none, else UNKNOWN."""
    energy = np.log(np.exp(UNIT * landmark_spectra(samples)[:, VOICE_BAR_COLUMNS]).sum(axis=1))
    under, over = maximum_filter1d(energy, round(0.3 / STEP)) - energy, energy - np.percentile(energy, 4)
    voiced = (under < _VOICED_UNDER) & (over > _VOICED_OVER)
    return np.where(voiced, 1.0, np.where((under > _SILENT_UNDER) | (over < _SILENT_OVER), 0.0, UNKNOWN))


def lead_by_rule(burst: float, closure: float, voice_bar: np.ndarray) -> float:
    """The closure's onset if it is voiced throughout, ABSENT if its voicing has died, else UNKNOWN."""
    start = closure if np.isfinite(closure) else burst - 0.06
    inside = voice_bar[rows_of(start + _SMEAR / 2, burst - _SMEAR)]
    if len(inside) >= 5 and (inside == 1).all():
        return closure if np.isfinite(closure) else UNKNOWN
    ending = inside[-5:]
    starts_anew = (inside[1:] == 1).any() and inside[0] != 1
    return ABSENT if len(ending) and (ending == 0).mean() > 0.5 and not starts_anew else UNKNOWN


def marked_by_phones(samples: np.ndarray, phones: Sequence[Segment], reading: Reading) -> MarkedSpeech:
    """`samples` are conditioned, and `reading` is that of the phones' labels."""
    voiceless = {label for label, phone in reading.phones.items() if not phone.voiced}
    # A glottal sound or a devoiced vowel after a release leaves the voicing onset in doubt.
    doubtful = {
        label
        for label, kind in reading.classes.items()
        if kind == "glottal" or (kind in SONORANTS and label in voiceless)
    }
    classes = {label: kind for label, kind in reading.classes.items() if label not in doubtful}
    samples = samples[: len(samples) // STEP_SAMPLES * STEP_SAMPLES]
    voice_bar, stream = voice_bar_of(samples), multitaper(samples)
    kinds = ["silence", "silence", *(classes.get(phone.label) for phone in phones), "silence"]
    voiced, stops = np.full(len(voice_bar), UNKNOWN), []
    for index, phone in enumerate(phones):
        earlier, before, kind, after = kinds[index : index + 4]
        rows = rows_of(phone.start, phone.end)
        if kind in SONORANTS:
            voiced[rows] = 1
        elif kind == "closure":
            inner = rows_of(phone.start, phone.end - _SMEAR)
            voiced[inner] = voice_bar[inner]
        elif kind == "silence" or (kind and phone.label in voiceless):
            voiced[rows_of(phone.start + 0.02 * (kind != "stop"), phone.end)] = 0
        if kind not in ("stop", "affricate"):
            continue
        burst = float(acoustic_onsets(np.array([phone.start]), stream)[0])
        voicing = max(phone.end, burst + STEP) if after in SONORANTS else ABSENT if after else UNKNOWN
        closure = phones[index - 1].start if before == "closure" else ABSENT if before == "silence" else UNKNOWN
        lead = ABSENT if phone.label in voiceless else lead_by_rule(burst, closure, voice_bar)
        if before not in ("closure", "silence") and lead != ABSENT:
            lead = UNKNOWN
        if phone.label not in voiceless and lead == ABSENT:
            voiced[rows] = 0
        elif np.isfinite(lead):
            voiced[rows_of(lead, burst)] = 1
            voiced[rows] = np.where(voice_bar[rows] == 1, 1, UNKNOWN)
        heard_closure = ABSENT if before == "closure" and earlier == "silence" else closure
        stops.append(MarkedStop(burst, voicing, lead, heard_closure, kind == "stop"))
    return MarkedSpeech(samples, stops, voiced, np.ones(len(voiced), bool))
