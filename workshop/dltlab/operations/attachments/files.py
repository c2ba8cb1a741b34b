"""A file as it is, or a folder as a ZIP file."""

import os
from collections.abc import Collection
from pathlib import Path

from dltlab.catalog.lab import Lab
from dltlab.catalog.redaction import HIDDEN, Redactor
from dltlab.catalog.secrets import Secrets
from dltlab.errors import DltlabError
from dltlab.operations.attachments import Attachment
from dltlab.operations.attachments.screening import contents_of, holds_secret, is_text
from dltlab.operations.attachments.zipping import Member, zipped
from dltlab.project.source.folders import CACHES, why_not_entered


def file_attachment(lab: Lab, path: Path) -> Attachment:
    """The caller has made sure that its user may have this path."""
    attached = AttachedFiles(Secrets(lab).redactor())
    add = attached.add_folder if path.is_dir() else attached.add
    add(path.name, path)
    if not attached.members:
        message = f"{path.name} cannot be downloaded: it is {attached.left_out[path.name]}."
        raise DltlabError("NOT_DOWNLOADABLE", message, "The lab still has it.")
    if path.is_dir():
        return Attachment(f"{path.name}.zip", zipped(attached.members.values()), attached.notes())
    return Attachment(path.name, attached.members[path.name].contents, attached.notes())


class AttachedFiles:
    """The files that go into an attachment, by their names in it. It follows no link."""

    def __init__(self, redactor: Redactor) -> None:
        self.redactor = redactor
        self.members: dict[str, Member] = {}
        # Each with what it is.
        self.left_out: dict[str, str] = {}
        self._redacted: list[str] = []

    def add(self, name: str, path: Path, without: Collection[Path] = ()) -> None:
        """A folder brings what it holds, but for hidden files and those in `without`."""
        if reason := _why_left_out(path):
            self.left_out[name.encode(errors="replace").decode()] = reason
        elif path.is_dir():
            self.add_folder(name, path, without)
        elif not (is_secret := holds_secret(path, self.redactor)) or is_text(path):
            self.members[name] = Member(name, contents_of(path, self.redactor), path)
            self._redacted += [name] * is_secret
        else:
            self.left_out[name] = "a binary file that holds one of the lab's secrets"

    def add_folder(self, name: str, folder: Path, without: Collection[Path] = ()) -> None:
        self.members[name] = Member(f"{name}/", origin=folder)
        for entry in sorted(folder.iterdir()):
            if not entry.name.startswith(".") and entry.name not in CACHES and entry not in without:
                self.add(f"{name}/{entry.name}", entry, without)

    def notes(self) -> list[str]:
        return [
            *(f"In {name}, {HIDDEN} stands for a secret of the lab." for name in self._redacted),
            *(f"{name} is left out: it is {what}." for name, what in self.left_out.items()),
        ]


def _why_left_out(path: Path) -> str | None:
    if os.path.realpath(path) != str(path):
        return "a link"
    if path.name.encode(errors="replace").decode() != path.name:
        return "named in an encoding other than UTF-8"
    if path.is_dir():
        return why_not_entered(path)
    return None if path.is_file() and os.access(path, os.R_OK) else "not a file that you may read"
