"""Undoing one change to files, which is refused if its place has changed since."""

import os
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

from dltlab.errors import DltlabError
from dltlab.lab.trash import Deleted, FileChange, FolderMade, Renamed, Trash, Uploaded
from dltlab.operations.files.access import FileAccess
from dltlab.operations.files.listing import version_at
from dltlab.operations.files.moving import move
from dltlab.operations.files.renames import Renames

_LATER_FIRST = "If a later change took it away, undo that first."


def undoable_changes(access: FileAccess) -> list[FileChange]:
    """The newest first. Another workbench on this lab has its own `source/`."""
    with access.lab.editing_lock():
        trash = Trash(access.lab)
        trash.prune()
        return [each for each in trash.changes() if each.source_id in (None, access.source_id)]


def undo(access: FileAccess, change_id: str) -> FileChange:
    with access.lab.editing_lock():
        trash = Trash(access.lab)
        whole = _change(access, change_id)
        change = deepcopy(whole)
        _require_unchanged(access, change)
        try:
            take_back(access, change)
        finally:
            if change.steps:
                trash.save(change)
            else:
                trash.forget(change_id)
        return whole


def forget(access: FileAccess, change_id: str) -> None:
    """Deletes for good what the change kept."""
    with access.lab.editing_lock():
        Trash(access.lab).forget(_change(access, change_id).id)


def take_back(access: FileAccess, change: FileChange, down_to: int = 0) -> None:
    """Each step leaves the change once it is taken back, the last first."""
    while len(change.steps) > down_to:
        step = change.steps[-1]
        path = access.path_of(step.key)
        kept = Trash(access.lab).kept(change, len(change.steps) - 1, step.key)
        match step:
            case FolderMade():
                with suppress(OSError):  # it stays for what else was put in it
                    path.rmdir()
            case Uploaded(has_replaced=False):
                path.unlink()
            case Renamed():
                move(path, access.path_of(step.old_key))
                with suppress(OSError):  # on a full disk, typing then stays under the other name
                    Renames(access).add(step.key, step.old_key)
            case _ if kept.exists():  # unless it was erased
                move(kept, path)
        change.steps.pop()


def is_same_file(path: Path, other: Path) -> bool:
    """Under another spelling, on a disk that ignores case."""
    is_alike = path != other and str(path).casefold() == str(other).casefold()
    return is_alike and other not in other.parent.iterdir() and path.samefile(other)


def _change(access: FileAccess, change_id: str) -> FileChange:
    if change := next((each for each in undoable_changes(access) if each.id == change_id), None):
        return change
    message = "That change was undone already, or is no longer kept."
    raise DltlabError("NOTHING_TO_UNDO", message, "Recent changes, under Files, lists the others.")


def _require_unchanged(access: FileAccess, change: FileChange) -> None:
    for step in change.steps:
        if isinstance(step, Deleted):
            _require_free(access, step.key)
        elif isinstance(step, Uploaded | Renamed):
            path = access.changeable(step.key)
            if (version := version_at(path)) is None:
                raise _refusal(f"`{step.key}` has gone since", _LATER_FIRST)
            if version != step.version:
                hint = "Rename it or delete it from its menu instead."
                raise _refusal(f"`{step.key}` has changed since", hint)
            if isinstance(step, Renamed):
                _require_free(access, step.old_key, path)
    if isinstance(last := change.steps[-1], FolderMade):
        if not (folder := access.path_of(last.key)).is_dir():
            raise _refusal(f"`{last.key}` has gone since", _LATER_FIRST)
        if any(folder.iterdir()):
            raise _refusal(f"`{last.key}` is no longer empty", "Delete it from its menu instead.")


def _require_free(access: FileAccess, key: str, coming: Path | None = None) -> None:
    path = access.changeable(key)
    if os.path.lexists(path) and not (coming and is_same_file(coming, path)):
        raise _refusal(f"There is another `{key}` now", "Rename or delete that, and undo again.")
    if not path.parent.is_dir():
        raise _refusal(f"The folder of `{key}` has gone since", "Bring it back, or make it anew.")


def _refusal(cause: str, hint: str) -> DltlabError:
    return DltlabError("FILE_CHANGED", f"{cause}, so nothing was undone.", hint)
