"""What adapting starter to half of a language's words gains on the other half.

    python -m benchmarks.adapted_languages VOXANGELES [--splits N]

The languages are those that starter never heard. The interval resamples words.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from phonetk.audio.files import read_audio
from phonetk.corpora.voxangeles import read_language
from phonetk.model import Model
from phonetk.recogniser.any_language.examples import Labelled
from phonetk.training.adapting_phones import adapted_package, inventory_for, judge_boundaries
from phonetk.training.world_speech import in_ipa

LANGUAGES = ("bhk", "col", "ema", "haw", "kri", "lgq", "wuu")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--splits", type=int, default=2)
    arguments = parser.parse_args()
    package, rng, counts = Model.load("starter").package, np.random.default_rng(0), []
    for code in LANGUAGES:
        with tempfile.TemporaryDirectory() as scratch:
            found = read_language(code, arguments.corpus, Path(scratch))
            words = [Labelled(read_audio(audio), in_ipa(phones), code, code) for audio, phones in found]
        inventory, by_word = inventory_for(package, words), np.zeros((len(words), 3))
        for _ in range(arguments.splits):
            training, test = np.array_split(rng.permutation(len(words)), 2)
            adapted = adapted_package(package, inventory, [words[place] for place in training])
            for place in test:
                before, after = (judge_boundaries(p, inventory, [words[place]]).right for p in (package, adapted))
                by_word[place] += before.sum(), after.sum(), len(before)
        counts.append(by_word)
    pooled = np.concatenate(counts)
    drawn = pooled[rng.integers(len(pooled), size=(2000, len(pooled)))].sum(axis=1)
    low, high = np.percentile(100 * (drawn[:, 1] - drawn[:, 0]) / drawn[:, 2], [2.5, 97.5])
    before, after = 100 * pooled.sum(axis=0)[:2] / pooled[:, 2].sum()
    print(f"Within 10 ms: {before:.1f} before, {after:.1f} after; gain {after - before:.1f} ({low:.1f} to {high:.1f})")


if __name__ == "__main__":
    main()
