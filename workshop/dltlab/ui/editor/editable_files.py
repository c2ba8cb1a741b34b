"""The files that the page lists, and those among them that the editor opens."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct

from dltlab.errors import DltlabError
from dltlab.lab.stamps import file_version
from dltlab.lab.trash import is_in_storage
from dltlab.operations.files.access import FileAccess
from dltlab.operations.files.changes import LARGEST_UPLOAD_BYTES
from dltlab.operations.files.listing import Listed, listing
from dltlab.project.source.import_graph import follow_imports
from dltlab.ui.editor.file_tree import TreeRow, tree_of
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
_EXPORTS, _SINGLE_FILES = "lab/export", "source/*"


class Tree(Struct, rename="camel"):
    roots: list[TreeRow]
    largest_upload: int = LARGEST_UPLOAD_BYTES


class _Look(Struct, frozen=True):
    roots: list[Listed]
    files: dict[str, Path]
    tree: Tree


class EditableFiles:
    def __init__(self, context: PageContext) -> None:
        self._context = context
        self.access = FileAccess(context.lab, context.sources, context.mounts)
        self._last = _Look([], {}, Tree([]))
        self.follow_pipeline()

    def follow_pipeline(self) -> None:
        """A named file brings along those that it lists or imports. A folder brings no others."""
        named = [s for s in self._context.sources if s.is_file()]
        if named and (pipeline := self._context.readable_pipeline()):
            listed = (
                [*pipeline.sources, *pipeline.test_sources] if pipeline.settings_file else named
            )
            roots, configuration = pipeline.import_roots, pipeline.configuration
            imports = follow_imports(listed, roots, configuration, as_notebooks=True)
            self.access.take_in(imports.files)
        self.look()

    @property
    def files(self) -> dict[str, Path]:
        """Those that the editor opens, as of the last look."""
        return self._last.files

    def look(self) -> dict[str, Path]:
        if (roots := self._list_roots()) != self._last.roots:
            listed = (each for root in roots if root.key != _EXPORTS for each in root.files())
            texts = islice((each for each in listed if _is_text(each.key)), MOST_FILES)
            files = {each.key: self.files.get(each.key) or Path(each.path) for each in texts}
            labelled = [(each.key.removesuffix("/*"), each) for each in roots]
            rows = tree_of(labelled, always=files, fixed=(_EXPORTS, _SINGLE_FILES))
            self._last = _Look(roots, files, Tree(rows))
        return self.files

    def tree(self) -> Tree:
        """As of the last look."""
        return self._last.tree

    def versions(self) -> dict[str, str]:
        """An editor saves by removing and renaming, so a listed file may be gone."""
        return {key: v for key, file in self.look().items() if (v := file_version(file))}

    def file(self, key: str) -> Path:
        if _is_text(key) and (file := self.access.existing(key)).is_file():
            return file
        raise DltlabError("FILE_NOT_FOUND", f"There is no file {key} to edit here.")

    def place(self, key: str) -> Path:
        """Where the file of this key is, or would be made."""
        is_listed = key in self.files or key in self.access.single_files
        file = self.access.path_of(key) if is_listed else self.access.changeable(key)
        if not _is_text(key) or (is_in_storage(key) and not is_listed) or file.is_dir():
            raise DltlabError(
                "INVALID_FILE_NAME",
                f"The editor cannot make a file `{key}`.",
                f"Choose a name outside the volumes that ends in one of {', '.join(LANGUAGES)}.",
            )
        return file

    def key_of(self, file: Path) -> str:
        return self.access.key_of(file)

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

    def _list_roots(self) -> list[Listed]:
        """What was opened comes first, unless the lab's own listing has it."""
        access = self.access
        lab = Listed("lab", "", "", children=())
        with suppress(FileNotFoundError):  # it may be moved away while the page is open
            lab = listing("lab", access.lab.root)
        found: list[Listed] = []
        opened = [*map(self.key_of, sorted(access.opened_folders)), *access.single_files]
        for key in (*opened, _EXPORTS):
            if not any(each.holds(key) for each in (lab, *found)):
                with suppress(DltlabError, OSError):
                    found.append(listing(key, access.existing(key)))
        roots = [each for each in found if each.children is not None]
        if files := tuple(each for each in found if each.children is None):
            roots.append(Listed(_SINGLE_FILES, "", "", children=files))
        return sorted([*roots, lab], key=lambda root: root.key == _EXPORTS)


def _is_text(key: str) -> bool:
    return key[key.rfind(".") :].lower() in LANGUAGES
