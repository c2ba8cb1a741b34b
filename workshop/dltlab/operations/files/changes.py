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
from dltlab.lab.trash import Deleted, FileChange, FolderMade, Renamed, Trash, Uploaded, files_in
from dltlab.operations.files.access import FileAccess
from dltlab.operations.files.listing import status_version, version_at
from dltlab.operations.files.moving import keep_copy, move
from dltlab.operations.files.renames import Renames
from dltlab.operations.files.undoing import is_same_file, take_back

# Also the most that a hosted seat's proxy takes in one request.
LARGEST_UPLOAD_BYTES = 100 * 2**20


def require_uploadable(size: int) -> None:
    if size > LARGEST_UPLOAD_BYTES:
        message = f"A file to upload can have at most {LARGEST_UPLOAD_BYTES // 2**20} MB."
        raise DltlabError("FILE_TOO_LARGE", message, "Split it, or compress it.")


def replaced_by_upload(access: FileAccess, key: str) -> str | None:
    """The version of the file that has this name now, if one has."""
    path = _new_place(access, key)
    if os.path.lexists(path) and not path.is_file():
        raise _taken(path)
    return version_at(path)


def upload(
    access: FileAccess, key: str, contents: BinaryIO, replaces: str | None, change_id: str
) -> FileChange:
    """`replaces` is the version that the user agreed to replace. Uploads can share a change."""
    with _recording(access, change_id) as change:
        path, found = access.changeable(key), replaced_by_upload(access, key)
        if found not in (None, replaces):
            raise _changed(path) if replaces else _taken(path)
        _make_folders(access, change, path.parent)
        kept = Trash(access.lab).kept(change, len(change.steps), key)
        with replacing(path) as stream:
            shutil.copyfileobj(contents, stream)
            if found:
                os.fchmod(stream.fileno(), path.stat().st_mode)
                keep_copy(path, kept)
                change.kept_bytes += kept.stat().st_size
        change.steps.append(Uploaded(key, status_version(path.stat()), has_replaced=bool(found)))
    return change


def make_folder(access: FileAccess, key: str) -> FileChange:
    with _recording(access) as change:
        if os.path.lexists(path := _new_place(access, key)):
            raise _taken(path)
        _make_folders(access, change, path)
    return change


def rename(access: FileAccess, key: str, version: str, new_key: str) -> FileChange:
    """`version` is the one that the user saw. The new key may be in another folder."""
    with _recording(access) as change:
        path, target = _as_seen(access, key, version), _new_place(access, new_key)
        if os.path.lexists(target) and not is_same_file(path, target):
            raise _taken(target)
        if path in target.parents:
            message = f"`{path.name}` cannot be moved into itself."
            raise DltlabError("INVALID_FILE_NAME", message, "Choose another folder.")
        _require_none_inside(path, MARKER)
        _make_folders(access, change, target.parent)
        move(path, target)
        change.steps.append(Renamed(new_key, version_at(target) or version, key))
        Renames(access).add(key, new_key)
    return change


def delete(access: FileAccess, key: str, version: str) -> FileChange:
    with _recording(access) as change:
        path = _deletable(access, key, version)
        change.kept_bytes = sum(file.lstat().st_size for file in files_in(path))
        move(path, Trash(access.lab).kept(change, 0, key))
        change.steps.append(Deleted(key))
    return change


def delete_for_good(access: FileAccess, key: str, version: str) -> None:
    """For a disk too full to record the change."""
    with access.lab.editing_lock():
        remove(_deletable(access, key, version))


@contextmanager
def _recording(access: FileAccess, change_id: str | None = None) -> Iterator[FileChange]:
    """If anything fails, the steps that the block added are taken back."""
    trash, change_id = Trash(access.lab), change_id or secrets.token_hex(8)
    with access.lab.editing_lock():
        change = trash.change(change_id) or FileChange(change_id, None, datetime.now(UTC), [])
        earlier = len(change.steps)
        try:
            yield change
            keys = [step.key for step in change.steps]
            keys += [step.old_key for step in change.steps if isinstance(step, Renamed)]
            if any(key.startswith("source/") for key in keys):
                change.source_id = access.source_id
            trash.save(change)
        except BaseException:
            take_back(access, change, down_to=earlier)
            if not earlier:
                trash.forget(change_id)
            raise
        if not earlier:
            with suppress(OSError):  # the change is made, and the next one prunes again
                trash.prune()


def _new_place(access: FileAccess, key: str) -> Path:
    path = access.changeable(key)
    if file := next((each for each in path.parents if each.is_file()), None):
        message = f"`{file.name}` is a file, and not a folder."
        raise DltlabError("INVALID_FILE_NAME", message, "Choose another folder.")
    return path


def _make_folders(access: FileAccess, change: FileChange, folder: Path) -> None:
    for each in (*reversed(folder.parents), folder):
        if not each.exists():
            each.mkdir()
            change.steps.append(FolderMade(access.key_of(each)))


def _as_seen(access: FileAccess, key: str, version: str) -> Path:
    path = access.changeable(key)
    if version_at(access.existing(key)) != version:
        raise _changed(path)
    return path


def _deletable(access: FileAccess, key: str, version: str) -> Path:
    path = _as_seen(access, key, version)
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
