"""The changes that a user made to files in the page, each with what it takes to undo it.

A change has a folder of its own, with its record and the files that it deleted or replaced.
"""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec import DecodeError, Meta, Struct

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.catalog.paths import StoragePath
from dltlab.engine.home import private_folder
from dltlab.errors import DltlabError
from dltlab.lab.reach import Erasure, Reach
from dltlab.lab.removals import Cause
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


class FileChange(Struct):
    id: ChangeId
    # What `source/` stood for, if a step's key begins so.
    source_id: str | None
    time: datetime
    steps: list[FolderMade | Uploaded | Renamed | Deleted]
    kept_bytes: int = 0
    has_lost_data: bool = False


class Trash:
    def __init__(self, lab: Lab) -> None:
        self._folder = lab.store / "trash"

    def changes(self) -> list[FileChange]:
        """The newest first."""
        found = (self.change(record.parent.name) for record in self._folder.glob(f"*/{_RECORD}"))
        return sorted(filter(None, found), key=lambda change: change.time, reverse=True)

    def change(self, change_id: str) -> FileChange | None:
        with suppress(OSError, DecodeError):
            return from_json((self._folder / change_id / _RECORD).read_bytes(), FileChange)
        return None

    def kept(self, change: FileChange, number: int, key: str) -> Path:
        """The place for what the step of this number deletes or replaces."""
        return private_folder(self._folder) / change.id / str(number) / Path(key).name

    def save(self, change: FileChange) -> None:
        replace_file(private_folder(self._folder) / change.id / _RECORD, to_json(change))

    def forget(self, change_id: str) -> None:
        shutil.rmtree(self._folder / change_id, ignore_errors=True)

    def prune(self) -> None:
        """The last change to keep any file stays, however large that is."""
        changes, room = self.changes(), MOST_BYTES
        last_to_keep = next((each for each in changes if each.kept_bytes), None)
        for number, change in enumerate(changes):
            fits = change.kept_bytes <= room
            if number >= MOST_CHANGES or not (fits or change is last_to_keep):
                self.forget(change.id)
            elif fits:
                room -= change.kept_bytes
        oldest = datetime.now(UTC) - timedelta(days=MOST_DAYS)
        for folder in self._folder.glob("*/"):  # with any whose record a kill left unwritten
            if folder.stat().st_mtime < oldest.timestamp():
                self.forget(folder.name)

    def erase_data(self, erasure: Erasure, volumes: set[TableName | None]) -> None:
        """`volumes` are those that its table was made from. None stands for any other origin."""
        for folder in self._folder.glob("*/"):
            if (change := self.change(folder.name)) is None:  # a kill left its record unwritten
                for file in filter(_may_be_data, files_in(folder)):
                    if erasure.cause == Cause.VACUUM:
                        file.unlink(missing_ok=True)
            elif erasure.covers(change.time):
                self._erase_data_of(change, partial(_may_have_fed, erasure.cause, volumes))

    def _erase_data_of(self, change: FileChange, is_concerned: Callable[[str], bool]) -> None:
        files = {
            file: step.key
            for number, step in enumerate(change.steps)
            for file in files_in(self.kept(change, number, step.key))
        }
        data = [
            file
            for file, key in files.items()
            if is_concerned(key) and (is_in_storage(key) or _may_be_data(file))
        ]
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
    """Not at an edit, after which the table's own earlier versions still hold the rows.

    It does without the editing lock, which a reset holds while it waits for the erasure's.
    """
    for erasure in erasures:
        if erasure.cause in (Cause.DROP, Cause.VACUUM):
            volumes = set(map(_volume_of, reach.origins(erasure.removal.source)))
            Trash(reach.lab).erase_data(erasure, volumes)


def _may_have_fed(cause: Cause, volumes: set[TableName | None], key: str) -> bool:
    """In doubt, a file goes at a VACUUM, whose purpose is to erase, and stays at a DROP."""
    volume = _volume_of(key.removeprefix("lab")) if key.startswith("lab/") else None
    if volume and volume in volumes:
        return True
    return cause == Cause.VACUUM and (volume is None or None in volumes)


def _volume_of(origin: str) -> TableName | None:
    with suppress(DltlabError):
        return StoragePath.parse(origin).before_glob().volume
    return None


def is_in_storage(key: str) -> bool:
    return key.startswith(tuple(f"lab/{folder}/" for folder in DATA_FOLDERS))


def _may_be_data(file: Path) -> bool:
    is_source = file.is_symlink() or file.suffix.lower() in _NOT_DATA
    return not (is_source or likeness_of(file) >= Likeness.STRONG)
