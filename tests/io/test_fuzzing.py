"""Seeded damage to every kind of file that we parse or check. PHONETK_FUZZ_ROUNDS asks for a longer search."""

import io
import os
import random
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import SHORT_GRID, noise

from phonetk.audio.files import read_audio, wav_bytes
from phonetk.commands.table_tools import read_waves
from phonetk.errors import PhonetkError
from phonetk.io.config import settings_from
from phonetk.io.ctm import parse_ctm, read_ctm, read_events
from phonetk.io.data_dir import read_data_dir, read_segments
from phonetk.io.labels import read_lab, read_phn
from phonetk.io.line_index import OnDisk
from phonetk.io.matrices import encode_matrix
from phonetk.io.tables import read_matrices
from phonetk.io.textgrid import read_textgrid
from phonetk.text.lexicon import load_lexicon

ROUNDS = int(os.environ.get("PHONETK_FUZZ_ROUNDS", 600))
JUNK = [b"", b"\n", b"-", b"nan", b"9e999", b'"', b"[", b"{", b"? ", b"*", b"!!", b"\0", b"\xff\xff\xff\x7f", b"9" * 30]
MATRIX = np.arange(40, dtype=np.float32).reshape(10, 4)
ARK = b"a %bb %bc %b" % (encode_matrix(MATRIX), encode_matrix(MATRIX, compress=True), encode_matrix(MATRIX, True))
CTM = b"u 1 0.0 0.5 a 0.9\nu 1 0.5 1 b\nv 1 0 1 b\n"
WAV = wav_bytes(noise(0.002))


def sphere():
    soundfile.write(file := io.BytesIO(), noise(0.002), 16000, "PCM_16", format="NIST")
    return file.getvalue()


def read_scp(path):
    Path("x.ark").write_bytes(ARK)
    return list(read_matrices(f"scp:{path}"))


def read_in_data_dir(name):
    def read(path):
        tables = {"utt2spk": "u s\n", "wav.scp": "u x.wav\n", "utt2dur": "u 0.002\n", "reco2channel": "u 1\n"}
        for table, text in tables.items():
            Path(table).write_bytes(path.read_bytes() if table == name else text.encode())
        Path("x.wav").write_bytes(WAV)
        return [utterance.samples() for utterance in read_data_dir(Path())]

    return read


# Those that point at other files may name one of those instead of themselves.
POINTING = {
    "scp": (b"a x.ark:2[0:3,1:2]\nb x.ark:179\n", read_scp),
    "wav.scp": (b"u x.wav\n", read_in_data_dir("wav.scp")),
    "utt2dur": (b"u 0.002\n", read_in_data_dir("utt2dur")),
    "reco2channel": (b"u 1\n", read_in_data_dir("reco2channel")),
}
FUZZED = {
    "textgrid": (SHORT_GRID.encode(), read_textgrid),
    "ctm": (CTM, read_ctm),
    "indexed ctm": (CTM, lambda path: dict(OnDisk([path], parse_ctm))),
    "events": (b"u 0.5 1e-3\nv 1 2\n", read_events),
    "lab": (b"#\n0.25 125 sil\n0.5 125 a\n", read_lab),
    "phn": (b"0 100 a\n100 200 b\n", lambda path: read_phn(path, 16000)),
    "segments": (b"u r 0 1.5\nv r 2 -1\n", read_segments),
    "lexicon": (b"A(2) AH0\nb 1.0 b i\n", load_lexicon),
    "yaml": (b"hmm:\n  search: {beam: 3}\nphones:\n  classes: {stop: [p]}\n  training_map: {a: null}\n", settings_from),
    "ark": (ARK, lambda path: list(read_matrices(f"ark:{path}"))),
    "wav": (WAV, read_audio),
    "sphere": (sphere(), read_audio),
    "wav ark": (b"u " + WAV, lambda path: list(read_waves(f"ark:{path}", None, 16000, None))),
    **POINTING,
}


@pytest.mark.parametrize("kind", FUZZED)
def test_damaged_files_are_read_or_refused_by_name(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    original, read = FUZZED[kind]
    (path := tmp_path / "clean").write_bytes(original)
    read(path)
    rng, refused = random.Random(0), 0
    for number in range(ROUNDS):
        data = bytearray(original)
        for _ in range(rng.randint(1, 4)):
            place, junk = rng.randrange(min(len(data), 400) + 1), rng.choice([*JUNK, rng.randbytes(2)])
            # A bar would make a command of the line.
            data[place : place + rng.choice([len(junk), rng.randint(0, 6)])] = junk.replace(b"|", b"")
        (path := tmp_path / str(number)).write_bytes(data)
        try:
            read(path)
        except (PhonetkError, OSError) as error:
            assert kind in POINTING or (isinstance(error, PhonetkError) and str(path) in str(error))
            refused += 1
    assert refused
