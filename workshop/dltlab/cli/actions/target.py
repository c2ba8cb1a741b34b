"""The pipeline, settings and mounts that a command's flags describe."""

from dataclasses import dataclass
from pathlib import Path

from dltlab.catalog.lab import Lab
from dltlab.catalog.names import Namespace, valid_part
from dltlab.catalog.paths import StoragePath
from dltlab.cli import terminal
from dltlab.cli.actions.context import tutor_for
from dltlab.errors import DltlabError
from dltlab.operations.lessons import current_pipeline
from dltlab.project.discovery import Choices, find_pipeline
from dltlab.project.settings import Pipeline


@dataclass(frozen=True)
class Target:
    sources: list[Path] | None
    catalog: str | None
    schema: str | None
    conf: list[str] | None
    mount: list[str] | None = None
    bundle_pipeline: str | None = None
    bundle_target: str | None = None
    variables: list[str] | None = None
    parameters: list[str] | None = None
    is_lenient: bool = False

    def choices(self) -> Choices:
        return Choices(
            *(self.catalog, self.schema, self.configuration()),
            *(self.bundle_pipeline, self.bundle_target),
            _pairs("--var", self.variables, "NAME=VALUE"),
            _pairs("--param", self.parameters, "NAME=VALUE"),
            is_lenient=self.is_lenient,
        )

    def pipeline(self, lab: Lab) -> Pipeline:
        choices = self.choices()
        if self.sources:
            return find_pipeline(self.sources, choices, terminal.remark)
        tutor = tutor_for(lab)
        lesson = tutor.lesson()
        pipeline = current_pipeline(tutor, choices, lesson)
        terminal.remark(f"Taking the pipeline of lesson {lesson.number}: {lesson.title}")
        return pipeline

    def namespace(self) -> Namespace:
        return Namespace(valid_part(self.catalog or "main"), valid_part(self.schema or "default"))

    def configuration(self) -> dict[str, str]:
        return _pairs("--conf", self.conf, "KEY=VALUE")

    def mounts(self) -> dict[str, Path]:
        mounts = {}
        for prefix, folder in _pairs("--mount", self.mount, "PREFIX=FOLDER").items():
            local = mounts[str(StoragePath.parse(prefix))] = Path(folder).expanduser().resolve()
            if not local.exists():
                raise DltlabError("INVALID_FLAGS", f"--mount: there is no folder {folder}.")
        return mounts


def _pairs(flag: str, given: list[str] | None, form: str) -> dict[str, str]:
    for text in given or []:
        if "=" not in text.lstrip("="):
            raise DltlabError("INVALID_FLAGS", f"{flag} takes {form}, and was given `{text}`.")
    return {key.strip(): value for key, value in (text.split("=", 1) for text in given or [])}
