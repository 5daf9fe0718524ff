"""Building the starter model: its heads, its search over broad IPA, and its confidence."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from phonetk.confidence.calibration import Calibration
from phonetk.hmm.graphs import count_bigrams, estimate_bigram
from phonetk.hmm.paths import token_bounds, token_phones
from phonetk.hmm.search import Search
from phonetk.io.config import load_settings
from phonetk.jobs.checkpoints import checkpoint
from phonetk.jobs.pool import Jobs
from phonetk.model.analysis import Analysis
from phonetk.model.inventory import Inventory
from phonetk.model.package import Acoustics, Language, Package
from phonetk.phonetics.alphabets import PAUSE
from phonetk.phonetics.ipa import read_any
from phonetk.phonetics.nearest import broad_halves
from phonetk.recogniser.any_language.examples import Examples, Labelled, make_examples
from phonetk.recogniser.any_language.recogniser import AnyLanguageRecogniser, stay_probabilities
from phonetk.segments import Segment
from phonetk.training.world_speech import WorldSettings

if TYPE_CHECKING:
    from phonetk.recogniser.any_language.training import Targets

_LEAST_TOKENS_OF_A_LETTER = 8
_ELITE_PRECISION = 0.9

log = logging.getLogger(__name__)


def _by_speaker(speech: Sequence[Labelled]) -> dict[str, list[Labelled]]:
    return {name: [u for u in speech if u.speaker == name] for name in dict.fromkeys(u.speaker for u in speech)}


def targets_for(examples: Examples, phones: list[str], broad: tuple[str, ...], letters: list[str]) -> "Targets":
    """With priors from the examples. `phones` begins with the `broad` ones."""
    from phonetk.recogniser.any_language.training import Targets

    frames = np.zeros((examples.language.max() + 1, len(phones)))
    np.add.at(frames, (examples.language, examples.state // 2), 1)
    with np.errstate(divide="ignore"):
        log_priors = np.log(frames / np.maximum(frames.sum(axis=1, keepdims=True), 1))
    halves = (broad_halves(label, broad) for label in phones)
    broad_states = np.array([2 * broad.index(name) + half for pair in halves for half, name in enumerate(pair)])
    broad_frames = np.bincount(broad_states[examples.state] // 2, minlength=len(broad)) + 1e-4 * len(examples.state)
    return Targets(phones, letters, log_priors, broad_states, np.log(broad_frames / broad_frames.sum()))


@dataclass(frozen=True)
class World:
    """All the training speech, and the numbering of its phones and languages."""

    speech: list[Labelled]
    settings: WorldSettings
    scratch: Path

    @property
    def broad(self) -> tuple[str, ...]:
        """The pause, then the broad phones."""
        return PAUSE, *self.settings.broad_phones

    @property
    def phones(self) -> list[str]:
        """The broad ones first."""
        return list(dict.fromkeys([*self.broad, *sorted({phone.label for u in self.speech for phone in u.phones})]))

    @property
    def languages(self) -> list[str]:
        """In the order of their numbers."""
        return sorted({utterance.language for utterance in self.speech})

    def _minutes(self, utterances: Sequence[Labelled]) -> float:
        """A speaker's share of its corpus's examples."""

        def corpus(utterance: Labelled) -> str:
            return utterance.language if utterance.language in self.settings.minutes else "voxangeles"

        total = sum(other.duration for other in self.speech if corpus(other) == corpus(utterances[0]))
        return (
            self.settings.minutes[corpus(utterances[0])] * sum(utterance.duration for utterance in utterances) / total
        )

    def examples(self, speaker: str) -> Examples:
        """Made once, and kept on disk."""
        utterances = _by_speaker(self.speech)[speaker]
        language = self.languages.index(utterances[0].language)
        make = partial(make_examples, utterances, self.phones, language, self._minutes(utterances))
        return checkpoint(self.scratch / f"examples-{speaker}", Examples, make)

    def write_examples(self, speaker: str) -> None:
        """For a job, whose examples are too large to send back."""
        self.examples(speaker)

    @property
    def _letters(self) -> list[str]:
        sounds = (
            sound for u in self.speech for phone in u.phones if (read := read_any(phone.label)) for sound in read.sounds
        )
        counts = Counter(sound.base[0] for sound in sounds)
        return sorted(letter for letter, count in counts.items() if count >= _LEAST_TOKENS_OF_A_LETTER)

    def _bigram(self, speech: Sequence[Labelled]) -> np.ndarray:
        """Every language counts alike, however much of it there is."""
        broad = self.broad
        counts: dict[str, np.ndarray] = {}
        for utterance in speech:
            names = (name for phone in utterance.phones for name in dict.fromkeys(broad_halves(phone.label, broad)))
            sequence = np.array([0, *map(broad.index, names), 0])
            counts[utterance.language] = counts.get(utterance.language, 0) + count_bigrams(sequence, len(broad))
        pooled = sum(language * 200 / language.sum() for language in counts.values())
        # Half of it is even, as a new language owes the others nothing, and a clip may start or end anywhere.
        return np.log(0.5 * np.exp(estimate_bigram(np.round(pooled))) + 0.5 / (len(broad) + 1))

    def recogniser(self, left_out: Sequence[str]) -> AnyLanguageRecogniser:
        """Trained without these speakers."""

        def train() -> AnyLanguageRecogniser:
            from phonetk.recogniser.any_language.training import train_heads

            speech = [utterance for utterance in self.speech if utterance.speaker not in left_out]
            examples = Examples.joined([self.examples(speaker) for speaker in _by_speaker(speech)])
            targets = targets_for(examples, self.phones, self.broad, self._letters)
            weights, labels = self.settings.search, list(self.broad)
            search = Search(
                labels,
                stay_probabilities(labels),
                self._bigram(speech),
                weights.scale,
                weights.bonus,
                weights.beam,
                1.0,
            )
            heads = train_heads(examples, targets, self.settings.steps)
            return AnyLanguageRecogniser(
                heads, search, targets.broad_log_priors.astype(np.float32), weights.boundary_weight
            )

        return checkpoint(self.scratch / f"recogniser-{len(left_out)}", AnyLanguageRecogniser, train)


def acoustics_of(recogniser: AnyLanguageRecogniser) -> Acoustics[AnyLanguageRecogniser]:
    """It places boundaries itself, and leaves bursts to the landmark network."""
    defaults = load_settings()
    phones = msgspec.structs.replace(defaults.phones, alphabet="ipa").restricted_to(recogniser.labels)
    return Acoustics(phones, defaults.features, defaults.features.mfcc.num_ceps, False, recogniser, None, None)


def _judged(acoustics: Acoustics[AnyLanguageRecogniser], utterances: Sequence[Labelled]) -> list[np.ndarray]:
    """Each recognised token's evidence, whether it is right and whether it is speech: with and without an inventory."""
    labels = {phone.label for utterance in utterances for phone in utterance.phones}
    evidence, correct, speech = [], [], []
    for inventory in (Inventory.of(acoustics), Inventory.of_users(acoustics, labels, "ipa")):
        for utterance in utterances:
            analysis = Analysis(acoustics, inventory, utterance.samples)
            states = analysis.best_states()
            tokens, rows = analysis.timed_evidence(token_phones(states), token_bounds(states))
            evidence.append(rows)
            speech += [token.label != PAUSE for token in tokens]
            correct += [is_right(token, utterance.phones) for token in tokens]
    return [np.concatenate(evidence), np.array(correct), np.array(speech)]


def is_right(token: Segment, phones: Sequence[Segment]) -> bool:
    """The same letters overlap it, diacritics aside; a broad vowel may be part of a diphthong.

    A pause is mostly silent.
    """
    overlapping = [(phone, read_any(phone.label)) for phone in phones if phone.overlap(token) > 0]
    heard = read_any(token.label)
    if token.label == PAUSE or heard is None:
        return sum(phone.overlap(token) for phone, _ in overlapping) < (token.end - token.start) / 2
    return any(
        said and (said.letters == heard.letters or (said.manner == "vowel" and heard.letters in said.letters))
        for _, said in overlapping
    )


def calibrated(recogniser: AnyLanguageRecogniser, held_out: Sequence[Labelled], jobs: Jobs) -> Calibration:
    """By speech that the recogniser never trained on."""
    parts = jobs.map(
        partial(_judged, acoustics_of(recogniser)), list(_by_speaker(held_out).values()), "held-out speech"
    )
    evidence, correct, speech = map(np.concatenate, zip(*parts, strict=True))
    log.warning(
        "%.1f%% of %d tokens were right in held-out languages and speakers", 100 * correct[speech].mean(), speech.sum()
    )
    return Calibration.fit(evidence, correct, speech, _ELITE_PRECISION)


def build_starter(world: World, jobs: Jobs) -> Package[AnyLanguageRecogniser]:
    """The heads that ship learn from all of the speech. Their confidence is that of heads which left some out."""
    held_out = world.settings.held_out
    list(jobs.map(world.write_examples, list(_by_speaker(world.speech)), "examples"))
    recogniser, blind = jobs.map(world.recogniser, [[], held_out], "heads")
    calibration = calibrated(blind, [utterance for utterance in world.speech if utterance.speaker in held_out], jobs)
    language = Language("en", uses_cmudict=True, g2p_voice=None)
    return Package(
        **vars(acoustics_of(recogniser)), recogniser_kind="any-language", language=language, calibration=calibration
    )
