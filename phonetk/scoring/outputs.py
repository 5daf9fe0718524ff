"""A test set's references and every system's output, and the measures taken from them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from phonetk.io.ctm import Labels
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.scoring import roc, tokens
from phonetk.scoring.error_rate import count_errors, error_rate
from phonetk.scoring.timing import boundary_errors, share_within, vot_errors
from phonetk.scoring.triggers import split_demoted
from phonetk.segments import Segment

REPORTED_HIT_RATE = 55
Rows = dict[str, np.ndarray]


@dataclass(frozen=True)
class Measure:
    """`rows` has an array for each utterance; `reduce` takes any of them joined."""

    system: str
    name: str
    rows: Rows
    reduce: Callable[[np.ndarray], float]

    @cached_property
    def value(self) -> float:
        """Over all utterances."""
        return self.reduce(joined(self.rows))


def joined(rows: Rows) -> np.ndarray:
    """All utterances' rows as one array."""
    return np.concatenate(list(rows.values()))


@dataclass(frozen=True)
class Detections:
    """One detector's peaks. `kind` names its reference events; `event_phones` are the phones that are events."""

    kind: str
    peaks: Mapping[str, np.ndarray]
    event_phones: frozenset[str]
    left_out: frozenset[str] = frozenset()


@dataclass
class Outputs:
    """`events` maps a kind of event to each utterance's times. `mark` is the demotion mark in hypotheses.

    Figures that rest on the landmark network leave out the utterances whose speakers it trained on.
    """

    phones: PhoneSet
    mark: str
    reference: Labels
    events: dict[str, Rows] = field(default_factory=dict)
    hypotheses: dict[str, Mapping[str, list[Segment]]] = field(default_factory=dict)
    alignments: dict[str, Mapping[str, list[Segment]]] = field(default_factory=dict)
    detections: dict[str, Detections] = field(default_factory=dict)
    vot: Mapping[str, np.ndarray] | None = None
    heard_by_landmarks: frozenset[str] = frozenset()

    @cached_property
    def scored(self) -> Labels:
        """The references that count in phone measures, under their scoring labels."""
        phones = self.phones
        kept = {key: tokens for key, tokens in self.reference.items() if phones.is_scored(key)}
        return {key: phones.for_scoring(phones.for_training(tokens)) for key, tokens in kept.items()}

    @cached_property
    def targets(self) -> list[str]:
        """Under their scoring labels."""
        return self.scoring_labels(self.phones.targets)

    def scoring_labels(self, labels: Iterable[str]) -> list[str]:
        """These training labels' scoring labels, each once."""
        return list(dict.fromkeys(map(self.phones.scoring_label, labels)))

    def heard(self, system: str, key: str) -> tuple[list[Segment], list[bool]]:
        """A hypothesis under scoring labels, and its demotion flags."""
        plain, demoted = split_demoted(self.hypotheses[system].get(key, []), self.mark)
        return self.phones.for_scoring(plain), demoted

    def compared(self, system: str) -> Iterable[tuple[Sequence[Segment], Sequence[Segment], Sequence[bool]]]:
        """Each utterance's reference, hypothesis and demotion flags."""
        return ((reference, *self.heard(system, key)) for key, reference in self.scored.items())

    def labels(self, system: str) -> Iterable[tuple[str, list[str], list[str]]]:
        """Each utterance's id, reference labels and recognised labels."""
        for key, reference in self.scored.items():
            yield (
                key,
                [token.label for token in reference],
                [token.label for token in self.heard(system, key)[0]],
            )

    def error_rows(self, system: str) -> Rows:
        """One row of `count_errors` for each utterance."""
        return {key: count_errors(reference, heard)[None] for key, reference, heard in self.labels(system)}

    def token_rows(self, system: str, labels: Iterable[str]) -> Rows:
        """Of the elite tokens only, which in a model without demoted units are all."""
        rows, wanted = {}, set(labels)
        for key, reference in self.scored.items():
            elite = [token for token, demoted in zip(*self.heard(system, key), strict=True) if not demoted]
            rows[key] = tokens.token_rows(reference, elite, wanted)
        return rows

    def speech_rows(self, system: str) -> Rows:
        """`token_rows` for everything but silence."""
        labels = {t.label for side in (self.scored, self.hypotheses[system]) for heard in side.values() for t in heard}
        return self.token_rows(system, set(self.scoring_labels(labels)) - self.phones.members("silence"))

    def boundary_rows(self, system: str) -> Rows:
        """Each aligned boundary's error in seconds."""
        trained = self.phones.for_training
        aligned = self.alignments[system]
        return {key: boundary_errors(trained(self.reference[key]), aligned.get(key, []), key) for key in self.scored}

    def other_phones(self, key: str, event_phones: frozenset[str]) -> int:
        """How many of an utterance's reference phones are not events."""
        return sum(phone.label not in event_phones for phone in self.reference[key])

    def peak_rows(self, system: str) -> Rows:
        """`match_peaks` for each utterance."""
        found, none = self.detections[system], np.zeros((0, 2))
        events = self.events[found.kind]
        return {
            key: roc.match_peaks(events[key], found.peaks.get(key, none), self.other_phones(key, found.event_phones))
            for key in self.reference
            if key not in found.left_out
        }

    def segment_rows(self, system: str) -> Rows:
        """A recogniser's stops as burst detections."""
        stops, closures = self.phones.members("stop"), self.phones.members("closure")
        return {
            key: roc.segment_rows(bursts, self.hypotheses[system][key], stops, closures, self.other_phones(key, stops))
            for key, bursts in self.events["burst"].items()
        }

    def vot_rows(self, measured: Mapping[str, np.ndarray]) -> Rows:
        """Errors in seconds. `measured` has rows of (burst, VOT)."""
        releases = self.phones.members("stop") & set(self.phones.targets)
        vowels, none = self.phones.members("vowel"), np.zeros((0, 2))
        return {
            key: vot_errors(phones, measured.get(key, none), releases, vowels)
            for key, phones in self.reference.items()
            if key not in self.heard_by_landmarks
        }


def boundary_measures(system: str, rows: Rows, limits: Iterable[int]) -> list[Measure]:
    """The percent of boundaries within each limit, in ms."""
    return [
        Measure(system, f"boundaries_within_{ms}ms", rows, partial(share_within, seconds=ms / 1000)) for ms in limits
    ]


def detection_measures(system: str, rows: Rows, kind: str = "burst") -> list[Measure]:
    """Both equal error rates, and the share of hits within 5 ms."""
    other, event = ("non_stop_phone", "stop") if kind == "burst" else ("other_phone", "event")
    return [
        Measure(system, f"eer_per_{other}", rows, lambda r: roc.roc(r).equal_error("other_phones")[0]),
        Measure(system, f"eer_per_{event}", rows, lambda r: roc.roc(r).equal_error("events")[0]),
        Measure(system, "hits_within_5ms", rows, lambda r: roc.hits_within(r, 0.005, "events")),
    ]


def _token_measures(outputs: Outputs) -> list[Measure]:
    measures = []
    at_fixed_rate = partial(tokens.precision_at, wanted_hit_rate=REPORTED_HIT_RATE)
    fixed_name = f"target_precision_at_{REPORTED_HIT_RATE}"
    control = outputs.token_rows("iteration0", outputs.targets)
    for system in (name for name in outputs.hypotheses if name.startswith(("iteration0", "elitist"))):
        rows = outputs.token_rows(system, outputs.targets)
        hits = Measure(system, "target_hit_rate", rows, tokens.hit_rate)
        measures += [hits, Measure(system, "target_precision", rows, tokens.precision)]
        if system != "iteration0":
            at_same_rate = partial(tokens.precision_at, wanted_hit_rate=hits.value)
            measures.append(Measure(system, "control_precision_at_same_hit_rate", control, at_same_rate))
    final = outputs.token_rows("final", outputs.targets)
    return [
        *measures,
        Measure("control", fixed_name, control, at_fixed_rate),
        Measure("final", fixed_name, final, at_fixed_rate),
    ]


def all_measures(outputs: Outputs) -> Iterator[Measure]:
    """In percent, except calibration error and AUROC. One at a time, because a large test set has many rows."""
    for system in outputs.hypotheses:
        yield Measure(system, "per", outputs.error_rows(system), error_rate)
    if outputs.targets:
        yield from _token_measures(outputs)
    speech = outputs.speech_rows("final")
    yield Measure("final", "calibration_error", speech, tokens.calibration_error)
    yield Measure("final", "auroc", speech, tokens.auroc)
    for system in outputs.alignments:
        yield from boundary_measures(system, outputs.boundary_rows(system), (10, 20))
    for system, found in outputs.detections.items():
        yield from detection_measures(system, outputs.peak_rows(system), found.kind)
    if outputs.vot is not None:
        yield Measure("final", "vot_within_10ms", outputs.vot_rows(outputs.vot), partial(share_within, seconds=0.01))
