"""When a table runs again: in a continuous update, and after a failure in Production mode."""

import re
from collections import Counter

from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Kind
from dltlab.errors import SourceError
from dltlab.pipeline.plan.graph import Graph
from dltlab.project.settings import Pipeline

INTERVAL = "pipelines.trigger.interval"
_UNIT_SECONDS = {"millisecond": 0.001, "second": 1, "minute": 60, "hour": 3600, "day": 86400}
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 5, 60


def chosen_interval(graph: Graph, name: TableName) -> float | None:
    dataset = graph.registry.datasets[name]
    settings = {**graph.registry.pipeline.configuration, **dataset.properties, **dataset.spark_conf}
    return _seconds(settings[INTERVAL]) if INTERVAL in settings else None


def interval(graph: Graph, name: TableName) -> float:
    """From one turn to the next. The defaults are shorter than Databricks', for a class."""
    if (chosen := chosen_interval(graph, name)) is not None:
        return chosen
    if graph[name].kind in (Kind.STREAMING_TABLE, Kind.SINK):
        return 1
    return 60 if reads_outside(graph, name) else 5


def reads_outside(graph: Graph, name: TableName) -> bool:
    """Whether it can have new input although no table of the pipeline has changed."""
    is_told = any(graph[each].outside_inputs for each in {name, *graph.views_under(name)})
    return is_told or not graph.upstream_tables(name)


class Retries:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._failures = pipeline, Counter[TableName]()

    def delay(self, name: TableName) -> float | None:
        """Call it at each failure. None if the table is not tried again."""
        self._failures[name] += 1
        allowed = self._pipeline.limit("pipelines.maxFlowRetryAttempts", 2)
        if self._pipeline.continuous:  # Databricks restarts such an update without end
            restarts = self._pipeline.limit("pipelines.numUpdateRetryAttempts", float("inf"))
            allowed += restarts * (allowed + 1)
        if self._pipeline.development or self._failures[name] > allowed:
            return None
        return float(
            min(_FIRST_RETRY_SECONDS * 2 ** (self._failures[name] - 1), _LONGEST_RETRY_SECONDS)
        )

    def note_success(self, name: TableName) -> None:
        del self._failures[name]


def _seconds(text: str) -> float:
    found = re.fullmatch(r"\s*(\d+) *([a-z]+?)s?\s*", text.lower())
    if not found or found[2] not in _UNIT_SECONDS:
        message = f"`{INTERVAL}` is `{text}`, which is not a length of time."
        raise SourceError("INVALID_SETTINGS", message, "Write it like `10 seconds` or `1 hour`.")
    return int(found[1]) * _UNIT_SECONDS[found[2]]
