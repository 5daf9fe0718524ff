"""One Kaldi matrix or vector on a stream. This is the only module that imports kaldiio.

kaldiio sees an entry only after its header and length are checked: it would unpickle some
entries and read truncated ones short. Its text mode misreads numbers, so that is ours.
"""

import io
import struct
from typing import IO

import numpy as np
from kaldiio.matio import read_matrix_or_vector, write_array

from phonetk.errors import PhonetkError

MAX_MATRIX_BYTES = 2**31
_MAX_TEXT_LINE = 2**26
_AUTOMATIC_COMPRESSION = 1


def read_exactly(stream: IO[bytes], size: int, where: str) -> bytes:
    """So many bytes, or an error that names `where`."""
    data = stream.read(size)
    if len(data) != size:
        raise PhonetkError(f"{where}: truncated: expected {size} more bytes, found {len(data)}")
    return data


def _refuse_optimised_python() -> None:
    if not __debug__:
        raise PhonetkError("kaldiio misreads binary arks under python -O: unset PYTHONOPTIMIZE")


def _read_binary(stream: IO[bytes], where: str) -> np.ndarray:
    _refuse_optimised_python()
    head = read_exactly(stream, 4, where)
    if head in (b"BCM2", b"BCM3"):
        head += read_exactly(stream, 1, where)
    kind = head[1:]
    if head[:1] == b"B" and kind in (b"FM ", b"DM ", b"FV ", b"DV "):
        sizes = read_exactly(stream, 10 if b"M" in kind else 5, where)
        fields = list(struct.iter_unpack("<bi", sizes))
        if any(width != 4 for width, _ in fields):
            raise PhonetkError(f"{where}: corrupt matrix header")
        rows, columns = fields[0][1], fields[1][1] if len(fields) == 2 else 1
        size = rows * columns * (4 if b"F" in kind else 8)
    elif head[:1] == b"B" and kind in (b"CM ", b"CM2 ", b"CM3 "):
        sizes = read_exactly(stream, 16, where)
        rows, columns = struct.unpack("<ii", sizes[8:])
        size = {b"CM ": (rows + 8) * columns, b"CM2 ": 2 * rows * columns, b"CM3 ": rows * columns}[kind]
    else:
        raise PhonetkError(f"{where}: not a Kaldi matrix or vector of floats")
    if rows < 0 or columns < 0 or size > MAX_MATRIX_BYTES:
        raise PhonetkError(f"{where}: a matrix of {rows} x {columns} is corrupt or past the limit of 2 GiB")
    payload = read_exactly(stream, size, where)
    if size == 0:
        return np.zeros((0,) if b"V" in kind else (0, 0), np.float32)
    with np.errstate(all="ignore"):
        matrix = read_matrix_or_vector(io.BytesIO(b"\0" + head + sizes + payload))
        return np.ascontiguousarray(matrix, np.float64 if kind.startswith(b"D") else np.float32)


def _read_text(first: bytes, stream: IO[bytes], where: str) -> np.ndarray:
    line = (first + stream.readline(_MAX_TEXT_LINE)).strip()
    if not line.startswith(b"["):
        raise PhonetkError(f"{where}: not a Kaldi matrix or vector of floats")
    lines = [line[1:]]
    size = 0
    while not lines[-1].rstrip().endswith(b"]"):
        lines.append(stream.readline(_MAX_TEXT_LINE))
        size += len(lines[-1])
        if not lines[-1] or size > MAX_MATRIX_BYTES:
            raise PhonetkError(f"{where}: truncated: a text matrix has no closing ']'")
    lines[-1] = lines[-1].rstrip()[:-1]
    rows = [fields for line in lines if (fields := line.split())]
    try:
        with np.errstate(over="ignore"):
            matrix = np.array(rows, np.float32) if rows else np.zeros((0, 0), np.float32)
    except ValueError:
        raise PhonetkError(f"{where}: a text matrix has rows of unequal length or a non-number") from None
    return matrix[0] if len(lines) == 1 and rows else matrix


def read_matrix(stream: IO[bytes], where: str) -> np.ndarray:
    """The next matrix or vector, binary or text."""
    first = read_exactly(stream, 1, where)
    return _read_binary(stream, where) if first == b"\0" else _read_text(first, stream, where)


def encode_matrix(matrix: np.ndarray, text: bool = False, compress: bool = False) -> bytes:
    """The bytes that follow a key in an ark."""
    if not text:
        buffer = io.BytesIO()
        if matrix.size == 0:
            matrix = matrix.reshape((0,) * matrix.ndim)  # Kaldi refuses 0 x n
        compressible = compress and matrix.ndim == 2 and matrix.size
        write_array(buffer, matrix, compression_method=_AUTOMATIC_COMPRESSION if compressible else None)
        return buffer.getvalue()
    row_format = " ".join(["%.9g" if matrix.dtype == np.float32 else "%.17g"] * matrix.shape[-1])
    if matrix.ndim == 1 or matrix.size == 0:
        return f" [ {row_format % tuple(matrix.tolist()) if matrix.size else ''} ]\n".encode()
    return (" [\n  " + " \n  ".join(row_format % tuple(row) for row in matrix.tolist()) + " ]\n").encode()
