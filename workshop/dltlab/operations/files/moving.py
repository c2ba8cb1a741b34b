"""Moves a file or folder so that it appears whole, and is never in neither place."""

import errno
import shutil
from pathlib import Path
from uuid import uuid4

from dltlab.course.backups import remove


def move(source: Path, target: Path) -> None:
    """Links inside a folder stay links."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.replace(target)
        return
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    # To another disk. Spark skips names that begin with a dot.
    arriving, leaving = (path.with_name(f".{uuid4().hex}.part") for path in (target, source))
    try:
        if source.is_dir():
            shutil.copytree(source, arriving, symlinks=True)
        else:
            shutil.copy2(source, arriving)
        source.rename(leaving)
        try:
            arriving.replace(target)
        except OSError:
            leaving.rename(source)
            raise
    finally:
        remove(arriving)
    remove(leaving)


def keep_copy(file: Path, copy: Path) -> None:
    """Of a file that is about to be replaced, and so never changes again."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.unlink(missing_ok=True)  # left by an upload that failed, and linked to another file
    try:
        copy.hardlink_to(file)
    except OSError:  # on another disk, or on one that has no hard links
        shutil.copy2(file, copy)
