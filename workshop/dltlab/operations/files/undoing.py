"""Undoing one change to files, which is refused if its place has changed since."""

import os
from contextlib import suppress
from pathlib import Path

from dltlab.errors import DltlabError
from dltlab.lab.trash import Change, Deleted, FolderMade, Renamed, Trash, Uploaded
from dltlab.operations.files.listing import version_at
from dltlab.operations.files.moving import move
from dltlab.operations.files.renames import Renames
from dltlab.operations.files.workspace import Workspace


def undoable_changes(workspace: Workspace) -> list[Change]:
    """The newest first. Another workbench on this lab has its own `source/`."""
    with workspace.lab.editing_lock():
        trash = Trash(workspace.lab)
        trash.prune()
        return [each for each in trash.changes() if each.workspace in (None, workspace.id)]


def undo(workspace: Workspace, change_id: str) -> Change:
    with workspace.lab.editing_lock():
        trash = Trash(workspace.lab)
        change, whole = _change(workspace, change_id), _change(workspace, change_id)
        if obstacle := _obstacle(workspace, change):
            message = f"{obstacle}, so nothing was undone."
            hint = "Undo the later change first, or move that file out of the way."
            raise DltlabError("FILE_CHANGED", message, hint)
        try:
            take_back(workspace, change)
        finally:
            if change.steps:
                trash.save(change)
            else:
                trash.forget(change_id)
        return whole


def forget(workspace: Workspace, change_id: str) -> None:
    """Deletes for good what the change kept."""
    with workspace.lab.editing_lock():
        Trash(workspace.lab).forget(_change(workspace, change_id).id)


def take_back(workspace: Workspace, change: Change, down_to: int = 0) -> None:
    """Each step leaves the change once it is taken back, the last first."""
    while len(change.steps) > down_to:
        step = change.steps[-1]
        path = workspace.path_of(step.key)
        kept = Trash(workspace.lab).kept(change, len(change.steps) - 1, step.key)
        match step:
            case FolderMade():
                with suppress(OSError):  # it stays for what else was put in it
                    path.rmdir()
            case Uploaded(has_replaced=False):
                path.unlink()
            case Renamed():
                move(path, workspace.path_of(step.old_key))
                with suppress(OSError):  # on a full disk, typing then stays under the other name
                    Renames(workspace).add(step.key, step.old_key)
            case _ if kept.exists():  # unless it was erased
                move(kept, path)
        change.steps.pop()


def is_same_file(path: Path, other: Path) -> bool:
    """Under another spelling, on a disk that ignores case."""
    is_alike = path != other and str(path).casefold() == str(other).casefold()
    return is_alike and other not in other.parent.iterdir() and path.samefile(other)


def _change(workspace: Workspace, change_id: str) -> Change:
    if change := next((each for each in undoable_changes(workspace) if each.id == change_id), None):
        return change
    message = "That change was undone already, or is no longer kept."
    raise DltlabError("NOTHING_TO_UNDO", message, "Recent changes, under Files, lists the others.")


def _obstacle(workspace: Workspace, change: Change) -> str | None:
    last = change.steps[-1]
    for step in change.steps:
        path = workspace.changeable(step.key) if not isinstance(step, FolderMade) else None
        match step:
            case Uploaded() | Renamed() if path and version_at(path) != step.version:
                return f"`{step.key}` {'has changed' if path.exists() else 'has gone'} since"
            case Deleted():
                return _why_not_free(workspace, step.key)
            case Renamed():
                return _why_not_free(workspace, step.old_key, path)
    if isinstance(last, FolderMade):
        if not (folder := workspace.path_of(last.key)).is_dir():
            return f"`{last.key}` has gone since"
        if any(folder.iterdir()):
            return f"`{last.key}` is no longer empty"
    return None


def _why_not_free(workspace: Workspace, key: str, coming: Path | None = None) -> str | None:
    path = workspace.changeable(key)
    if os.path.lexists(path) and not (coming and is_same_file(coming, path)):
        return f"There is another `{key}` now"
    return None if path.parent.is_dir() else f"The folder of `{key}` has gone since"
