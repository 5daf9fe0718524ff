"""Stored models and checkpoints: a dataclass as JSON, with its arrays beside it in one safetensors file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from phonetk.errors import PhonetkError
from phonetk.io.files import atomic
from phonetk.io.format1 import RENAMED_KINDS, upgraded_record

T = TypeVar("T")

FORMAT_VERSION = 2
_HALVED = "h"  # ends the name of an array that is stored at half its precision
_SMALL_ARRAY = 1024


class _Envelope(msgspec.Struct):
    format_version: int
    kind: str
    record: msgspec.Raw


def save_record(path: Path, record: object, half_precision: bool = False) -> None:
    """A dataclass of arrays, plain values and other such dataclasses.

    With `half_precision`, large float32 arrays are stored as float16, and come back as float32.
    """
    tensors: dict[str, np.ndarray] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"cannot store a {type(value).__name__}")
        halved = half_precision and value.dtype == np.float32 and value.size > _SMALL_ARRAY
        name = str(len(tensors)) + _HALVED * halved
        tensors[name] = np.ascontiguousarray(value, np.float16 if halved else None)
        return name

    body = msgspec.Raw(msgspec.json.encode(record, enc_hook=set_aside))
    header = msgspec.json.encode(_Envelope(FORMAT_VERSION, type(record).__name__, body)).decode()
    with atomic(path) as temporary:
        temporary.write_bytes(save(tensors, {"phonetk": header}))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[_Envelope, Any]]:
    if not path.is_file():
        raise PhonetkError(f"{path}: no such file")
    try:
        with safe_open(path, "numpy") as file:
            envelope = msgspec.json.decode((file.metadata() or {}).get("phonetk", ""), type=_Envelope)
            if envelope.format_version > FORMAT_VERSION:
                raise PhonetkError(f"{path}: format {envelope.format_version} needs a newer phonetk")
            if envelope.format_version == 1:
                record = msgspec.json.encode(upgraded_record(envelope.kind, msgspec.json.decode(envelope.record)))
                envelope = _Envelope(
                    FORMAT_VERSION, RENAMED_KINDS.get(envelope.kind, envelope.kind), msgspec.Raw(record)
                )
            yield envelope, file
    except (SafetensorError, msgspec.DecodeError) as error:
        raise PhonetkError(f"{path}: corrupt, or not a phonetk file ({error})") from None


def record_kind(path: Path) -> str:
    """The name of the class that a file holds."""
    with _opened(path) as (envelope, _):
        return envelope.kind


def _require_kind(envelope: _Envelope, kind: type, path: Path) -> None:
    if envelope.kind != kind.__name__:
        raise PhonetkError(f"{path}: holds a {envelope.kind}, not a {kind.__name__}")


def record_field(path: Path, kind: type, name: str) -> Any:
    """One plain field of a record, without reading its arrays."""
    with _opened(path) as (envelope, _):
        _require_kind(envelope, kind, path)
        return msgspec.json.decode(envelope.record, type=dict).get(name)


def load_record(path: Path, kind: type[T]) -> T:
    """What save_record stored, by this version or any earlier one."""
    with _opened(path) as (envelope, file):
        _require_kind(envelope, kind, path)

        def array(_: type, name: str) -> np.ndarray:
            return file.get_tensor(name).astype(np.float32) if name.endswith(_HALVED) else file.get_tensor(name)

        return msgspec.json.decode(envelope.record, type=kind, dec_hook=array)
