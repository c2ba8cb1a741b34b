"""Clears a folder of labs for the next class, into one archive for the instructor."""

import os
import pwd
import tarfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from dltlab.atomic import replacing
from dltlab.catalog.lab import MARKER, Lab
from dltlab.classroom.live.client import leave
from dltlab.course.backups import remove
from dltlab.course.course import COURSE_RECORD, course_folder
from dltlab.errors import DltlabError
from dltlab.hub.client import Hub

_KEPT_IN_STORE = ("download", COURSE_RECORD, ".gitignore", "busy.lock", "busy.txt")


def labs_under(folder: Path) -> tuple[list[Lab], dict[Path, str]]:
    """Also what a clearing leaves, with why. Follows no link, and stops once it is in a lab."""
    labs: list[Lab] = []
    staying: dict[Path, str] = {}
    for parent, folders, files in os.walk(folder.resolve()):
        here = Lab(Path(parent))
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if MARKER in files and here.store.is_dir() and not here.store.is_symlink():
            labs.append(Lab.locate(here.root))
            staying |= _kept_in(here)
            folders.clear()
        elif MARKER in files:
            staying[here.root] = "a lab whose .dltlab folder is missing, or is a link"
    for lab in labs:
        around = [p / ".git" for p in lab.root.parents if (p / ".git").exists()][:1]
        staying |= dict.fromkeys(around, "a repository around the labs, which may hold their work")
        if (lab.root / ".git").is_file():
            staying[lab.root] = "its Git history, which is kept in a repository elsewhere"
    return labs, staying


def clear_labs(labs: list[Lab], top: Path, archive: Path, on_wait: Callable[[str], None]) -> None:
    """Nothing is removed until the archive is whole on the disk."""
    if os.path.lexists(archive) or any(archive.resolve().is_relative_to(lab.root) for lab in labs):
        message = f"The archive cannot be {archive}, which exists already or lies in a lab."
        raise DltlabError("INVALID_FLAGS", message, "Name another with --archive.")
    with ExitStack() as stack:
        for lab in labs:
            stack.enter_context(lab.exclusive("a reset for the next class", on_wait))
            if (hub := Hub(lab)).is_used:
                hub.broker.stop()
        # First, or a lab that is unpacked from the archive would hand in as its learner.
        with ThreadPoolExecutor(len(labs) or 1) as pool:  # each may wait seconds for no answer
            list(pool.map(leave, labs))
        with replacing(archive) as stream:
            os.fchmod(stream.fileno(), 0o600)  # it holds the secrets
            with tarfile.open(fileobj=stream, mode="w:gz", compresslevel=3) as tar:
                for lab in labs:
                    for path in [lab.root / MARKER, *_work_in(lab)]:
                        tar.add(path, path.relative_to(top.resolve().parent))
        for lab in labs:
            for path in _work_in(lab):
                remove(path)


def _work_in(lab: Lab) -> list[Path]:
    """Hidden files too: `.git` and an editor's history hold answers."""
    kept = {lab.root / MARKER, lab.store, *_kept_in(lab)}
    work = [path for path in lab.root.iterdir() if path not in kept]
    return sorted(work + [p for p in lab.store.iterdir() if p.name not in _KEPT_IN_STORE])


def _kept_in(lab: Lab) -> dict[Path, str]:
    """What the next class needs."""
    homes = {Path.home(), *(Path(account.pw_dir) for account in pwd.getpwall())}
    is_home = any(os.path.realpath(home) == str(lab.root) for home in homes)
    course, kept = course_folder(lab), {}
    for path in sorted(lab.root.iterdir()):
        if course and course.is_relative_to(path):
            kept[path] = "it holds the course"
        elif not path.is_symlink() and (path / "pyvenv.cfg").exists():
            kept[path] = "a Python environment"
        elif is_home and path.name.startswith(".") and path.name not in (".git", lab.store.name):
            kept[path] = "a hidden file of an account, whose home this lab is"
    return kept
