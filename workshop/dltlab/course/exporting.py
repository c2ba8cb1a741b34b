"""Writes a pipeline as a Databricks bundle."""

import os
import re
from dataclasses import asdict
from pathlib import Path

import yaml

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.catalog.secrets import Secrets
from dltlab.course.backups import Backup, Backups, remove
from dltlab.errors import DltlabError
from dltlab.pipeline.settings import Pipeline
from dltlab.pipeline.sources.notebooks import read_notebook
from dltlab.pipeline.sources.scanning import files_in
from dltlab.text import read_text


def default_folder(lab: Lab, pipeline: Pipeline) -> Path:
    return lab.root / "export" / _key(pipeline)


def export(lab: Lab, pipeline: Pipeline, folder: Path) -> Backup | None:
    """Returns the backup of an earlier export, if it replaced one."""
    root = Path(os.path.commonpath([source.parent for source in pipeline.sources]))
    root = min(
        [root, *(r for r in pipeline.import_roots if root.is_relative_to(r))],
        key=lambda p: len(p.parts),
    )
    sources = {
        f"src/{file.relative_to(root)}": read_text(file) for file in _with_imports(pipeline, root)
    }
    redactor = Secrets(lab).redactor()
    for name in [name for name, text in sources.items() if redactor.text(text) != text]:
        message = f"{name} holds the value of one of the lab's secrets."
        raise DltlabError(
            "SECRET_IN_SOURCE", message, "Read it with `dbutils.secrets.get` instead."
        )
    backup = None
    if folder.exists() and any(folder.iterdir()):
        if folder.resolve() != default_folder(lab, pipeline):
            raise DltlabError("FOLDER_NOT_EMPTY", f"{folder} is not empty.", "Name a new folder.")
        backup = Backups(lab).make("a new export", [default_folder(lab, pipeline)])
        remove(folder)
    for name, text in sources.items():
        replace_file(folder / name, text)
    bundle = _bundle(pipeline, root, Secrets(lab))
    replace_file(
        folder / "databricks.yml", yaml.safe_dump(bundle, sort_keys=False, allow_unicode=True)
    )
    return backup


def _bundle(pipeline: Pipeline, root: Path, secrets: Secrets) -> dict[str, object]:
    references = {
        value: f"{{{{secrets/{scope}/{key}}}}}"
        for scope, keys in secrets.scopes().items()
        for key, value in keys.items()
    }
    libraries = [
        {
            "notebook" if read_notebook(file).is_notebook else "file": {
                "path": f"src/{file.relative_to(root)}"
            }
        }
        for file in pipeline.sources
    ]
    settings = {
        "name": pipeline.name,
        "catalog": "${var.catalog}",
        "schema": "${var.schema}",
        "serverless": True,
        "continuous": pipeline.continuous,
        "root_path": "src",
        "libraries": libraries,
        "configuration": {
            key: references.get(value, value)
            for key, value in pipeline.configuration.items()
            if not key.startswith("dltlab.")
        },
        "environment": {"dependencies": list(pipeline.dependencies)}
        if pipeline.dependencies
        else None,
        "event_log": asdict(pipeline.event_log) if pipeline.event_log else None,
    }
    namespace = pipeline.namespace
    return {
        "bundle": {"name": _key(pipeline)},
        "variables": {
            "catalog": {"default": namespace.catalog},
            "schema": {"default": namespace.schema},
        },
        "resources": {"pipelines": {_key(pipeline): {k: v for k, v in settings.items() if v}}},
        "targets": {"dev": {"default": True, "mode": "development"}},
    }


def _with_imports(pipeline: Pipeline, root: Path) -> list[Path]:
    """The sources, and the Python files beside them that their imports name."""
    files = list(pipeline.sources)
    modules = [file for file in files_in(root) if file.suffix == ".py"]
    for file in files:  # which grows
        code = "\n".join(cell.text for cell in read_notebook(file).code())
        named = set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^\s*(?:from|import) .*", code))))
        files += [
            module
            for module in modules
            if module not in files
            and (module.parent.name if module.stem == "__init__" else module.stem) in named
        ]
    return files


def _key(pipeline: Pipeline) -> str:
    return re.sub(r"[^a-z0-9]+", "_", pipeline.name.lower()).strip("_") or "pipeline"
