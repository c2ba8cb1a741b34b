"""Writes a hand-in into a folder that a whole class may share."""

from pathlib import Path

from dltlab.atomic import replace_file
from dltlab.classroom.hand_in import MadeHandIn, read_hand_in
from dltlab.classroom.learners import newest_of_each
from dltlab.errors import DltlabError


def write_hand_in(made: MadeHandIn, out: Path) -> Path:
    """Into that file or folder. It replaces nothing but an earlier one of the same learner."""
    file = out / made.file_name if out.is_dir() else out
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        file.touch(exist_ok=False)  # of two who come at the same moment, one gets the name
    except FileExistsError:
        _require_own(file, made)
        replace_file(file, made.contents)
        return file
    try:
        replace_file(file, made.contents)
    except BaseException:
        file.unlink()
        raise
    return file


def _require_own(file: Path, made: MadeHandIn) -> None:
    hint = "Name a new file, or give --out a folder, in which the file is named for you."
    try:
        there = read_hand_in(file)
    except DltlabError as error:
        raise DltlabError("INVALID_FLAGS", f"{file} exists, and is no hand-in.", hint) from error
    if "there" in newest_of_each({"there": there, "ours": made.record}):
        message = f"{file} is the hand-in of another learner, {there.name} ({there.tag})."
        raise DltlabError("INVALID_FLAGS", message, hint)
