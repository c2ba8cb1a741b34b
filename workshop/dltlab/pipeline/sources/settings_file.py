"""Settings in Databricks' own JSON fields, which a bundle uses too."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from dltlab.catalog.names import Namespace, valid_part
from dltlab.errors import DltlabError, Location, did_you_mean, unsupported
from dltlab.pipeline.settings import Edition, Pipeline, pipeline_id, setting_text
from dltlab.pipeline.sources.notebooks import SOURCE_SUFFIXES
from dltlab.text import read_text

# These choose compute or administration, and change no result.
WITHOUT_EFFECT = (
    *("clusters", "serverless", "photon", "channel", "notifications", "tags", "run_as"),
    *("budget_policy_id", "usage_policy_id", "restart_window", "deployment", "trigger", "storage"),
    *("permissions", "pipeline_type", "data_sampling", "allow_duplicate_names", "pipeline_id"),
    *("environment", "lifecycle", "creator_user_name", "run_as_user_name"),
)


class _Library(Struct, forbid_unknown_fields=True):
    notebook: dict[Literal["path"], str] | None = None
    file: dict[Literal["path"], str] | None = None
    glob: dict[Literal["include"], str] | None = None


class _Environment(Struct, frozen=True):
    dependencies: tuple[str, ...] = ()


class _Settings(Struct):
    id: str | None = None
    name: str | None = None
    libraries: list[_Library] = []
    catalog: str | None = None
    target: str | None = None
    configuration: dict[str, str | bool | int | float | None] = {}
    edition: Edition = "ADVANCED"
    development: bool = True
    continuous: bool = False
    root_path: str | None = None
    environment: _Environment = _Environment()
    event_log: dict[Literal["catalog", "schema", "name"], str] = {}


def read_settings_json(file: Path) -> dict[str, Any]:
    try:
        fields = json.loads(read_text(file))
    except json.JSONDecodeError as error:
        raise DltlabError(
            "INVALID_SETTINGS",
            f"The settings are not valid JSON: {error.msg}.",
            "Look on this line and the one before for a missing or extra comma, quote or bracket.",
            Location(str(file), error.lineno),
        ) from error
    except RecursionError:
        fields = None
    if not isinstance(fields, dict):
        raise _invalid(file, "Pipeline settings are a JSON object, in `{ }`.", "[")
    return fields


def from_fields(fields: Mapping[str, Any], file: Path) -> Pipeline:
    """The pipeline that `file` declares. Its paths are relative to that file."""
    settings = _validate(fields, file)
    name, log = settings.name or file.stem, settings.event_log
    namespace = Namespace(
        _name(settings.catalog or "main", file), _name(settings.target or "default", file)
    )
    log_parts = (log.get("catalog", namespace.catalog), log.get("schema", namespace.schema))
    return Pipeline(
        id=settings.id or pipeline_id(name),
        name=name,
        sources=tuple(dict.fromkeys(_sources(settings.libraries, file))),
        namespace=namespace,
        event_log=namespace.qualify([*log_parts, log["name"]]) if "name" in log else None,
        dependencies=settings.environment.dependencies,
        uses_unity_catalog=settings.catalog not in (None, "hive_metastore"),
        import_roots=(file.parent / (settings.root_path or ""),),
        settings_file=file,
        configuration={key: setting_text(value) for key, value in settings.configuration.items()},
        edition=settings.edition,
        development=settings.development,
        continuous=settings.continuous,
    )


def _name(text: str, file: Path) -> str:
    try:
        return valid_part(text)
    except DltlabError as error:
        raise DltlabError.of(error.problem.at(place_of(file, text))) from None


def _validate(fields: Mapping[str, Any], file: Path) -> _Settings:
    known = [*_Settings.__struct_fields__, "schema", *WITHOUT_EFFECT]
    for key in fields:
        if key in ("ingestion_definition", "gateway_definition", "filters"):
            raise unsupported(f"the setting `{key}`", at=place_of(file, key))
        if key not in known:
            raise _invalid(
                file, f"`{key}` is not a pipeline setting.", key, did_you_mean(key, known)
            )
    if fields.get("schema") and fields.get("target"):
        message = "The settings give both `schema` and `target`, its older name."
        raise _invalid(file, message, "target", "Keep `schema`.")
    given = {key: value for key, value in fields.items() if value is not None}
    given["target"] = fields.get("schema") or fields.get("target")
    given["edition"] = str(given.get("edition", "advanced")).upper()
    try:
        return msgspec.convert(given, _Settings, strict=False)
    except msgspec.ValidationError as error:
        reason, _, place = str(error).partition(" - at ")
        key = re.findall(r"\$\.(\w+)", place)[0]
        example = 'An entry looks like {"file": {"path": "gold.py"}}.'
        message = f"The setting `{key}` is not valid: {reason}."
        raise _invalid(file, message, key, example if key == "libraries" else None) from error


def _sources(libraries: Sequence[_Library], file: Path) -> list[Path]:
    listed = [path for entry in libraries for path in (entry.notebook or entry.file or {}).values()]
    patterns = [pattern for entry in libraries for pattern in (entry.glob or {}).values()]
    if listed and patterns:
        message = "Databricks does not allow `glob` beside `file` or `notebook` in `libraries`."
        raise _invalid(file, message, "glob", "Use one kind of entry.")
    if not listed and not patterns:
        hint = 'Add "libraries": [{"file": {"path": "pipeline.py"}}].'
        raise _invalid(file, "The settings name no source file.", "libraries", hint)
    return [_listed_file(path, file) for path in listed] + [
        match for pattern in patterns for match in _matching_files(pattern, file)
    ]


def _listed_file(path: str, file: Path) -> Path:
    # Exported settings hold workspace paths, which end in the repository's own.
    parts = Path(path).parts
    endings = [Path(*parts[i:]) for i in range(1, len(parts))] if path.startswith("/") else []
    for candidate in (file.parent / ending for ending in [Path(path), *endings]):
        for suffix in ("", *SOURCE_SUFFIXES):
            found = Path(f"{candidate}{suffix}")
            if found.is_file() and found.suffix.lower() in SOURCE_SUFFIXES:
                return found.resolve()
    if (file.parent / path).exists():
        hint = f"List files that end in {', '.join(SOURCE_SUFFIXES)}. For a folder, use `glob`."
        raise _invalid(file, f"`{path}` is not a source file.", path, hint)
    beside = [entry.name for entry in file.parent.iterdir()]
    hint = did_you_mean(Path(path).name, beside) or "Paths start at the settings file's folder."
    raise _invalid(file, f"The source file `{path}` does not exist.", path, hint)


def _matching_files(pattern: str, file: Path) -> list[Path]:
    base = file.parent / pattern.removesuffix("**")
    found = sorted(base.rglob("*")) if base.is_dir() else [base]
    files = [
        path.resolve()
        for path in found
        if path.is_file()
        and path.suffix.lower() in SOURCE_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(base).parts)
    ]
    if not files:
        hint = f"That is {base}. A glob is a file, or a folder and `/**`, from this file's folder."
        raise _invalid(file, f"No source file matches `{pattern}`.", pattern, hint)
    return files


def _invalid(file: Path, message: str, word: str, hint: str | None = None) -> DltlabError:
    return DltlabError("INVALID_SETTINGS", message, hint, place_of(file, word))


def place_of(file: Path, word: str) -> Location:
    lines = enumerate(read_text(file).splitlines(), start=1)
    return Location(str(file), next((number for number, line in lines if word in line), None))
