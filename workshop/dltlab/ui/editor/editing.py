"""Reading and saving a file for the editor. No version is lost, and no secret leaves."""

import re
from collections import defaultdict
from itertools import count
from pathlib import Path

from msgspec import Struct

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.catalog.redaction import HIDDEN, Redactor
from dltlab.catalog.secrets import Secrets
from dltlab.course.backups import inside_lab
from dltlab.errors import DltlabError
from dltlab.text import LARGEST_SOURCE_BYTES, read_bytes, read_text, require_size, version_of
from dltlab.ui.editor.editable_files import LANGUAGES

# In letters of up to four bytes.
_LONGEST_ASIDE_NAME = 60


class Opened(Struct):
    text: str
    version: str
    language: str | None
    hides_secret: bool


def open_file(lab: Lab, file: Path) -> Opened:
    # The version first: if the file changes in between, a save finds a conflict.
    version, text = version_of(read_bytes(file)), read_text(file)
    shown = without_secrets(text, Secrets(lab).redactor())
    return Opened(shown, version, LANGUAGES[file.suffix.lower()], shown != text)


def save_file(
    lab: Lab, file: Path, text: str, base: str | None, *, insists: bool = False
) -> tuple[str, Path | None]:
    """`base` is the version that was edited. Gives the new one, and where another was put."""
    with lab.editing_lock():
        old = read_bytes(file) if file.exists() else None
        is_conflict = old is not None and version_of(old) != base
        if is_conflict and not insists:
            message = f"{file.name} was changed elsewhere, so nothing was saved."
            raise DltlabError("FILE_CHANGED", message, "Compare the two, and choose one.")
        if old is not None:
            text = _with_secrets(text, read_text(file), Secrets(lab).redactor())
        aside = set_aside(lab, file.name, old) if old is not None and is_conflict else None
        contents = (text.replace("\n", "\r\n") if old and b"\r\n" in old else text).encode()
        require_size(len(contents), LARGEST_SOURCE_BYTES, file)
        mode = None if old is None else file.stat().st_mode
        replace_file(file, contents)
        if mode is not None:
            file.chmod(mode)
        return version_of(contents), aside


def set_aside(lab: Lab, name: str, contents: bytes) -> Path:
    """As text, so that no pipeline takes it for source."""
    name = re.sub(r"[^\w .()-]", "_", name)[-_LONGEST_ASIDE_NAME:].lstrip(".")
    places = (lab.root / "conflicts" / f"{name}.{number}.txt" for number in count(1))
    with lab.editing_lock():
        place = inside_lab(lab, next(place for place in places if not place.exists()))
        replace_file(place, contents)
    return place


def without_secrets(text: str, redactor: Redactor) -> str:
    return "\n".join(map(redactor.text, text.split("\n"))) if redactor else text


def _with_secrets(edited: str, stored: str, redactor: Redactor) -> str:
    """Each line that was shown with a secret hidden, and is still there, gets it back."""
    originals = defaultdict(list)
    for line in stored.split("\n"):
        if HIDDEN in (shown := redactor.text(line)):
            originals[shown].append(line)
    if all(lines == [shown] * len(lines) for shown, lines in originals.items()):
        return edited
    lines = edited.split("\n")
    for number, line in enumerate(lines.copy()):
        if HIDDEN not in line:
            continue
        known = originals[line]
        is_clear = len(set(known)) == 1 or lines[number:].count(line) == len(known)
        if not is_clear:
            raise DltlabError(
                "SECRET_IN_FILE",
                f"Line {number + 1} hides a secret, and has changed, so nothing was saved.",
                f"Put `dbutils.secrets.get(scope, key)` in place of {HIDDEN}, or undo the change.",
            )
        lines[number] = known[0] if len(set(known)) == 1 else known.pop(0)
    return "\n".join(lines)
