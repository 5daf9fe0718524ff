"""A corpus's sentences as words, with a lexicon of just those words."""

from collections.abc import Collection
from functools import partial
from itertools import chain

from phonetk.errors import some
from phonetk.phonetics.respelling import respelt
from phonetk.settings import Settings
from phonetk.text.g2p import guess_pronunciations
from phonetk.text.lexicon import AnyLexicon, Lexicon, entries_in, labels_of, load_lexicon, symbols_of, without_stress
from phonetk.text.lookup import look_up
from phonetk.text.words import capitalised_inside, is_non_speech, proper_nouns, spoken_words


def transcribe(
    sentences: dict[str, str], lexicon_source: str | None, settings: Settings, labels: list[str]
) -> tuple[dict[str, str], Lexicon, dict[str, str]]:
    """The words of each usable sentence, the lexicon, and the reason for leaving out each other sentence.

    `labels` are the corpus's phones, if they are known. A lexicon in another alphabet is respelt in them.
    """
    corpus, phones = settings.corpus, settings.phones
    given = load_lexicon(lexicon_source, corpus.language) if lexicon_source else {}
    names: set[str] = set()
    if corpus.proper_nouns == "leave_out":
        names = names.union(*map(capitalised_inside, sentences.values()))
    words, reasons = {}, {}
    for key, text in sentences.items():
        if is_non_speech(text) or not (spoken := spoken_words(text, corpus.language)):
            reasons[key] = "non-speech"
        elif found := proper_nouns(text, names):
            reasons[key] = f"proper nouns: {some(found)}"
        else:
            words[key] = spoken

    def entries(lexicon: AnyLexicon, vocabulary: Collection[str]) -> Lexicon:
        found = without_stress(entries_in(lexicon, vocabulary, {}))
        used = labels_of(chain.from_iterable(found.values()), phones)
        if lexicon is given and labels and not used <= {*labels, *phones.training_map.values()}:
            new = respelt(symbols_of(lexicon, vocabulary), labels, phones)
            return entries_in(lexicon, vocabulary, {symbol: [label] for symbol, label in new.items()})
        return found

    guess = partial(guess_pronunciations, voice=corpus.g2p_voice) if corpus.g2p_voice else None
    looked_up = look_up(list(words.values()), [given], guess, entries)
    words, lexicon = dict(zip(words, looked_up.sentences, strict=True)), looked_up.lexicon
    strange = {
        word: labels_of(ways, phones) - {*phones.inventory, *phones.training_map.values()}
        for word, ways in lexicon.items()
        if phones.inventory
    }
    for key, sentence in words.items():
        if unknown := sorted(set(sentence) - lexicon.keys()):
            reasons[key] = f"not in the lexicon: {some(unknown)}"
        elif foreign := [f"{phone} in {word}" for word in sentence for phone in sorted(strange.get(word, ()))]:
            reasons[key] = f"unknown phone: {some(foreign)}"
    texts = {key: " ".join(sentence) for key, sentence in words.items() if key not in reasons}
    used = {word for text in texts.values() for word in text.split()}
    return texts, {word: lexicon[word] for word in used}, reasons
