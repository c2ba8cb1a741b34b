"""A file, or a folder with all that it holds, and the version by which a request names it."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from dltlab.operations.files.access import entries_of
from dltlab.text import version_of


class Listed(Struct, frozen=True):
    key: str
    path: str
    # Changes with a file's size or time, and with anything in a folder. A rename keeps it.
    version: str
    size: int = 0
    modified: float = 0
    # None for a file.
    children: "tuple[Listed, ...] | None" = None

    def files(self) -> Iterator["Listed"]:
        if self.children is None:
            yield self
        for child in self.children or ():
            yield from child.files()

    def holds(self, key: str) -> bool:
        inside = self.children if key.startswith(self.key) else None
        return key == self.key or any(child.holds(key) for child in inside or ())


def listing(key: str, path: Path | os.DirEntry[str]) -> Listed:
    if not path.is_dir():
        status = path.stat()
        return Listed(key, os.fspath(path), status_version(status), status.st_size, status.st_mtime)
    children = {}
    for entry in entries_of(path):
        try:
            children[entry.name] = listing(f"{key}/{entry.name}", entry)
        except OSError:  # an editor saves by removing and renaming
            continue
    versions = [(name, child.version) for name, child in children.items()]
    version = version_of(repr(versions).encode())
    return Listed(key, os.fspath(path), version, children=tuple(children.values()))


def status_version(status: os.stat_result) -> str:
    return f"{status.st_size:x}-{status.st_mtime_ns:x}"


def version_at(path: Path) -> str | None:
    """None if nothing is there."""
    return listing("", path).version if os.path.lexists(path) else None
