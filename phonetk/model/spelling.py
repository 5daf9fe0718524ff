"""Tokens as IPA or a user's inventory writes them: a stop is one, even if the model labels its closure apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from phonetk.errors import PhonetkError, some
from phonetk.model.analysis import Analysis
from phonetk.phonetics.ipa import read_ipa
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.segments import Segment

_UNRELEASED = "\u031a"
_TRANSITION_SECONDS = 0.02


@dataclass(frozen=True)
class Spelling:
    """`labels` has what is written for each label that changes, and `unreleased` is the mark of a lone closure.

    `closed_stops` has, for each closure, the stops that begin with it.
    """

    labels: dict[str, str]
    closed_stops: dict[str, list[str]]
    releases: frozenset[str]
    unreleased: str = ""

    @staticmethod
    def with_whole_stops(labels: Sequence[str], phones: PhoneSet) -> "Spelling":
        """The labels as they are."""
        stops = [label for label in labels if label in phones.members("stop")]
        closed = {
            closure: [stop for stop in stops if f"{closure} {stop}" in phones.spellings.get(stop, ())] or stops
            for closure in phones.members("closure")
        }
        return Spelling({}, closed, phones.members("stop", "affricate"))

    @staticmethod
    def in_ipa(labels: Sequence[str], phones: PhoneSet) -> "Spelling":
        """An error if any label is no known phone."""
        reading = phones.read(labels)
        if strange := [label for label in labels if label not in reading.classes and label not in phones.ipa]:
            raise PhonetkError(
                f"this model has no IPA for {some(strange)}: train it with phones.ipa, or use its labels"
            )
        plain = Spelling.with_whole_stops(labels, phones)
        spelt = {label: phone.ipa for label, phone in reading.phones.items()}
        spelt |= {label: ipa for label, ipa in phones.ipa.items() if label not in plain.closed_stops}
        as_typed = {
            label: label
            for label in labels
            if reading.alphabet == "ipa" and (phone := read_ipa(label)) and phone.ipa == spelt.get(label)
        }
        return replace(plain, labels=spelt | as_typed, unreleased=_UNRELEASED)

    def classes(self, by_label: Mapping[str, str]) -> dict[str, str]:
        """The class of each phone as it is written here, given that of each training label."""
        written = {self.labels.get(label, label): kind for label, kind in by_label.items()}
        return written | {phone + self.unreleased: kind for phone, kind in written.items() if kind == "stop"}

    def _unreleased(self, closure: Segment, analysis: Analysis) -> Segment:
        """The closure does not tell the place, so it is that of the likeliest stop, at the cost of some confidence."""
        candidates = self.closed_stops[closure.label]
        stop, share = analysis.likeliest(candidates, closure.start, closure.end + _TRANSITION_SECONDS)
        confidence = round((closure.confidence or 0) * share, 6)
        return Segment(closure.start, closure.end, self.labels.get(stop, stop) + self.unreleased, confidence)

    def tokens(self, heard: Sequence[Segment], analysis: Analysis) -> list[Segment]:
        """A closure joins its release or affricate, which keeps its confidence."""
        spelt = []
        for before, token, after in zip([None, *heard], heard, [*heard[1:], None], strict=False):
            if not self.closed_stops.get(token.label):
                joins = before and self.closed_stops.get(before.label) and token.label in self.releases
                start = before.start if before and joins else token.start
                spelt.append(token._replace(start=start, label=self.labels.get(token.label, token.label)))
            elif not (after and after.label in self.releases):
                spelt.append(self._unreleased(token, analysis))
        return spelt
