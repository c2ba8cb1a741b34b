"""Finds the lab's secrets in a file of any size and kind, and hides them in text."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from dltlab.catalog.redaction import Redactor

_PIECE_BYTES = 2**20
_PARQUET_MARK = b"PAR1"


def holds_secret(file: Path, redactor: Redactor) -> bool:
    if not redactor:
        return False
    # Without its zero bytes, a secret in UTF-16 is found too.
    pieces = (piece.replace(b"\0", b"") for piece in chain(_lines(file), _parquet_values(file)))
    return any(_hidden(piece, redactor) != piece for piece in pieces)


def is_text(file: Path) -> bool:
    """Only text is still whole when a part of it is replaced."""
    return not any(b"\0" in piece for piece in _lines(file))


def contents_of(file: Path, redactor: Redactor) -> Iterator[bytes]:
    """Byte for byte, but for the secrets."""
    if redactor:
        yield from (_hidden(piece, redactor) for piece in _lines(file))
        return
    with file.open("rb") as stream:
        while piece := stream.read(_PIECE_BYTES):
            yield piece


def _hidden(piece: bytes, redactor: Redactor) -> bytes:
    return redactor.text(piece.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _lines(file: Path) -> Iterator[bytes]:
    """Many at a time, and whole, since half of a secret would not be recognised."""
    with file.open("rb") as stream:
        while piece := stream.read(_PIECE_BYTES):
            yield piece + stream.readline()


def _parquet_values(file: Path) -> Iterator[bytes]:
    """Parquet compresses them, so the file's own bytes do not show them."""
    with file.open("rb") as stream:
        if stream.read(len(_PARQUET_MARK)) != _PARQUET_MARK:
            return
        import pyarrow.parquet  # slow to load

        with suppress(pyarrow.ArrowException, OSError):  # it is damaged, or only begins so
            for batch in pyarrow.parquet.ParquetFile(stream).iter_batches():
                # Unlike a column's buffers, a stream has the values of its dictionary too.
                plain = pyarrow.BufferOutputStream()
                with pyarrow.ipc.new_stream(plain, batch.schema) as writer:
                    writer.write_batch(batch)
                yield plain.getvalue().to_pybytes()
