"""Clears a folder of labs for the next class, into one archive for the instructor."""

import os
import tarfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from dltlab.atomic import replacing
from dltlab.catalog.hub import Hub
from dltlab.catalog.lab import MARKER, Lab
from dltlab.course.backups import remove
from dltlab.errors import DltlabError

_KEPT_IN_STORE = ("download", "course.txt", ".gitignore", "busy.lock", "busy.txt")


def labs_under(folder: Path) -> list[Lab]:
    """Follows no link, and looks no further once it is in a lab."""
    labs = []
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if (
            MARKER in files
            and Path(parent, ".dltlab").is_dir()
            and not Path(parent, ".dltlab").is_symlink()
        ):
            labs.append(Lab.locate(Path(parent)))
            folders.clear()
    return labs


def clear_labs(labs: list[Lab], top: Path, archive: Path, on_wait: Callable[[str], None]) -> None:
    """Nothing is removed until the archive is whole on the disk."""
    if os.path.lexists(archive) or any(archive.resolve().is_relative_to(lab.root) for lab in labs):
        message = f"The archive cannot be {archive}, which exists already or lies in a lab."
        raise DltlabError("INVALID_FLAGS", message, "Name another with --archive.")
    with ExitStack() as stack:
        for lab in labs:
            stack.enter_context(lab.exclusive("a reset for the next class", on_wait))
            if (hub := Hub(lab)).is_used:
                hub.engine.stop()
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
    """All but the download, and hidden things that are not ours, such as `.git`."""
    visible = [p for p in lab.root.iterdir() if not p.name.startswith(".") and p.name != MARKER]
    return sorted(visible + [p for p in lab.store.iterdir() if p.name not in _KEPT_IN_STORE])
