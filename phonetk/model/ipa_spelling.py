"""A model's tokens in IPA, where a stop is one token even if the model labels its closure apart."""

from collections.abc import Sequence
from dataclasses import dataclass

from phonetk.errors import PhonetkError, some
from phonetk.model.analysis import Analysis
from phonetk.phonetics.phone_set import PhoneSet
from phonetk.segments import Segment

_UNRELEASED = "\u031a"
_TRANSITION_SECONDS = 0.02


@dataclass(frozen=True)
class IpaSpelling:
    """`labels` has each training label's IPA. `closed_stops` has, for each closure, the stops that begin with it."""

    labels: dict[str, str]
    closed_stops: dict[str, list[str]]
    releases: frozenset[str]

    @staticmethod
    def of(labels: Sequence[str], phones: PhoneSet) -> "IpaSpelling":
        """An error if any label is no known phone."""
        reading = phones.read(labels)
        if strange := [label for label in labels if label not in reading.classes and label not in phones.ipa]:
            raise PhonetkError(
                f"this model has no IPA for {some(strange)}: train it with phones.ipa, or use its labels"
            )
        spelt = {label: label if reading.alphabet == "ipa" else phone.ipa for label, phone in reading.phones.items()}
        stops = [label for label in labels if reading.classes.get(label) == "stop"]
        closed = {
            closure: [stop for stop in stops if f"{closure} {stop}" in phones.spellings.get(stop, ())] or stops
            for closure in phones.members("closure")
        }
        pauses = {label: ipa for label, ipa in phones.ipa.items() if label not in closed}
        return IpaSpelling(spelt | pauses, closed, phones.members("stop", "affricate"))

    def _unreleased(self, closure: Segment, analysis: Analysis) -> Segment:
        """The closure does not tell the place, so it is that of the likeliest stop, at the cost of some confidence."""
        candidates = self.closed_stops[closure.label]
        stop, share = analysis.likeliest(candidates, closure.start, closure.end + _TRANSITION_SECONDS)
        confidence = round((closure.confidence or 0) * share, 6)
        return Segment(closure.start, closure.end, self.labels.get(stop, stop) + _UNRELEASED, confidence)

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
