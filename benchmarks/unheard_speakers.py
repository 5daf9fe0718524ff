"""Phones and words of TIMIT's default test speakers, whom no shipped network has heard.

    python -m benchmarks.unheard_speakers MODEL... [--transcribe]

Each closure is joined to its release, in the labels and in the output.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonetk.corpora.downloads import timit_sample
from phonetk.io.labels import read_phn
from phonetk.model import Model, Segment, Word
from phonetk.phonetics.alphabets import is_pause
from phonetk.phonetics.ipa import read_any
from phonetk.phonetics.nearest import nearest_phone
from phonetk.scoring.tokens import auroc, precision_at, token_rows
from phonetk.segments import SAMPLE_RATE
from phonetk.training.world_speech import whole_stops

SPEAKERS, TARGETS, HIT_RATE = ("falr0", "maeb0", "fbcg1", "mbcg0"), set("ptkfsʃ"), 55


class Sentence(NamedTuple):
    audio: Path
    phones: list[Segment]
    words: list[Segment]


def letters(label: str) -> str:
    return phone.letters if (phone := read_any(label)) else ""


def boundaries(model: Model, sentences: Sequence[Sentence]) -> str:
    errors, known = [], tuple(model.phones)
    for audio, phones, _ in sentences:
        typed = (p.label if model.package.recogniser.takes_any_phone else nearest_phone(p.label, known) for p in phones)
        tokens = model.align(audio, " ".join(typed), phones=True).tokens
        spoken = (token for token in tokens if not is_pause(token.phone))
        errors += [abs(token.start - phone.start) for token, phone in zip(spoken, phones, strict=True)]
    return ", ".join(f"{100 * np.mean(np.array(errors) <= ms / 1000 + 1e-4):.1f} within {ms} ms" for ms in (20, 10))


def precision(model: Model, sentences: Sequence[Sentence]) -> float:
    rows = []
    for audio, phones, _ in sentences:
        heard = [Segment(t.start, t.end, letters(t.phone), t.confidence) for t in model.annotate(audio).tokens]
        rows.append(token_rows([phone._replace(label=letters(phone.label)) for phone in phones], heard, TARGETS))
    return precision_at(np.concatenate(rows), HIT_RATE)


def wrong_word_auroc(model: Model, sentences: Sequence[Sentence]) -> float:
    """One word in twenty is replaced by another of the corpus's, three times over."""
    rng, vocabulary = np.random.default_rng(0), sorted({word.label for s in sentences for word in s.words})
    rows = []
    for audio, _, words in [*sentences] * 3:
        typed = [str(rng.choice(vocabulary)) if rng.random() < 0.05 else word.label for word in words]
        found = model.align(audio, " ".join(typed)).word_rows
        if len(found) == len(words):
            rows += [(text == w.label, row.confidence) for text, w, row in zip(typed, words, found, strict=True)]
    return auroc(np.array(rows, float))


def placed(words: Sequence[Segment], found: Sequence[Word]) -> list[bool]:
    return [any(r.word.casefold() == w.label and abs(r.start - w.start) <= 0.1 for r in found) for w in words]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--transcribe", action="store_true", help="also with Whisper's words")
    arguments = parser.parse_args()
    sentences = [
        Sentence(
            file,
            whole_stops(read_phn(file.with_suffix(".phn"), SAMPLE_RATE)),
            read_phn(file.with_suffix(".wrd"), SAMPLE_RATE),
        )
        for speaker in SPEAKERS
        for file in sorted(timit_sample().glob(f"*{speaker}/s[ix]*.wav"))
    ]
    for name in arguments.models:
        model = Model.load(name, labels="ipa")
        print(f"{name}\nPhone starts: {boundaries(model, sentences)}")
        print(f"Precision at 55% hits: {precision(model, sentences):.1f}")
        flagged = sum(bool(model.align(s.audio, " ".join(w.label for w in s.words)).misfits) for s in sentences)
        print(f"Right transcripts flagged: {flagged} of {len(sentences)}")
        print(f"AUROC for wrong words: {wrong_word_auroc(model, sentences):.3f}")
        if arguments.transcribe:
            right = [is_right for s in sentences for is_right in placed(s.words, model.transcribe(s.audio).word_rows)]
            print(f"Whisper's words, right and within 100 ms: {100 * np.mean(right):.1f}")


if __name__ == "__main__":
    main()
