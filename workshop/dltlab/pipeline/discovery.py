"""From what a user names on the command line to the pipeline that it stands for."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dltlab.catalog.names import Namespace, valid_part
from dltlab.errors import DltlabError, did_you_mean
from dltlab.pipeline.settings import (
    SOURCE_SUFFIXES,
    Pipeline,
    from_fields,
    pipeline_id,
    read_settings_json,
)


def find_pipeline(sources: Sequence[Path]) -> Pipeline:
    """`sources` is one settings file, or any number of source files and folders."""
    for source in sources:
        if not source.exists():
            beside = [entry.name for entry in source.parent.glob("*")]
            raise DltlabError(
                "SOURCE_NOT_FOUND", f"There is no file {source}.", did_you_mean(source.name, beside)
            )
    sources = [source.resolve() for source in sources]
    if len(sources) == 1 and sources[0].suffix.lower() == ".json":
        return from_fields(read_settings_json(sources[0]), sources[0])
    files = [file for source in sources for file in _source_files(source)]
    return Pipeline(id="", name=sources[0].stem, sources=tuple(dict.fromkeys(files)))


def with_overrides(
    pipeline: Pipeline,
    catalog: str | None = None,
    schema: str | None = None,
    configuration: Mapping[str, str] | None = None,
) -> Pipeline:
    namespace = Namespace(
        valid_part(catalog or pipeline.namespace.catalog),
        valid_part(schema or pipeline.namespace.schema),
    )
    return pipeline.model_copy(
        update={
            # Loose files make one pipeline per schema, however many of them are given.
            "id": pipeline.id if pipeline.settings_file else pipeline_id(str(namespace)),
            "namespace": namespace,
            "configuration": pipeline.configuration | dict(configuration or {}),
        }
    )


def _source_files(source: Path) -> list[Path]:
    found = sorted(source.iterdir()) if source.is_dir() else [source]
    files = [file for file in found if file.suffix.lower() in SOURCE_SUFFIXES]
    if not files:
        raise DltlabError(
            "NOT_PIPELINE_SOURCE",
            f"{source} is not pipeline source.",
            f"Name {', '.join(SOURCE_SUFFIXES)} files, a folder of them, or one settings file.",
        )
    return files
