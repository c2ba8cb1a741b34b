"""All of a user's work, as a lab to go on with on another machine."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from dltlab.catalog.lab import Lab
from dltlab.catalog.secrets import Secrets
from dltlab.catalog.tables import Catalog, Table
from dltlab.course.course import COURSE_RECORD
from dltlab.operations.attachments import Attachment
from dltlab.operations.attachments.files import AttachedFiles
from dltlab.operations.attachments.screening import holds_secret
from dltlab.operations.attachments.zipping import Member, zipped
from dltlab.operations.files.access import FileAccess
from dltlab.project.discovery import Choices

_TOP = "dltlab-work"
# All else in the lab's store may be secret, or is made again by an update.
_FROM_STORE = ("progress.json", COURSE_RECORD, "download")
# It names this machine's Python, and is written anew where it is missing.
_OF_THIS_MACHINE = ("pyrightconfig.json",)
_READ_ME = """\
Your work with dltlab

lab/ has your files, your volumes, your progress in the course, and the tables and views that you
made by hand. source/, if it is here, has the pipeline that the page was opened on.

To go on, install dltlab, unpack all of this, and run in this folder:

    {command}

If the page was opened with values or mounts, such as --conf, add them again. These are not here:

- The pipelines' tables, and the record of past updates. Run a pipeline, and it builds its tables.
- Events that you sent to the event hub, backups, hidden files, and your place in a live class.
- The lab's secrets.
"""


def work_attachment(access: FileAccess, sources: Sequence[Path], choices: Choices) -> Attachment:
    """`sources` and `choices` are what the page was opened with, and is to be opened with again."""
    lab, secrets = access.lab, Secrets(access.lab)
    attached = AttachedFiles(secrets.redactor())
    attached.add_folder(f"{_TOP}/lab", lab.root, [lab.root / name for name in _OF_THIS_MACHINE])
    opened = [*access.opened_folders, *access.single_files.values()]
    outside = [path for path in opened if not path.is_relative_to(lab.root)]
    # An imported file may lie above the named one, and no name in a ZIP file may lead upwards.
    base = os.path.commonpath([p if p.is_dir() else p.parent for p in outside] or [lab.root])
    places = {path: str("source" / path.relative_to(base)) for path in outside}
    for path, place in places.items():
        attached.add(f"{_TOP}/{place}", path, [lab.root])
    named = [places.get(path) or access.key_of(path) for path in sources]
    for path in filter(Path.exists, (lab.store / name for name in _FROM_STORE)):
        attached.add(_name_of(lab, path), path)
    _add_catalog(attached, Catalog(lab))

    names = {name: getattr(choices, name) for name in ("pipeline", "target", "catalog", "schema")}
    flags = [f"--{name}={value}" for name, value in names.items() if value]
    lines = [_READ_ME.format(command=shlex.join(["dltlab", "ui", *named, *flags, "--lab", "lab"]))]
    lines += [
        f"    To store one again: {shlex.join(['dltlab', 'secrets', 'put', scope, key])}\n"
        for scope, keys in secrets.scopes().items()
        for key in keys
    ]
    lines += [f"- {note}\n" for note in attached.notes()]
    read_me = Member(f"{_TOP}/README.txt", ["".join(lines).encode()])
    return Attachment(
        f"{_TOP}.zip", zipped([read_me, *attached.members.values()]), attached.notes()
    )


def _add_catalog(attached: AttachedFiles, catalog: Catalog) -> None:
    """Its schemas, and the tables that no update would make again."""
    lab = catalog.lab
    for pattern in ("catalog/*/", "catalog/*/*/"):
        for folder in lab.store.glob(pattern):
            name = _name_of(lab, folder)
            attached.members[name] = Member(f"{name}/", origin=folder)
    for table in catalog.tables():
        if table.owner:
            continue
        if reason := _why_left_out(attached, catalog, table):
            attached.left_out[f"The table {table.name}"] = reason
            continue
        for path in filter(Path.exists, _paths_of(catalog, table)):
            attached.add(_name_of(lab, path), path)


def _why_left_out(attached: AttachedFiles, catalog: Catalog, table: Table) -> str | None:
    entry, folder = _paths_of(catalog, table)
    if folder.is_symlink():
        return "external, and has to be created again over its files"
    files = [entry, *filter(Path.is_file, folder.rglob("*"))]
    is_secret = any(holds_secret(file, attached.redactor) for file in files)
    return "a table that holds, or once held, one of the lab's secrets" if is_secret else None


def _paths_of(catalog: Catalog, table: Table) -> tuple[Path, Path]:
    return catalog.entry_file(table.name), catalog.data_folder(table)


def _name_of(lab: Lab, path: Path) -> str:
    return f"{_TOP}/lab/{path.relative_to(lab.root)}"
