"""Replacing a file so that a crash leaves the old contents or the new, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Spark skips names that begin with a dot, so no pipeline reads a half-written file.
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_file(path: Path, contents: bytes | str) -> None:
    with replacing(path) as stream:
        stream.write(contents.encode() if isinstance(contents, str) else contents)


def replace_private_file(path: Path, contents: bytes) -> None:
    """Only its owner can read it, from the first byte on."""
    with replacing(path) as stream:
        os.fchmod(stream.fileno(), 0o600)
        stream.write(contents)
