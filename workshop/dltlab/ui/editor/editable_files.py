"""The files that the editor may open. A request names one by its key, and never by a path."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dltlab.errors import DltlabError
from dltlab.project.source.folders import DATA_FOLDERS, files_under
from dltlab.project.source.import_graph import follow_imports
from dltlab.text import content_digest
from dltlab.ui.state.context import PageContext

LANGUAGES = {
    ".py": "Python",
    ".sql": "SQL",
    ".json": "JSON",
    ".ipynb": "JSON",
    ".toml": "TOML",
    ".yml": "YAML",
    ".yaml": "YAML",
    ".md": "Markdown",
    ".txt": None,
}
MOST_FILES = 2000
# A shared folder's clock is this coarse, so a file that is newer may change again unnoticed.
_SETTLING_SECONDS = 3
_NEW_NAME = re.compile(r"(\w[\w .-]*/)*\w[\w .-]*")


class EditableFiles:
    def __init__(self, context: PageContext) -> None:
        self._context = context
        self._taken_in: list[Path] = []
        self._versions: dict[Path, tuple[object, str]] = {}
        self.files: dict[str, Path] = {}
        self.follow_pipeline()

    def follow_pipeline(self) -> None:
        """A named file brings along those that it lists or imports. A folder brings no others."""
        named = [s for s in self._context.sources if s.is_file()]
        if named and (pipeline := self._context.readable_pipeline()):
            listed = (
                [*pipeline.sources, *pipeline.test_sources] if pipeline.settings_file else named
            )
            roots, configuration = pipeline.import_roots, pipeline.configuration
            self._taken_in = follow_imports(listed, roots, configuration, as_notebooks=True).files
        self.look()

    def look(self) -> dict[str, Path]:
        files = islice(filter(self._may_open, self._candidates()), MOST_FILES)
        self.files = {self.key_of(file): file for file in files}
        return self.files

    def versions(self) -> dict[str, str]:
        versions = {}
        for key, file in self.look().items():
            with suppress(OSError):  # an editor saves by removing and renaming
                versions[key] = self._version(file)
        return versions

    def file(self, key: str) -> Path:
        if file := self.look().get(key):
            return file
        raise DltlabError("FILE_NOT_FOUND", f"There is no file {key} to edit here.")

    def place(self, key: str) -> Path:
        """Where the file of this key is, or would be made."""
        if file := self.look().get(key):
            return file
        top, _, name = key.partition("/")
        file = (self._context.lab.root if top == "lab" else self._base) / name
        folders = [self._context.lab.root, *(s for s in self._context.sources if s.is_dir())]
        is_ours = top == "lab" and name.split("/")[0] in (*DATA_FOLDERS, "export", "dltlab.toml")
        is_inside = file in self._context.sources or any(map(file.is_relative_to, folders))
        is_plain = _NEW_NAME.fullmatch(name) and self.key_of(file) == key and not is_ours
        if not (is_plain and is_inside and self._may_open(file)) or os.path.lexists(file):
            raise DltlabError(
                "INVALID_FILE_NAME",
                f"The page cannot make a file {key}.",
                "Choose a name inside the lab or the pipeline's folder, "
                f"ending in one of {', '.join(LANGUAGES)}.",
            )
        return file

    def key_of(self, file: Path) -> str:
        root = self._context.lab.root
        if file.is_relative_to(root):
            return f"lab/{file.relative_to(root)}"
        return f"source/{os.path.relpath(file, self._base)}"

    def key_for(self, recorded: str) -> str | None:
        """For a path in an event. The lab may have moved since, so its ending has to do."""
        parts = Path(recorded).parts
        if (key := self.key_of(self._context.lab.root / recorded)) in self.files:
            return key
        if Path(recorded).exists():
            return None
        for length in (3, 2):
            alike = [k for k, file in self.files.items() if file.parts[-length:] == parts[-length:]]
            if len(alike) == 1:
                return alike[0]
        return None

    @property
    def _base(self) -> Path:
        folders = [s if s.is_dir() else s.parent for s in self._context.sources]
        return Path(os.path.commonpath(folders)) if folders else self._context.lab.root

    def _candidates(self) -> Iterator[Path]:
        for source in self._context.sources:
            yield from files_under(source) if source.is_dir() else filter(Path.is_file, [source])
        yield from filter(Path.is_file, self._taken_in)
        yield from files_under(self._context.lab.root)

    def _may_open(self, file: Path) -> bool:
        is_linked = file.resolve() != file
        is_stored = self._context.lab.store.name in file.parts
        return file.suffix.lower() in LANGUAGES and not (is_linked or is_stored)

    def _version(self, file: Path) -> str:
        status = file.stat()
        stamp = (status.st_mtime_ns, status.st_size, status.st_ino)
        known, version = self._versions.get(file, (None, ""))
        if known != stamp:
            version = content_digest(file)
            has_settled = time.time() - status.st_mtime > _SETTLING_SECONDS
            self._versions[file] = (stamp if has_settled else None, version)
        return version
