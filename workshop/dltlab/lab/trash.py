"""The changes that a user made to files in the page, each with what it takes to undo it.

A change has a folder of its own, with its record and the files that it deleted or replaced.
"""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

from msgspec import DecodeError, Meta, Struct

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.engine.home import private_folder
from dltlab.lab.reach import Erasure, Reach
from dltlab.lab.table_copies import asked_for
from dltlab.project.notebooks import SOURCE_SUFFIXES
from dltlab.project.settings_search import Likeness, likeness_of
from dltlab.project.source.folders import DATA_FOLDERS
from dltlab.records import from_json, to_json

MOST_CHANGES, MOST_DAYS, MOST_BYTES = 50, 30, 2**30
_RECORD = "change.json"
_NOT_DATA = (*SOURCE_SUFFIXES, ".md", ".toml", ".yml", ".yaml")

ChangeId = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")]


class FolderMade(Struct, tag=True):
    key: str


class Uploaded(Struct, tag=True):
    key: str
    version: str
    has_replaced: bool


class Renamed(Struct, tag=True):
    key: str
    version: str
    old_key: str


class Deleted(Struct, tag=True):
    key: str


Step = FolderMade | Uploaded | Renamed | Deleted


class Change(Struct):
    id: ChangeId
    # What `source/` stood for, if a step's key begins so.
    workspace: str | None
    time: datetime
    steps: list[Step]
    kept_bytes: int = 0
    has_lost_data: bool = False


class Trash:
    def __init__(self, lab: Lab) -> None:
        self._folder = lab.store / "trash"

    def changes(self) -> list[Change]:
        """The newest first."""
        found = (self.change(record.parent.name) for record in self._folder.glob(f"*/{_RECORD}"))
        return sorted(filter(None, found), key=lambda change: change.time, reverse=True)

    def change(self, change_id: str) -> Change | None:
        with suppress(OSError, DecodeError):
            return from_json((self._folder / change_id / _RECORD).read_bytes(), Change)
        return None

    def kept(self, change: Change, number: int, key: str) -> Path:
        """The place for what the step of this number deletes or replaces."""
        return private_folder(self._folder) / change.id / str(number) / Path(key).name

    def save(self, change: Change) -> None:
        replace_file(private_folder(self._folder) / change.id / _RECORD, to_json(change))

    def forget(self, change_id: str) -> None:
        shutil.rmtree(self._folder / change_id, ignore_errors=True)

    def prune(self) -> None:
        """The last change to keep any file stays, however large that is."""
        oldest, total = datetime.now(UTC) - timedelta(days=MOST_DAYS), 0
        for number, change in enumerate(self.changes()):
            is_too_large = total and change.kept_bytes and total + change.kept_bytes > MOST_BYTES
            if number >= MOST_CHANGES or is_too_large:
                self.forget(change.id)
            else:
                total += change.kept_bytes
        for folder in self._folder.glob("*/"):  # with any whose record a kill left unwritten
            if folder.stat().st_mtime < oldest.timestamp():
                self.forget(folder.name)

    def erase_data(self, erasures: Sequence[Erasure]) -> None:
        """Nothing says which table a file fed, so every data file goes."""
        for folder in self._folder.glob("*/"):
            if (change := self.change(folder.name)) is None:
                for file in filter(_may_be_data, files_in(folder)):
                    file.unlink(missing_ok=True)
            elif any(each.covers(change.time) for each in erasures):
                self._erase_data_of(change)

    def _erase_data_of(self, change: Change) -> None:
        files = [
            (file, _is_in_storage(step.key))
            for number, step in enumerate(change.steps)
            for file in files_in(self.kept(change, number, step.key))
        ]
        data = [file for file, is_in_storage in files if is_in_storage or _may_be_data(file)]
        if data and len(data) == len(files):
            self.forget(change.id)
        elif data:
            change.has_lost_data = True
            change.kept_bytes -= sum(file.lstat().st_size for file in data)
            self.save(change)
            for file in data:
                file.unlink(missing_ok=True)


def files_in(path: Path) -> list[Path]:
    """The file itself, or all below the folder, hidden ones too. No link is followed."""
    if path.is_file():
        return [path]
    return [Path(folder, name) for folder, _, names in os.walk(path) for name in names]


def erase(reach: Reach, erasures: Sequence[Erasure]) -> None:
    """Without the editing lock: a reset holds that while it waits for the erasure's."""
    if wanted := list(asked_for(erasures)):
        Trash(reach.lab).erase_data(wanted)


def _is_in_storage(key: str) -> bool:
    return key.startswith(tuple(f"lab/{folder}/" for folder in DATA_FOLDERS))


def _may_be_data(file: Path) -> bool:
    is_source = file.is_symlink() or file.suffix.lower() in _NOT_DATA
    return not (is_source or likeness_of(file) >= Likeness.STRONG)
