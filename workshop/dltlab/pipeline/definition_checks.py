"""Refuses what can be seen to be wrong without running a query."""

from dltlab.catalog.tables import Kind
from dltlab.errors import SourceError, did_you_mean
from dltlab.pipeline.definitions import Dataset, Flow
from dltlab.pipeline.events import Notice
from dltlab.pipeline.locations import Span
from dltlab.pipeline.registry import Registry
from dltlab.pipeline.settings import Pipeline


def check_definitions(registry: Registry) -> None:
    for rule in sorted(registry.loose_expectations, key=lambda rule: rule.span.first):
        message = f"The expectation `{rule.name}` is on no table or view, so it checks nothing."
        registry.notify(Notice(message=message, at=rule.span.location))
    for flow in registry.flows:
        _check_flow(registry, flow)
    for dataset in registry.datasets.values():
        check_dataset(registry, dataset)
    if all(dataset.is_view for dataset in registry.datasets.values()):
        raise SourceError(
            "RUN_EMPTY_PIPELINE",
            "The pipeline defines no table.",
            "Put `@dlt.table` above a function that returns a DataFrame, and see that its "
            "file is among the pipeline's sources.",
        )


def _check_flow(registry: Registry, flow: Flow) -> None:
    target, at = registry.datasets.get(flow.target), flow.span.location
    name = registry.short(flow.target)
    if target is None:
        declare = f'Declare it with `dlt.create_streaming_table("{name}")`.'
        raise SourceError(
            "STREAMING_TARGET_NOT_DEFINED",
            f"The flow `{flow.name}` writes to `{name}`, which the pipeline does not define.",
            " ".join(filter(None, [did_you_mean(name, registry.names()), declare])),
            at,
        )
    siblings = registry.flows_into(flow.target)
    if flow.capture and target.kind != Kind.STREAMING_TABLE:
        raise SourceError(
            "INVALID_CDC_TARGET",
            f"Change capture cannot write to `{name}`, which is not a plain streaming table.",
            "Declare the target with `dlt.create_streaming_table`, and give it no query.",
            at,
        )
    if len(siblings) > 1 and target.kind in (Kind.VIEW, Kind.MATERIALIZED_VIEW):
        raise SourceError(
            "INVALID_FLOW_TARGET",
            f"`{name}` is a {target.kind}, so no other flow can write to it.",
            "Make it a streaming table, or `union` the sources in its query.",
            siblings[-1].span.location,
        )
    if type(flow.capture) is not type(siblings[0].capture):
        raise SourceError(
            "MIXED_FLOW_TYPES",
            f"The flows `{siblings[0].name}` and `{flow.name}` write `{name}` in different "
            "ways. Appends, change feeds and snapshots cannot share a target.",
            "Give each a table of its own.",
            at,
        )
    if flow.capture and registry.pipeline.edition == "CORE":
        raise _beyond_edition("Change capture", "PRO", registry.pipeline, flow.span)


def check_dataset(registry: Registry, dataset: Dataset) -> None:
    if not registry.flows_into(dataset.name):
        raise SourceError(
            "PIPELINE_DATASET_WITHOUT_FLOW",
            f"No flow writes to `{registry.short(dataset.name)}`.",
            "Add an `append_flow` or `create_auto_cdc_flow` with it as the target.",
            dataset.span.location,
        )
    if dataset.expectations and registry.pipeline.edition != "ADVANCED":
        span = dataset.expectations[0].span
        raise _beyond_edition("An expectation", "ADVANCED", registry.pipeline, span)
    if dataset.path and registry.pipeline.uses_unity_catalog:
        raise SourceError(
            "PATH_WITH_UNITY_CATALOG",
            "A pipeline that has a `catalog` cannot choose where a table is stored.",
            "Remove the path.",
            dataset.span.location,
        )


def _beyond_edition(feature: str, edition: str, pipeline: Pipeline, span: Span) -> SourceError:
    return SourceError(
        "FEATURE_NOT_IN_EDITION",
        f"{feature} needs the {edition} edition, and the pipeline's is {pipeline.edition}.",
        f'Set "edition": "{edition}" in the settings.',
        span.location,
    )
