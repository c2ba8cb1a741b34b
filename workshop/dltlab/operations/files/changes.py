"""Upload, new folder, rename and delete. Each is done whole or not at all, and can be undone."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from dltlab.atomic import replacing
from dltlab.catalog.lab import MARKER
from dltlab.course.backups import remove
from dltlab.errors import DltlabError
from dltlab.lab.trash import Change, Deleted, FolderMade, Renamed, Trash, Uploaded, files_in
from dltlab.operations.files.listing import status_version, version_at
from dltlab.operations.files.moving import keep_copy, move
from dltlab.operations.files.renames import Renames
from dltlab.operations.files.undoing import is_same_file, take_back
from dltlab.operations.files.workspace import Workspace

# Also the most that a hosted seat's proxy takes in one request.
LARGEST_UPLOAD_BYTES = 100 * 2**20


def require_uploadable(size: int) -> None:
    if size > LARGEST_UPLOAD_BYTES:
        message = f"A file to upload can have at most {LARGEST_UPLOAD_BYTES // 2**20} MB."
        raise DltlabError("FILE_TOO_LARGE", message, "Split it, or compress it.")


def replaced_by_upload(workspace: Workspace, key: str) -> str | None:
    """The version of the file that has this name now, if one has."""
    path = _new_place(workspace, key)
    if os.path.lexists(path) and not path.is_file():
        raise _taken(path)
    return version_at(path)


def upload(
    workspace: Workspace, key: str, contents: BinaryIO, replaces: str | None, change_id: str
) -> Change:
    """`replaces` is the version that the user agreed to replace. Uploads can share a change."""
    with _recording(workspace, change_id) as change:
        path, found = workspace.changeable(key), replaced_by_upload(workspace, key)
        if found not in (None, replaces):
            raise _changed(path) if replaces else _taken(path)
        _make_folders(workspace, change, path.parent)
        kept = Trash(workspace.lab).kept(change, len(change.steps), key)
        with replacing(path) as stream:
            shutil.copyfileobj(contents, stream)
            if found:
                os.fchmod(stream.fileno(), path.stat().st_mode)
                keep_copy(path, kept)
                change.kept_bytes += kept.stat().st_size
        change.steps.append(Uploaded(key, status_version(path.stat()), has_replaced=bool(found)))
    return change


def make_folder(workspace: Workspace, key: str) -> Change:
    with _recording(workspace) as change:
        if os.path.lexists(path := _new_place(workspace, key)):
            raise _taken(path)
        _make_folders(workspace, change, path)
    return change


def rename(workspace: Workspace, key: str, version: str, new_key: str) -> Change:
    """`version` is the one that the user saw. The new key may be in another folder."""
    with _recording(workspace) as change:
        path, target = _as_seen(workspace, key, version), _new_place(workspace, new_key)
        if os.path.lexists(target) and not is_same_file(path, target):
            raise _taken(target)
        if path in target.parents:
            message = f"`{path.name}` cannot be moved into itself."
            raise DltlabError("INVALID_FILE_NAME", message, "Choose another folder.")
        _require_none_inside(path, MARKER)
        _make_folders(workspace, change, target.parent)
        move(path, target)
        change.steps.append(Renamed(new_key, version_at(target) or version, key))
        Renames(workspace).add(key, new_key)
    return change


def delete(workspace: Workspace, key: str, version: str) -> Change:
    with _recording(workspace) as change:
        path = _deletable(workspace, key, version)
        change.kept_bytes = sum(file.lstat().st_size for file in files_in(path))
        move(path, Trash(workspace.lab).kept(change, 0, key))
        change.steps.append(Deleted(key))
    return change


def delete_for_good(workspace: Workspace, key: str, version: str) -> None:
    """For a disk too full to record the change."""
    with workspace.lab.editing_lock():
        remove(_deletable(workspace, key, version))


@contextmanager
def _recording(workspace: Workspace, change_id: str | None = None) -> Iterator[Change]:
    """If anything fails, the steps that the block added are taken back."""
    trash, change_id = Trash(workspace.lab), change_id or secrets.token_hex(8)
    with workspace.lab.editing_lock():
        change = trash.change(change_id) or Change(change_id, None, datetime.now(UTC), [])
        earlier = len(change.steps)
        try:
            yield change
            keys = [step.key for step in change.steps]
            keys += [step.old_key for step in change.steps if isinstance(step, Renamed)]
            if any(key.startswith("source/") for key in keys):
                change.workspace = workspace.id
            trash.save(change)
        except BaseException:
            take_back(workspace, change, down_to=earlier)
            if not earlier:
                trash.forget(change_id)
            raise
        if not earlier:
            with suppress(OSError):  # the change is made, and the next one prunes again
                trash.prune()


def _new_place(workspace: Workspace, key: str) -> Path:
    path = workspace.changeable(key)
    if file := next((each for each in path.parents if each.is_file()), None):
        message = f"`{file.name}` is a file, and not a folder."
        raise DltlabError("INVALID_FILE_NAME", message, "Choose another folder.")
    return path


def _make_folders(workspace: Workspace, change: Change, folder: Path) -> None:
    for each in (*reversed(folder.parents), folder):
        if not each.exists():
            each.mkdir()
            change.steps.append(FolderMade(workspace.key_of(each)))


def _as_seen(workspace: Workspace, key: str, version: str) -> Path:
    path = workspace.changeable(key)
    if version_at(workspace.existing(key)) != version:
        raise _changed(path)
    return path


def _deletable(workspace: Workspace, key: str, version: str) -> Path:
    path = _as_seen(workspace, key, version)
    _require_none_inside(path, MARKER, ".git")
    return path


def _require_none_inside(path: Path, *names: str) -> None:
    """The page does not show these, so its user cannot have meant them."""
    for folder, folders, files in os.walk(path):
        if found := {*names} & {*folders, *files}:
            what = "a lab" if MARKER in found else "a Git repository"
            message = f"`{Path(folder).relative_to(path.parent)}` is {what}, so nothing was done."
            raise DltlabError("FOLDER_PROTECTED", message, "Choose the files in it one by one.")


def _taken(path: Path) -> DltlabError:
    return DltlabError("FILE_EXISTS", f"There is a `{path.name}` already.", "Choose another name.")


def _changed(path: Path) -> DltlabError:
    message = f"`{path.name}` has changed since you saw it, so nothing was done."
    return DltlabError("FILE_CHANGED", message, "Look at it, and try again.")
