"""Walks a folder, past what nobody wrote for it."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from dltlab.catalog.lab import MARKER

DATA_FOLDERS = ("Volumes", "dbfs", "cloud")
# In a lab's own folder.
_FOR_EDITORS = (".typings", "__builtins__.pyi", "pyrightconfig.json", ".vscode", ".ruff.toml")
LAB_OWN_NAMES = (MARKER, ".dltlab", "export", "report.html", *DATA_FOLDERS, *_FOR_EDITORS)
CACHES = ("__pycache__", ".mypy_cache", ".ruff_cache", ".pytest_cache", ".DS_Store")
_PACKAGE_FOLDERS = ("node_modules", "site-packages")
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
# Each makes a folder count as one of installed packages.
PACKAGE_NAMES = (*_PACKAGE_FOLDERS, *_ENVIRONMENT_MARKERS)


def files_under(
    folder: Path, on_skipped: Callable[[Path, str | None], None] = lambda path, reason: None
) -> Iterator[Path]:
    """At any depth, without hidden files.

    `on_skipped` is given each folder that is not entered, with the reason, and each entry that is
    neither file nor folder, with None.
    """
    for entry in _entries(folder):
        if entry.name.startswith("."):
            continue
        if entry.is_file():
            yield entry
        elif not entry.is_dir():
            on_skipped(entry, None)
        elif reason := why_not_entered(entry):
            on_skipped(entry, reason)
        else:
            yield from files_under(entry, on_skipped)


def left_out(folder: Path, taken: Collection[Path]) -> Iterator[Path]:
    """A folder from which nothing was taken stands for all that it holds."""
    opened = {parent for file in taken for parent in file.parents}
    for entry in _entries(folder):
        if entry in opened:
            yield from left_out(entry, taken)
        elif entry not in taken and (not entry.is_dir() or _entries(entry)):
            yield entry


def _entries(folder: Path) -> list[Path]:
    """Without caches, and what dltlab itself keeps in a lab."""
    ours = LAB_OWN_NAMES if (folder / MARKER).exists() else ()
    return sorted(entry for entry in folder.glob("*") if entry.name not in (*CACHES, *ours))


def why_not_entered(folder: Path | os.DirEntry[str]) -> str | None:
    def holds(name: str) -> bool:
        # The page asks this of each folder five times a second, and pathlib is slow.
        return os.access(f"{os.fspath(folder)}/{name}", os.F_OK)

    if folder.is_symlink():
        return "a link to a folder"
    if not os.access(folder, os.R_OK | os.X_OK):
        return "a folder that you may not read"
    if holds(MARKER):
        return "a lab"
    is_installed = folder.name in _PACKAGE_FOLDERS or any(map(holds, _ENVIRONMENT_MARKERS))
    return "a folder of installed packages" if is_installed else None
