"""The files that the page lists, and those among them that the editor opens."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct

from dltlab.errors import DltlabError
from dltlab.lab.stamps import file_version
from dltlab.operations.files.changes import LARGEST_UPLOAD_BYTES
from dltlab.operations.files.listing import Listed, listing
from dltlab.operations.files.workspace import Workspace
from dltlab.project.source.folders import DATA_FOLDERS
from dltlab.project.source.import_graph import follow_imports
from dltlab.ui.editor.file_tree import Row, tree_of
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
    roots: list[Row]
    largest_upload: int = LARGEST_UPLOAD_BYTES


class EditableFiles:
    def __init__(self, context: PageContext) -> None:
        self._context = context
        self.workspace = Workspace(context.lab, context.sources, context.mounts)
        self._roots: list[Listed] = []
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
            imports = follow_imports(listed, roots, configuration, as_notebooks=True)
            self.workspace.take_in(imports.files)
        self.look()

    def look(self) -> dict[str, Path]:
        self._roots = roots = self._list_roots()
        listed = (each for root in roots for each in root.walk() if each.children is None)
        texts = islice((each for each in listed if _is_text(each.key)), MOST_FILES)
        self.files = {each.key: self.files.get(each.key) or Path(each.path) for each in texts}
        return self.files

    def tree(self) -> Tree:
        """As of the last look."""
        roots = [(each.key.removesuffix("/*"), each) for each in self._roots]
        with suppress(DltlabError, OSError):
            roots.append((_EXPORTS, listing(_EXPORTS, self.workspace.existing(_EXPORTS))))
        return Tree(tree_of(roots, always=self.files, fixed=(_EXPORTS, _SINGLE_FILES)))

    def versions(self) -> dict[str, str]:
        """An editor saves by removing and renaming, so a listed file may be gone."""
        return {key: v for key, file in self.look().items() if (v := file_version(file))}

    def file(self, key: str) -> Path:
        if _is_text(key) and (file := self.workspace.existing(key)).is_file():
            return file
        raise DltlabError("FILE_NOT_FOUND", f"There is no file {key} to edit here.")

    def place(self, key: str) -> Path:
        """Where the file of this key is, or would be made."""
        is_listed = key in self.files or key in self.workspace.single_files
        file = self.workspace.path_of(key) if is_listed else self.workspace.changeable(key)
        is_data = key.startswith(tuple(f"lab/{folder}/" for folder in DATA_FOLDERS))
        if not _is_text(key) or (is_data and not is_listed) or file.is_dir():
            raise DltlabError(
                "INVALID_FILE_NAME",
                f"The editor cannot make a file `{key}`.",
                f"Choose a name outside the volumes that ends in one of {', '.join(LANGUAGES)}.",
            )
        return file

    def key_of(self, file: Path) -> str:
        return self.workspace.key_of(file)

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
        workspace = self.workspace
        lab = Listed("lab", "", "", children=())
        with suppress(FileNotFoundError):  # it may be moved away while the page is open
            lab = listing("lab", workspace.lab.root)
        seen = {each.key for each in lab.walk()}
        opened = []
        for key in [*map(self.key_of, sorted(workspace.opened_folders)), *workspace.single_files]:
            if key not in seen:
                with suppress(DltlabError, OSError):
                    opened.append(listing(key, workspace.existing(key)))
                    seen |= {each.key for each in opened[-1].walk()}
        folders = [each for each in opened if each.children is not None]
        files = tuple(each for each in opened if each.children is None)
        return [*folders, *([Listed(_SINGLE_FILES, "", "", children=files)] if files else []), lab]


def _is_text(key: str) -> bool:
    return key[key.rfind(".") :].lower() in LANGUAGES
