"""From what a user names on the command line to the pipeline that it stands for."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from dltlab.catalog.names import Namespace, valid_part
from dltlab.errors import DltlabError, did_you_mean, quoted
from dltlab.pipeline.settings import Pipeline, pipeline_id
from dltlab.pipeline.sources.archives import unpacked
from dltlab.pipeline.sources.bundles import BUNDLE_FILES, Bundle
from dltlab.pipeline.sources.notebooks import SOURCE_SUFFIXES
from dltlab.pipeline.sources.scanning import declaring_files, files_in
from dltlab.pipeline.sources.settings_file import from_fields, read_settings_json

_LARGEST_SETTINGS_BYTES = 100_000
_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Choices:
    """What a user says of a pipeline, over and above its own settings."""

    catalog: str | None = None
    schema: str | None = None
    conf: Mapping[str, str] = field(default_factory=dict)
    # Of a bundle: which pipeline, which target, and its variables.
    pipeline: str | None = None
    target: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)

    def applied_to(self, pipeline: Pipeline) -> Pipeline:
        namespace = Namespace(
            valid_part(self.catalog or pipeline.namespace.catalog),
            valid_part(self.schema or pipeline.namespace.schema),
        )
        return replace(
            pipeline,
            # Loose files make one pipeline per schema, however many of them are given.
            id=pipeline.id if pipeline.settings_file else pipeline_id(str(namespace)),
            namespace=namespace,
            configuration=pipeline.configuration | dict(self.conf),
        )


def find_pipeline(
    sources: Sequence[Path], choices: Choices, tell: Callable[[str], None] = lambda _: None
) -> Pipeline:
    """`sources` is one settings file or bundle, or any number of source files and folders."""
    for source in sources:
        if not source.exists():
            hint = did_you_mean(source.name, [entry.name for entry in source.parent.glob("*")])
            raise DltlabError("SOURCE_NOT_FOUND", f"There is no file {source}.", hint)
    sources = [source.resolve() for source in sources]
    pipeline = _declared(sources[0], choices, tell) if len(sources) == 1 else None
    if pipeline is None:
        if choices.pipeline or choices.target or choices.variables:
            message = "--pipeline, --target and --var are for a bundle, and none was found."
            raise DltlabError("INVALID_FLAGS", message, "For a parameter, use --conf.")
        files = [file for source in sources for file in _source_files(source, tell)]
        pipeline = Pipeline(id="", name=sources[0].stem, sources=tuple(dict.fromkeys(files)))
    # In a Git folder, Databricks lets source import from the repository's root.
    folders = [source for source in sources if source.is_dir()]
    repositories = [p for p in pipeline.sources[0].parents if (p / ".git").exists()][:1]
    roots = (*pipeline.import_roots, *folders, *repositories)
    return choices.applied_to(replace(pipeline, import_roots=roots))


def _declared(source: Path, choices: Choices, tell: Callable[[str], None]) -> Pipeline | None:
    if source.is_file() and source.suffix.lower() == ".json":
        return from_fields(read_settings_json(source), source)
    if source.is_file():
        is_yaml = source.suffix.lower() in (".yml", ".yaml")
        return _from_bundle(source, choices, tell) if is_yaml else None
    for bundle in (source / name for name in BUNDLE_FILES):
        if bundle.is_file() and (pipeline := _from_bundle(bundle, choices, tell)):
            return pipeline
    settings = [file for file in sorted(source.glob("*.json")) if _holds_settings(file)]
    if len(settings) > 1:
        names = quoted(file.name for file in settings)
        raise DltlabError("SEVERAL_PIPELINES", f"The folder has the settings {names}.", "Name one.")
    if settings:
        tell(f"Taking the settings in {settings[0]}")
        return from_fields(read_settings_json(settings[0]), settings[0])
    return None


def _from_bundle(file: Path, choices: Choices, tell: Callable[[str], None]) -> Pipeline | None:
    bundle = Bundle(file, choices.target, choices.variables)
    keys = bundle.keys()
    key = choices.pipeline or (keys[0] if len(keys) == 1 else None)
    if key in keys:
        tell(f"Taking the pipeline `{key}` of {file}")
        return bundle.pipeline(key)
    if not keys:
        return None
    problem = f"has no pipeline `{key}`" if key else "has several pipelines"
    hint = f"Choose one of {quoted(keys)} with --pipeline."
    raise DltlabError("SEVERAL_PIPELINES", f"The bundle {problem}.", hint)


def _holds_settings(file: Path) -> bool:
    with suppress(DltlabError):
        return file.stat().st_size < _LARGEST_SETTINGS_BYTES and "libraries" in read_settings_json(
            file
        )
    return False


def _source_files(source: Path, tell: Callable[[str], None]) -> list[Path]:
    if source.is_file() and source.suffix.lower() in SOURCE_SUFFIXES:
        return [source]
    if source.is_file() and source.suffix.lower() != ".dbc":
        raise DltlabError(
            "NOT_PIPELINE_SOURCE",
            f"{source} declares no pipeline in a form that dltlab reads.",
            f"Name {', '.join(SOURCE_SUFFIXES)} or .dbc files, or folders of them; "
            "or else one settings file or bundle by itself.",
        )
    folder = source if source.is_dir() else unpacked(source)
    present = list(files_in(folder))
    candidates = [file for file in present if file.suffix.lower() in SOURCE_SUFFIXES]
    taken = declaring_files(candidates)
    if not taken and (archives := [file for file in present if file.suffix.lower() == ".dbc"]):
        return [file for archive in archives for file in _source_files(archive, tell)]
    if not taken:
        hint = "Code that stands only in a Markdown page has to be saved as a .py or .sql file."
        raise DltlabError("NOT_PIPELINE_SOURCE", f"No file in {source} declares a dataset.", hint)
    tell(f"Taking {quoted(file.relative_to(folder) for file in taken)}.")
    if left := [file.name for file in candidates if file not in taken]:
        more = f" and {len(left) - _NAMES_SHOWN} more" if len(left) > _NAMES_SHOWN else ""
        tell(f"Declaring nothing, or imported by those: {quoted(left[:_NAMES_SHOWN])}{more}.")
    return taken
