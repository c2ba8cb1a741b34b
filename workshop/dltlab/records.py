"""Typed records as JSON, for the lab's files and for messages between processes."""

import os
from pathlib import Path
from typing import Any, TypeVar

import msgspec

Record = TypeVar("Record")


def to_json(record: object, *, indent: int | None = None) -> bytes:
    compact = msgspec.json.encode(record, enc_hook=_as_text)
    return compact if indent is None else msgspec.json.format(compact, indent=indent)


def from_json(data: bytes | str, kind: type[Record]) -> Record:
    """Raises msgspec.DecodeError."""
    return msgspec.json.decode(data, type=kind, dec_hook=lambda _, text: Path(text))


def fields_of(record: msgspec.Struct, *, without: str = "") -> dict[str, Any]:
    return {key: value for key, value in msgspec.structs.asdict(record).items() if key != without}


def _as_text(value: Any) -> str:
    """Paths, and subclasses of str, such as the names that source takes from NumPy."""
    return str.__str__(os.fspath(value))
