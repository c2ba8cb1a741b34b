"""Copies of what the tutor is about to replace. A backup counts once its manifest is written."""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Catalog
from dltlab.course.progress import LessonProgress
from dltlab.errors import DltlabError
from dltlab.records import from_json, to_json

_MANIFEST = "backup.json"


class Manifest(Struct):
    reason: str
    # Relative to the lab. One that the backup lacks did not exist.
    paths: list[Path]
    tables: list[TableName] = []
    progress: dict[str, LessonProgress] = {}
    current_lesson: str | None = None
    can_be_undone: bool = False


@dataclass(frozen=True)
class Backup:
    folder: Path
    manifest: Manifest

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
        number = 1 + max((int(f.name.split("-")[0]) for f in self._folders()), default=0)
        folder = self.folder / f"{number:04d}-{datetime.now():%Y%m%d-%H%M%S}"
        manifest = Manifest(
            reason=reason,
            paths=[inside_lab(self._lab, path).relative_to(self._lab.root) for path in paths],
            tables=list(tables),
            progress=dict(progress or {}),
        )
        for path in [*manifest.paths, *self._table_paths(manifest.tables)]:
            _copy(self._lab.root / path, folder / path)
        backup = Backup(folder, manifest)
        backup.save_manifest()
        return backup

    def last_undoable(self) -> Backup | None:
        for folder in reversed(self._folders()):
            if (folder / _MANIFEST).exists():
                manifest = from_json((folder / _MANIFEST).read_bytes(), Manifest)
                if manifest.can_be_undone:
                    return Backup(folder, manifest)
        return None

    def restore(self, backup: Backup) -> None:
        """Safe to repeat, should it be interrupted."""
        saved = Catalog(Lab(backup.folder))
        for name in backup.manifest.tables:
            if table := self._catalog.get(name):
                self._catalog.drop(table)
            if table := saved.get(name):
                remove(self._catalog.data_folder(table))
                _copy(saved.data_folder(table), self._catalog.data_folder(table))
                self._catalog.put(table)
        for path in backup.manifest.paths:
            remove(inside_lab(self._lab, self._lab.root / path))
            _copy(backup.folder / path, self._lab.root / path)

    def _folders(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*-*"))

    def _table_paths(self, names: list[TableName]) -> list[Path]:
        return [
            path.relative_to(self._lab.root)
            for table in filter(None, map(self._catalog.get, names))
            for path in (self._catalog.entry_file(table.name), self._catalog.data_folder(table))
        ]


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


def _copy(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True)
    elif source.is_symlink() or source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)
