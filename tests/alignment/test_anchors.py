import numpy as np
import pytest

from phonetk.alignment.anchors import find_anchors


@pytest.mark.parametrize("seed", range(3))
def test_anchors_are_true_and_close_despite_errors_and_gaps(seed):
    """A third of the phones are misheard, one passage is not transcribed, and another was never said."""
    rng = np.random.default_rng(seed)
    words = [rng.integers(22, size=rng.integers(2, 7)).tolist() for _ in range(3000)]
    heard, starts = [], {}
    for place, word in enumerate(words):
        heard += rng.integers(22, size=4000 * (place == 1000)).tolist()
        if not 2000 <= place < 2300:
            starts[place] = len(heard)
            heard += [phone if rng.random() > 1 / 3 else int(rng.integers(22)) for phone in word]
    anchors = find_anchors(words, heard, range(len(heard)))
    assert all(starts.get(anchor.word) == anchor.frame for anchor in anchors)
    assert len(anchors) > 60
