"""Copies of what the tutor is about to replace. A backup counts once its manifest is written."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from msgspec import DecodeError, Struct

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Catalog
from dltlab.course.progress import LessonProgress
from dltlab.errors import DltlabError
from dltlab.records import from_json, to_json

_MANIFEST = "backup.json"
BACKUPS_KEPT_WHOLE = 10


class Manifest(Struct):
    reason: str
    # Relative to the lab. One that the backup lacks did not exist.
    paths: list[Path]
    tables: list[TableName] = []
    progress: dict[str, LessonProgress] = {}
    current_lesson: str | None = None
    can_be_undone: bool = False
    full_resets: int | None = None


@dataclass(frozen=True)
class Backup:
    folder: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.folder.name

    def save_manifest(self) -> None:
        replace_file(self.folder / _MANIFEST, to_json(self.manifest, indent=2))


class Backups:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._catalog = Catalog(lab)
        self.folder = lab.store / "backups"

    def make(
        self,
        reason: str,
        paths: Iterable[Path],
        tables: Iterable[TableName] = (),
        progress: Mapping[str, LessonProgress] | None = None,
    ) -> Backup:
        number = 1 + max(map(_number, self._folders()), default=0)
        folder = self.folder / f"{number:04d}-{datetime.now():%Y%m%d-%H%M%S}"
        given = dict.fromkeys(inside_lab(self._lab, path) for path in paths)
        outermost = [path for path in given if given.keys().isdisjoint(path.parents)]
        manifest = Manifest(
            reason=reason,
            paths=[path.relative_to(self._lab.root) for path in outermost],
            tables=list(dict.fromkeys(tables)),
            progress=dict(progress or {}),
        )
        for path in [*manifest.paths, *self._table_paths(manifest.tables)]:
            _copy(self._lab.root / path, folder / path)
        backup = Backup(folder, manifest)
        backup.save_manifest()
        self._prune()
        return backup

    def last_undoable(self) -> Backup | None:
        backups = filter(None, map(_read, reversed(self._folders())))
        return next((backup for backup in backups if backup.manifest.can_be_undone), None)

    def restore(self, backup: Backup) -> None:
        """Safe to repeat, should it be interrupted."""
        saved = Catalog(Lab(backup.folder))
        for name in backup.manifest.tables:
            if table := self._catalog.entry(name):
                self._catalog.drop(table)
            if table := saved.entry(name):
                remove(self._catalog.data_folder(table))
                _copy(saved.data_folder(table), self._catalog.data_folder(table))
                self._catalog.put(table)
        for path in backup.manifest.paths:
            remove(inside_lab(self._lab, self._lab.root / path))
            _copy(backup.folder / path, self._lab.root / path)

    def _prune(self) -> None:
        """Older backups lose their tables and logs. Of other files, each version is kept once."""
        seen: set[tuple[Path, bytes]] = set()
        with suppress(DltlabError):  # nothing goes while a manifest is damaged
            undoable = self.last_undoable()
            for folder in self._folders()[:-BACKUPS_KEPT_WHOLE]:
                if undoable is None or folder != undoable.folder:
                    _thin(folder, seen)

    def _folders(self) -> list[Path]:
        numbered = (f for f in self.folder.glob("*-*") if f.name.split("-")[0].isdecimal())
        return sorted(filter(Path.is_dir, numbered), key=_number)

    def _table_paths(self, names: list[TableName]) -> list[Path]:
        return [
            path.relative_to(self._lab.root)
            for table in filter(None, map(self._catalog.entry, names))
            for path in (self._catalog.entry_file(table.name), self._catalog.data_folder(table))
        ]


def _number(folder: Path) -> int:
    return int(folder.name.split("-")[0])


def _read(folder: Path) -> Backup | None:
    file = folder / _MANIFEST
    try:
        return Backup(folder, from_json(file.read_bytes(), Manifest)) if file.exists() else None
    except DecodeError as error:
        hint = "Delete that file. The backup's other files stay, to be copied back by hand."
        raise DltlabError("LAB_DAMAGED", f"{file} is damaged.", hint) from error


def _thin(folder: Path, seen: set[tuple[Path, bytes]]) -> None:
    """`seen` has the files that older backups hold, and gains this one's."""
    if (backup := _read(folder)) and backup.manifest.can_be_undone:
        backup.manifest.can_be_undone = False
        backup.save_manifest()
    remove(Lab(folder).store)
    for log in list(folder.rglob("_delta_log")):
        for rows in list(log.parent.rglob("*.parquet*")):
            remove(rows)
        remove(log)
    for path in sorted(folder.rglob("*"), reverse=True):  # a folder after what it holds
        if path.is_symlink() and ".dltlab" in path.readlink().parts:
            path.unlink()
        elif path.is_dir() and not path.is_symlink():
            with suppress(OSError):
                path.rmdir()
        elif path != folder / _MANIFEST:
            version = path.relative_to(folder), _digest(path)
            if version in seen:
                path.unlink()
            seen.add(version)
    if all(path.name == _MANIFEST for path in folder.iterdir()):
        remove(folder)


def inside_lab(lab: Lab, path: Path) -> Path:
    """The path itself may be a link, which is then replaced and not followed."""
    if not path.parent.resolve().is_relative_to(lab.root):
        raise DltlabError(
            "OUTSIDE_LAB",
            f"{path.parent} leads out of the lab, and the tutor changes nothing outside it.",
            "Replace the link with a folder.",
        )
    return path


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _digest(path: Path) -> bytes:
    if path.is_symlink():
        return hashlib.sha256(os.fsencode(path.readlink())).digest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _copy(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True)
    elif source.is_symlink() or source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)
