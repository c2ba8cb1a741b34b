"""A pipeline as the files of a Databricks bundle."""

import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from dltlab.catalog.lab import Lab
from dltlab.catalog.secrets import Secrets
from dltlab.catalog.tables import Catalog
from dltlab.errors import quoted
from dltlab.export.data_files import screen_data_files
from dltlab.export.draft import Draft, contents_of, opened
from dltlab.export.from_bundle import draft_of_bundle
from dltlab.export.from_settings import draft_of_settings
from dltlab.export.private_values import mention_local_paths, refer_to_secrets, require_no_secret
from dltlab.export.production import add_production, schema_field
from dltlab.project.bundles import bundle_declaring
from dltlab.project.discovery import Choices
from dltlab.project.settings import Pipeline

_FIRST_SECTIONS = ("bundle", "sync", "workspace", "variables", "presets", "resources")
# Databricks' CLI reads YAML 1.2, in which `1e3` and `09` are numbers too.
_LIKE_A_NUMBER = re.compile(r"[-+]?(\.?\d[\d_.]*([eE][-+]?\d+)?|0o\d+)")


@dataclass(frozen=True)
class ExportedBundle:
    # By their paths in the bundle.
    files: dict[str, bytes]
    # The user's folder that they come from, and the files that went into them.
    origin: Path
    taken: set[Path]
    # A sentence on the production target, and then how it differs from what the user wrote.
    remarks: list[str]


def bundle_name(pipeline: Pipeline) -> str:
    name = pipeline.bundle_key or pipeline.name
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_") or "pipeline"


def exported_bundle(lab: Lab, pipeline: Pipeline, choices: Choices) -> ExportedBundle:
    """`choices` are those by which the pipeline was found."""
    if pipeline.bundle_key and pipeline.settings_file:
        file = bundle_declaring(pipeline.settings_file)
        draft, target = draft_of_bundle(pipeline, file, pipeline.bundle_key, choices)
        _write_flags(draft, choices, target)
    else:
        draft, target = draft_of_settings(pipeline, bundle_name(pipeline)), "dev"
        _write_flags(draft, Choices(conf=choices.conf, parameters=choices.parameters), None)
    screen_data_files(draft)
    secrets = Secrets(lab)
    refer_to_secrets(draft, secrets)
    mention_local_paths(draft, lab.root)
    own_targets = set(draft.document["targets"]) if pipeline.bundle_key else set()
    summary = add_production(draft, target)
    if set(draft.document["targets"]) != own_targets:
        _mention_other_schemas(draft, lab, pipeline)

    files = {name: contents_of(file) for name, file in sorted(draft.files.items())}
    require_no_secret(files, secrets)
    for folder in draft.folders:
        if not any(Path(name).is_relative_to(folder) for name in files):
            files[f"{folder}/.gitkeep"] = b""
    files["databricks.yml"] = _as_yaml(draft).encode()
    taken = {*draft.files.values(), *draft.settings_files}
    return ExportedBundle(files, draft.origin, taken, [summary, *dict.fromkeys(draft.remarks)])


def _mention_other_schemas(draft: Draft, lab: Lab, pipeline: Pipeline) -> None:
    """The added target changes only the default schema, and the source may name others."""
    own = [t for t in Catalog(lab).entries() if t.owner and t.owner.id == pipeline.id]
    if others := sorted({str(t.name.namespace) for t in own} - {str(pipeline.namespace)}):
        draft.remarks.append(
            f"The source also puts tables in {quoted(others)}, and the new target would name the "
            "same ones. A table belongs to one pipeline, so give `prod` its own catalog or schemas "
            "before you deploy both targets to one workspace."
        )


def _write_flags(draft: Draft, choices: Choices, target: str | None) -> None:
    """They are settings that the user typed. `--var` is not: its place is at each deployment."""
    written = []
    names = {"catalog": choices.catalog, schema_field(draft, target or "dev"): choices.schema}
    for name in filter(names.get, names):
        draft.pipeline(target)[name] = names[name]
        written.append(name)
    for name, given in (("configuration", choices.conf), ("parameters", choices.parameters)):
        if given:
            opened(draft.pipeline(target), name).update(given)
            written += given
    if written:
        place = f"the target `{target}`" if target else "its settings"
        draft.remarks.append(f"What your flags gave for {quoted(written)} is written in {place}.")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "'" if _LIKE_A_NUMBER.fullmatch(data) else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def _as_yaml(draft: Draft) -> str:
    document = draft.document
    first = {name: document[name] for name in _FIRST_SECTIONS if name in document}
    return "\n".join(
        yaml.dump({name: value}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
        for name, value in (first | document).items()
    )
