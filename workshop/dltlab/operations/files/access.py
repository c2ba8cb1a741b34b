"""The lab and the opened folders. A request names a file in them by a key, never by a path.

A key is `lab/` or `source/`, and then the path from there.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dltlab.catalog.lab import MARKER, Lab
from dltlab.catalog.paths import Paths, StoragePath
from dltlab.errors import DltlabError
from dltlab.project.source.folders import (
    CACHES,
    DATA_FOLDERS,
    LAB_OWN_NAMES,
    PACKAGE_NAMES,
    why_not_entered,
)
from dltlab.text import version_of

_LONGEST_NAME_BYTES, _LONGEST_KEY_BYTES = 255, 800
# A surrogate stands for a byte of a name that is not UTF-8.
_FORBIDDEN_SIGN = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")
# In `Volumes/catalog/schema/volume`.
_VOLUME_DEPTH = 4


class FileAccess:
    def __init__(
        self, lab: Lab, sources: Sequence[Path] = (), mounts: Mapping[str, Path] | None = None
    ) -> None:
        self.lab, self._mounts = lab, mounts or {}
        self.opened_folders = [source for source in sources if source.is_dir()]
        self._named_files = [source for source in sources if not source.is_dir()]
        folders = [*self.opened_folders, *(file.parent for file in self._named_files)]
        self.base = Path(os.path.commonpath(folders)) if folders else lab.root
        # Tells this `source/` from that of another workbench on the lab.
        self.source_id = version_of(os.fsencode(self.base))
        self.single_files: dict[str, Path] = {}
        self.take_in([])

    def take_in(self, files: Iterable[Path]) -> None:
        """A named file opens no folder. It brings along the files that it lists or imports."""
        self.single_files = {self.key_of(file): file for file in (*self._named_files, *files)}

    def key_of(self, path: Path) -> str:
        if path.is_relative_to(self.lab.root):
            return str("lab" / path.relative_to(self.lab.root))
        return str(Path("source", os.path.relpath(path, self.base)))

    def path_of(self, key: str) -> Path:
        """The one way from a key to a path, which need not exist. It never follows a link."""
        top, *names = key.split("/")
        if not (path := self.single_files.get(key)):
            if _FORBIDDEN_SIGN.search(key):
                raise _invalid("A name cannot hold a backslash or a control character.")
            sizes = [len(name.encode()) for name in names]
            if max(sizes, default=0) > _LONGEST_NAME_BYTES or sum(sizes) > _LONGEST_KEY_BYTES:
                raise _invalid("That name is too long.")
            path = (self.lab.root if top == "lab" else self.base).joinpath(*names)
            root = self._root_of(path)
            if root is None or ".." in names or self.key_of(path) != key:
                raise _invalid(f"`{key}` is not a path in the lab or the opened folder.")
            for step in _steps(root, path):
                if step.name.startswith("."):
                    raise _invalid(f"`{step.name}` is hidden: its name begins with a dot.")
                if step.name.casefold() == MARKER:
                    raise _invalid(f"`{step.name}` belongs to dltlab.")
                if step.is_symlink():
                    raise _invalid(f"`{step.name}` is a link, and the page follows none.")
                if step.is_dir() and (reason := why_not_entered(step)):
                    raise _invalid(f"`{step.name}` is {reason}.")
        if self.lab.store.name in path.parts:
            raise _invalid(f"`{key}` belongs to dltlab.")
        if os.path.realpath(path) != str(path):
            raise _invalid(f"`{key}` leads through a link.")
        return path

    def existing(self, key: str) -> Path:
        """A folder or a regular file."""
        with suppress(DltlabError):
            if (path := self.path_of(key)).is_file() or path.is_dir():
                return path
        raise DltlabError("FILE_NOT_FOUND", f"There is no file `{key}` here.", "Choose another.")

    def changeable(self, key: str) -> Path:
        """As `path_of`, for a file or folder that is to be made, replaced, renamed or deleted."""
        path = self.path_of(key)
        if reason := self.why_fixed(path):
            raise _invalid(f"`{key}` {reason}.")
        return path

    def why_fixed(self, path: Path) -> str | None:
        """Why a user may not make, rename or delete this."""
        root = self._root_of(path)
        if root is None:
            return "is not in the lab or in a folder that was opened"
        if any(each.is_relative_to(path) for each in (self.lab.root, *self.opened_folders)):
            return "is, or holds, the lab or the opened folder"
        for folder in map(Path.resolve, self._mounts.values()):
            # A mount of the whole opened folder leaves the source to its author.
            is_inside = path.is_relative_to(folder) and not root.is_relative_to(folder)
            if is_inside or folder.is_relative_to(path):
                return "is mounted, and so read-only"
        parts = path.relative_to(root).parts
        if not {*parts}.isdisjoint(CACHES):
            return "is a cache"
        if name := next((name for name in parts if name in PACKAGE_NAMES), None):
            return f"would not be shown, since `{name}` marks a folder of installed packages"
        if root == self.lab.root and parts[0] in DATA_FOLDERS and len(parts) > 1:
            return self._why_fixed_in_storage(parts)
        is_ours = root == self.lab.root and parts[0].casefold() in map(str.casefold, LAB_OWN_NAMES)
        return "belongs to dltlab" if is_ours else None

    def _why_fixed_in_storage(self, parts: Sequence[str]) -> str | None:
        if parts[0] != self.lab.volumes.name:
            return None
        volume = self.lab.root.joinpath(*parts[:_VOLUME_DEPTH])
        if len(parts) <= _VOLUME_DEPTH or not volume.is_dir():
            return "is not inside a volume. SQL makes and drops volumes, as with `CREATE VOLUME`"
        if ":" in "".join(parts):
            return "has a colon in its name, and Spark cannot read such a file"
        is_mounted = Paths(self.lab, self._mounts).is_mounted(StoragePath.parse("/".join(parts)))
        return "is mounted, and so read-only" if is_mounted else None

    def _root_of(self, path: Path) -> Path | None:
        """The innermost: the lab may lie in the opened folder, or that in the lab."""
        roots = filter(path.is_relative_to, (self.lab.root, *self.opened_folders))
        return max(roots, key=lambda root: len(root.parts), default=None)


def entries_of(folder: Path | os.DirEntry[str]) -> list[os.DirEntry[str]]:
    """The files and folders in it that a listing shows. `path_of` takes the key of each."""
    with suppress(OSError), os.scandir(folder) as found:  # it may be gone by now
        entries = {entry.name: entry for entry in found}
        left_out = {*CACHES, *(LAB_OWN_NAMES if MARKER in entries else ())}
        return [
            entry
            for name, entry in sorted(entries.items())
            if not (name.startswith(".") or name in left_out or _FORBIDDEN_SIGN.search(name))
            and (
                entry.is_file(follow_symlinks=False)
                or (entry.is_dir(follow_symlinks=False) and not why_not_entered(entry))
            )
        ]
    return []


def _steps(root: Path, path: Path) -> list[Path]:
    """From below the root, down to the path itself."""
    return [step for step in (*reversed(path.parents), path) if root in step.parents]


def _invalid(message: str) -> DltlabError:
    return DltlabError("INVALID_FILE_NAME", message, "Choose another name or place.")
