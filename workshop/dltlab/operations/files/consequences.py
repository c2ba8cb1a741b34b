"""What a rename or a delete has done to the pipelines that used the file."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dltlab.course.libraries import Libraries
from dltlab.errors import DltlabError, file_problem, some_quoted
from dltlab.operations.files.access import FileAccess
from dltlab.project.settings import Pipeline
from dltlab.project.settings_search import settings_in


@dataclass(frozen=True)
class Consequence:
    text: str
    # The settings in which to mend it.
    settings_file: Path | None = None


class UsesOfFile:
    """Made before the file or folder leaves its place, and asked afterwards."""

    def __init__(
        self, access: FileAccess, path: Path, find_pipeline: Callable[[], Pipeline | None]
    ) -> None:
        self._path, self._find_pipeline = path, find_pipeline
        self._pipeline: Pipeline | None = None
        self._imported: list[Path] = []
        with suppress(DltlabError, OSError):  # it was broken before
            if pipeline := find_pipeline():
                self._pipeline, imports = pipeline, pipeline.imports()
                used = (*imports.files, *imports.opened)
                self._imported = self._leaving([f for f in used if f not in pipeline.sources])
        # Those of other lessons, too.
        roots = (access.lab.root, *access.opened_folders)
        folders = [each for each in path.parents if any(map(each.is_relative_to, roots))]
        self._settings = [f for each in folders for f in settings_in(each, is_thorough=False)]

    def consequence(self) -> Consequence | None:
        for settings in self._settings:
            if missing := self._leaving(Libraries(settings).files()):
                return Consequence(
                    f"`{settings.name}` still lists {_names(missing)}, so its pipeline cannot run "
                    "until you change `libraries` there.",
                    settings,
                )
        if (before := self._pipeline) is None:
            return None
        settings_file = before.settings_file
        try:
            after = self._find_pipeline()
        except (DltlabError, OSError) as error:
            if settings_file and not settings_file.exists():
                return Consequence(f"The pipeline cannot run without `{settings_file.name}`.")
            problem = error.problem if isinstance(error, DltlabError) else file_problem(error)
            return Consequence(f"The pipeline cannot run now. {problem.message}", settings_file)
        if settings_file and not (after and after.settings_file):
            return Consequence(f"The pipeline now runs without `{settings_file.name}`.")
        if after and len(after.sources) < len(before.sources):
            left = self._leaving(list(before.sources))
            return Consequence(f"The pipeline no longer includes {_names(left)}.")
        if self._imported:
            return Consequence(f"The pipeline's source still looks for {_names(self._imported)}.")
        return None

    def _leaving(self, files: list[Path]) -> list[Path]:
        return [file for file in files if file.is_relative_to(self._path)]


def _names(files: list[Path]) -> str:
    return some_quoted([file.name for file in files])
