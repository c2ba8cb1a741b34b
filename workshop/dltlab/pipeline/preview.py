"""Computes any dataset of a pipeline without writing a table. Streams are read whole."""

from dataclasses import dataclass
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from dltlab.catalog.names import TableName
from dltlab.pipeline.autoloader.memory import LoaderMemory
from dltlab.pipeline.capture.changes import as_changes
from dltlab.pipeline.capture.columns import END, START, captured_schema, snapshot_version
from dltlab.pipeline.capture.feed import replay_for, target_rows
from dltlab.pipeline.capture.merge import PRESENT
from dltlab.pipeline.capture.snapshot_function import evaluate_next
from dltlab.pipeline.definitions import Dataset, FeedCapture
from dltlab.pipeline.diagnosis import diagnosed
from dltlab.pipeline.evaluation import (
    EvaluatedFlow,
    Evaluator,
    Lineage,
    UpstreamNeeded,
    cycle_error,
)
from dltlab.pipeline.expectations import Rules
from dltlab.pipeline.registry import Registry
from dltlab.pipeline.schemas import merged
from dltlab.pipeline.seam.session import Seam
from dltlab.pipeline.seam.sources import Inline, Source, TableRead, relation_of


@dataclass(frozen=True)
class Previewed:
    """Bound frames. Use them under the seam's `direct` and the flows' `settings`."""

    rows: DataFrame
    # The rows as the expectations meet them, with the columns `__broken` and `__kept`.
    judged: DataFrame
    flows: list[EvaluatedFlow]

    @property
    def settings(self) -> dict[str, str]:
        return {key: value for flow in self.flows for key, value in flow.settings.items()}


class Preview:
    def __init__(self, seam: Seam, registry: Registry) -> None:
        self.lineage = Lineage()
        self._seam, self._registry = seam, registry
        self._evaluator = Evaluator(seam, registry, self._read_table, self.lineage, is_preview=True)
        self._done: dict[TableName, Previewed] = {}
        self._waiting: list[TableName] = []

    def of(self, name: TableName) -> Previewed:
        self._waiting = [] if name in self._done else [name]
        while self._waiting:
            try:
                dataset = self._registry.datasets[self._waiting[-1]]
                with diagnosed(dataset.span):
                    self._done[dataset.name] = self._compute(dataset)
                self._waiting.pop()
            except UpstreamNeeded as needed:
                self._waiting.append(needed.name)
        return self._done[name]

    def _read_table(self, dataset: Dataset, read: TableRead) -> Source:
        if dataset.name in self._waiting:
            raise cycle_error(self._registry, self.lineage, dataset.name)
        if dataset.name not in self._done:
            raise UpstreamNeeded(dataset.name)
        return Inline(relation_of(self._done[dataset.name].rows))

    def _compute(self, dataset: Dataset) -> Previewed:
        self._registry.check_dataset(dataset)
        flows = [
            evaluated
            for flow in self._registry.flows_into(dataset.name)
            if (evaluated := evaluate_next(flow, None, self._evaluator, LoaderMemory()))
        ]
        rules = Rules(dataset)
        with self._seam.direct():
            for evaluated in flows:
                rules.check(evaluated.result.frame)
            kept = [rules.without_dropped(evaluated.result.frame) for evaluated in flows]
            judged = _union([rules.with_verdicts(evaluated.result.frame) for evaluated in flows])
            rows = _captured(flows, kept) if flows[0].flow.capture else _union(kept)
        return Previewed(rows, judged, flows)


def _captured(flows: list[EvaluatedFlow], kept: list[DataFrame]) -> DataFrame:
    first = flows[0].flow
    outputs = [captured_schema(each.flow, each.result.frame, first) for each in flows]
    schema = reduce(merged, outputs, StructType())
    captures = [each.flow.capture for each in flows if isinstance(each.flow.capture, FeedCapture)]
    if not captures:  # the first snapshot
        version = snapshot_version(first)
        span = {START: version, END: F.when(F.lit(False), version)}
        return kept[0].withColumns(span) if START in schema.names else kept[0]
    replay = replay_for(schema, captures, {name.lower() for name in schema.names})
    changes = _union(
        [
            as_changes(rows, each.result.schema.names, capture, schema.names)
            for rows, each, capture in zip(kept, flows, captures, strict=True)
        ]
    )
    return target_rows(changes, changes, replay, captures[0]).filter(PRESENT).drop(PRESENT)


def _union(frames: list[DataFrame]) -> DataFrame:
    return reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), frames)
