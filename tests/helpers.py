import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from phonetk.segments import Segment

ROOT = Path(__file__).resolve().parents[1]
SHORT_GRID = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n-1\n2\n<exists>\n1\n"IntervalTier"\n"a - Phones"\n-1\n2\n2\n-1\n6.25e-05\n""\n6.25e-05\n2\n"ʃ ""x"" item [2]"\n'


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def shell(script, folder):
    return run("bash", "-euo", "pipefail", "-c", script, cwd=folder)


def refusal(*command, **options):
    """The last line of a command that must fail without a traceback."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode != 0
    assert "Traceback" not in result.stderr, result.stderr
    return result.stderr.strip().splitlines()[-1]


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {', '.join(programs)}")


def results_of(work):
    """What 'the same results' means: the CTM and event files."""
    files = (path for suffix in ("ctm", "events", "vot") for path in (work / "exp").rglob(f"*.{suffix}"))
    return {str(path.relative_to(work)): path.read_bytes() for path in files}


def spoken(*parts):
    """Segments from 'label', end, 'label', end, ..."""
    ends = [0, *parts[1::2]]
    return [Segment(ends[i], ends[i + 1], label) for i, label in enumerate(parts[::2])]


def noise(seconds, seed=0, rate=16000):
    return (np.random.default_rng(seed).integers(-3000, 3000, int(seconds * rate)) / 32768).astype(np.float32)


class Sentence(NamedTuple):
    samples: np.ndarray
    words: list
    phones: list

    @property
    def text(self):
        return " ".join(word.label for word in self.words)

    @property
    def audio(self):
        return self.samples, 16000


def in_a_row(*parts):
    starts = np.cumsum([0, *(len(part.samples) / 16000 for part in parts)]).tolist()
    words, phones = (
        [s.shifted(start) for part, start in zip(parts, starts, strict=False) for s in part[n]] for n in (1, 2)
    )
    return Sentence(np.concatenate([part.samples for part in parts]), words, phones)
