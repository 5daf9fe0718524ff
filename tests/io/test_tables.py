import io
import pickle
import sys
import tracemalloc
from collections import deque

import numpy as np
import pytest
from helpers import refusal, shell

from phonetk.errors import PhonetkError
from phonetk.io.matrices import encode_matrix
from phonetk.io.tables import MatrixLookup, load_matrix, read_matrices, write_matrices

MATRICES = {
    "a": np.float32([[1e-5, 1.5], [1, 2], [3, -4]]),
    "b": np.float32([1, 2]),
    "é": np.zeros((0, 0), np.float32),
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(wspecifier, matrices=MATRICES):
    with write_matrices(wspecifier) as add:
        for key, matrix in matrices.items():
            add(key, matrix)


@pytest.mark.parametrize(
    ("wspecifier", "rspecifier"),
    [
        ("ark:x", "ark,s,cs:x"),
        ("ark,t:x", "ark:cat x |"),
        ("ark,scp:x,y", "scp,bg:y"),
        ("ark,scp,t:x,y", "scp:cat y |"),
        ("ark:x.gz", "ark:gunzip -c x.gz |"),
        ("ark,b:| gzip > x.gz", "ark,ns:x.gz"),
    ],
)
def test_round_trips(wspecifier, rspecifier):
    write(wspecifier)
    found = dict(read_matrices(rspecifier))
    assert list(found) == list(MATRICES)
    for key, matrix in found.items():
        np.testing.assert_array_equal(matrix, MATRICES[key], strict=True)


def test_ranges():
    write("ark:x")
    assert load_matrix("x:2[1:2,1:1]").tolist() == [[2], [-4]]
    assert load_matrix("x:2[:,0:0]").shape == (3, 1)
    with pytest.raises(PhonetkError, match="does not fit"):
        load_matrix("x:2[0:99]")


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("key", "ab")
def test_every_truncation_is_an_error(tmp_path, text, key):
    entry = b"key " + encode_matrix(MATRICES[key], text)
    for size in range(1, len(entry) - text):
        (tmp_path / "x").write_bytes(entry[:size])
        with pytest.raises(PhonetkError, match="x"):
            list(read_matrices("ark:x"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a PKL" + pickle.dumps(io.StringIO), "not a Kaldi matrix"),
        (b"a \0BFM \4\xff\xff\xff\x7f\4\xff\xff\xff\x7f", "past the limit"),
        (b"a [ 1 ]\na [ 2 ]\n", "listed twice"),
        (b"a [\n 1 2\n 3 ]\n", "unequal length"),
    ],
)
def test_bad_entries_are_refused(tmp_path, content, message):
    (tmp_path / "x").write_bytes(content)
    with pytest.raises(PhonetkError, match=message):
        list(read_matrices("ark:x"))


def test_failing_pipes_are_errors_on_both_sides():
    write("ark:x")
    with pytest.raises(PhonetkError, match="status 3"):
        list(read_matrices("ark:cat x; exit 3 |"))
    with pytest.raises(PhonetkError, match="status 1"):
        list(read_matrices("ark:false | cat |"))
    with pytest.raises(PhonetkError, match="status 4"):
        write("ark:| exit 4", {"a": np.zeros((1000, 1000), np.float32)})


def test_permissive_skips_a_bad_entry_and_says_so(tmp_path, capsys):
    write("ark:x")
    (tmp_path / "y").write_text("gone nowhere:3\na x:2\n")
    assert [key for key, _ in read_matrices("scp,p:y")] == ["a"]
    assert "gone" in capsys.readouterr().err


def test_a_failed_write_leaves_the_old_files(tmp_path):
    write("ark,scp:x,y")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(PhonetkError, match="white space"):
        write("ark,scp:x,y", {"fine": MATRICES["b"], "not fine": MATRICES["b"]})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_sorted_lookup_stops_reading_early(tmp_path):
    (tmp_path / "x").write_text("a [ 1 ]\nc [ 3 ]\ncorrupt from here")
    lookup = MatrixLookup("ark,s,cs:x")
    assert (lookup.get("a"), lookup.get("b"), lookup.get("c")) == (1, None, 3)


def test_optimised_python_is_refused():
    write("ark:x")
    assert "python -O" in refusal(sys.executable, "-O", "-m", "phonetk", "copy-feats", "ark:x", "ark:y")


def test_commands_pipe_and_end_quietly_on_a_closed_pipe(toy, tmp_path):
    pipe = f"phonetk compute-mfcc scp:{toy}/data/test/wav.scp ark:- | phonetk add-deltas ark:- ark:- | phonetk copy-feats ark:- ark,t:-"
    head, row = shell(f"({pipe} | head -2) 2>&1", tmp_path).splitlines()
    assert head == "eve-s1  [" and len(row.split()) == 39


def test_memory_does_not_grow_with_the_number_of_keys_and_a_late_repeat_is_still_found():
    with write_matrices("ark:x") as add:
        for number in (*range(20000), 0):
            add(f"{number:0200d}", MATRICES["b"])
    tracemalloc.start()
    with pytest.raises(PhonetkError, match="listed twice"):
        deque(read_matrices("ark:x"), 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000


def test_a_full_disk_is_an_error():
    write("ark:x")
    assert "No space left" in refusal("phonetk", "copy-feats", "ark:x", "ark:/dev/full")


def test_table_commands_load_no_heavy_library(toy, tmp_path):
    imports = shell(
        f"python -X importtime -m phonetk compute-multitaper scp:{toy}/data/test/wav.scp ark:x 2>&1", tmp_path
    )
    assert not {line.split()[-1] for line in imports.splitlines()} & {
        "numba",
        "torch",
        "matplotlib",
        "scipy.signal",
    }
