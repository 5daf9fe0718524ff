"""Which tokens a command takes, by phone, context and confidence."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from phonetk.errors import PhonetkError, some
from phonetk.io.files import composed
from phonetk.model.inventory import Inventory
from phonetk.model.records import Token
from phonetk.phonetics.alphabets import Alphabet, is_pause, read_labels
from phonetk.phonetics.phone_set import KNOWN_CLASSES
from phonetk.phonetics.respelling import respelt


@dataclass(frozen=True)
class Selection:
    """Empty collections allow anything. With no `min_confidence`, the model's tokens must be elite.

    With `any_labels`, phones and classes are still as the user named them.
    """

    phones: Collection[str] = ()
    previous: Collection[str] = ()
    next: Collection[str] = ()
    min_confidence: float | None = None
    any_labels: bool = False

    def takes(self, token: Token) -> bool:
        """Whether a token is selected. Its labels must be spelt as the selection's are."""
        pairs = (self.phones, token.phone), (self.previous, token.previous), (self.next, token.next)
        if self.min_confidence is None:
            confident = token.elite or token.source != "model"
        else:
            confident = token.source == "corrected" or not token.confidence < self.min_confidence
        return confident and all(label in wanted for wanted, label in pairs if wanted)

    def among(self, tokens: Sequence[Token], alphabet: Alphabet | None = None) -> list[Token]:
        """The selected tokens. Those of a user's tier are matched by their class or their phone, in any alphabet."""
        if not self.any_labels and all(token.source == "model" for token in tokens):
            return list(filter(self.takes, tokens))
        labels = {token.phone for token in tokens}
        reading = read_labels(labels, alphabet)

        def as_labelled(names: Collection[str]) -> set[str]:
            phones = {phone.ipa for phone in read_labels(set(names) - labels - set(KNOWN_CLASSES)).phones.values()}
            same = {
                label for label, phone in reading.phones.items() if phone.ipa in phones or reading.plain[label] in names
            }
            return {*names, *same, *(label for label in labels if reading.classes.get(label) in names)}

        spelt = replace(
            self, phones=as_labelled(self.phones), previous=as_labelled(self.previous), next=as_labelled(self.next)
        )
        return [token for token in tokens if spelt.takes(token) and (self.phones or not is_pause(token.phone))]


def select(
    inventory: Inventory, spelt: Callable[[Iterable[str]], list[str]], alphabet: Alphabet | None,
    wanted: Sequence[Collection[str]], min_confidence: float | None, any_labels: bool,
) -> Selection:  # fmt: skip
    """See Model.selection. `wanted` holds the phones, the previous ones and the next ones."""
    by_features, written = inventory.reading.classes, spelt(inventory.labels)
    classes = inventory.phones.classes | {
        name: [label for label in inventory.labels if by_features.get(label) == name] for name in KNOWN_CLASSES
    }

    def expanded(names: Collection[str]) -> set[str]:
        names = [composed(name) for name in ([names] if isinstance(names, str) else names)]
        if any_labels:
            return set(names)
        labels = [name for name in names if name not in classes]
        new = {} if set(labels) <= set(written) else respelt(labels, inventory.labels, inventory.phones, alphabet)
        if unknown := [label for label in labels if label not in written and new.get(label) not in inventory.labels]:
            raise PhonetkError(f"unknown phone {some(unknown)}; the model has {' '.join([*written, *classes])}")
        members = [label for name in names for label in classes.get(name, ())]
        return {*spelt([*members, *new.values()]), *(label for label in labels if label not in new)}

    phones, previous, following = map(expanded, wanted)
    speech = set() if any_labels else set(written) - set(spelt(classes["silence"]))
    return Selection(phones or speech, previous, following, min_confidence, any_labels)
