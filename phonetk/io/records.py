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
from phonetk.io.format1 import upgraded_record

T = TypeVar("T")

FORMAT_VERSION = 2


class _Envelope(msgspec.Struct):
    format_version: int
    kind: str
    record: msgspec.Raw


def save_record(path: Path, record: object) -> None:
    tensors: dict[str, np.ndarray] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"cannot store a {type(value).__name__}")
        tensors[name := str(len(tensors))] = np.ascontiguousarray(value)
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
            yield envelope, file
    except (SafetensorError, msgspec.DecodeError) as error:
        raise PhonetkError(f"{path}: corrupt, or not a phonetk file ({error})") from None


def record_kind(path: Path) -> str:
    with _opened(path) as (envelope, _):
        return envelope.kind


def load_record(path: Path, kind: type[T]) -> T:
    with _opened(path) as (envelope, file):
        if envelope.kind != kind.__name__:
            raise PhonetkError(f"{path}: holds a {envelope.kind}, not a {kind.__name__}")
        record = bytes(envelope.record)
        if envelope.format_version == 1:
            record = msgspec.json.encode(upgraded_record(envelope.kind, msgspec.json.decode(record)))
        return msgspec.json.decode(record, type=kind, dec_hook=lambda _, name: file.get_tensor(name))
