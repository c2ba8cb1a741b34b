"""Computes any dataset of a pipeline without writing a table. Streams are read whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from dltlab.catalog.names import TableName
from dltlab.errors import SourceError
from dltlab.pipeline.autoloader.memory import LoaderMemory
from dltlab.pipeline.capture.changes import as_changes
from dltlab.pipeline.capture.columns import END, captured_schema, snapshot_version
from dltlab.pipeline.capture.feed import replay_for, target_rows
from dltlab.pipeline.capture.merge import PRESENT
from dltlab.pipeline.capture.snapshot_function import SnapshotQuery, evaluate_next
from dltlab.pipeline.capture.snapshots import versions
from dltlab.pipeline.definition_checks import check_dataset
from dltlab.pipeline.definitions import Dataset, FeedCapture, SnapshotCapture
from dltlab.pipeline.diagnosis import diagnosed
from dltlab.pipeline.evaluation import (
    EvaluatedFlow,
    Evaluator,
    Lineage,
    UpstreamNeeded,
    cycle_error,
    settings_applied,
)
from dltlab.pipeline.events import Previewed, RuleResult
from dltlab.pipeline.expectations import Rules, describe
from dltlab.pipeline.registry import Registry
from dltlab.pipeline.row_events import rows_of
from dltlab.pipeline.schemas import merged, spelled_as, storable
from dltlab.pipeline.seam.session import Seam
from dltlab.pipeline.seam.sources import Inline, Source, TableRead, relation_of
from dltlab.records import fields_of


@dataclass(frozen=True)
class Computed:
    """Bound frames, to be run inside `Preview.using`."""

    rows: DataFrame
    # Each flow's rows as the expectations meet them.
    unjudged: DataFrame
    flows: list[EvaluatedFlow]
    settings: dict[str, str]


class Preview:
    def __init__(self, seam: Seam, registry: Registry) -> None:
        self.lineage = Lineage()
        self._seam, self._registry = seam, registry
        self._evaluator = Evaluator(seam, registry, self._read_table, self.lineage, is_preview=True)
        self._done: dict[TableName, Computed] = {}
        self._waiting: list[TableName] = []

    def of(self, name: TableName) -> Computed:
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

    def report(self, name: TableName, most_rows: int | None) -> Previewed:
        dataset, computed = self._registry.datasets[name], self.of(name)
        with self.using(name):
            counted = Rules(dataset).measure(computed.unjudged)
            is_captured = any(evaluated.flow.capture for evaluated in computed.flows)
            return Previewed(
                dataset=name,
                sample=rows_of(computed.rows, most_rows),
                rows_in_all=computed.rows.count() if is_captured else counted.written or 0,
                dropped=counted.dropped,
                rules=tuple(
                    RuleResult(
                        **fields_of(describe(rule)), passed=count.passed, failed=count.failed
                    )
                    for rule, count in zip(dataset.expectations, counted.rules, strict=True)
                ),
            )

    @contextmanager
    def using(self, name: TableName) -> Iterator[None]:
        """Where a computed dataset's frames can be run."""
        with (
            diagnosed(self._registry.datasets[name].span),
            self._seam.direct(),
            settings_applied(self._seam, self._done[name].settings),
        ):
            yield

    def _read_table(self, dataset: Dataset, read: TableRead) -> Source:
        if dataset.name in self._waiting:
            raise cycle_error(self._registry, self.lineage, dataset.name)
        if dataset.name not in self._done:
            raise UpstreamNeeded(dataset.name)
        return Inline(relation_of(self._done[dataset.name].rows))

    def _compute(self, dataset: Dataset) -> Computed:
        check_dataset(self._registry, dataset)
        flows = [
            evaluated
            for flow in self._registry.flows_into(dataset.name)
            if (evaluated := evaluate_next(flow, None, self._evaluator, LoaderMemory()))
        ]
        if not flows:
            raise SourceError("NO_COLUMNS", f"`{dataset.name.name}` has no snapshot to show.")
        rules, capture = Rules(dataset), flows[0].flow.capture
        settings = {key: value for flow in flows for key, value in flow.settings.items()}
        with self._seam.direct(), settings_applied(self._seam, settings):
            for evaluated in flows:
                rules.check(evaluated.result.frame)
            kept = [rules.without_dropped(evaluated.result.frame) for evaluated in flows]
            if isinstance(capture, SnapshotCapture):
                rows = self._all_snapshots(flows[0], capture)
            else:
                rows = _captured(flows, kept) if capture else _union(kept)
            # Computed now, under its own settings, as a table would be; not under its readers'.
            rows = rows.localCheckpoint() if settings and not dataset.is_view else rows
        return Computed(rows, _union([each.result.frame for each in flows]), flows, settings)

    def _all_snapshots(self, first: EvaluatedFlow, capture: SnapshotCapture) -> DataFrame:
        evaluated: EvaluatedFlow | None = first
        schema = captured_schema(first.flow, first.result.frame, first.flow)
        rows: DataFrame = self._seam.spark.createDataFrame([], storable(schema))  # type: ignore[arg-type]
        while evaluated:
            flow, snapshot = evaluated.flow, evaluated.result.frame
            if capture.scd_type == 2:
                keys = spelled_as(capture.keys, snapshot.columns, "to use as a key")
                tracked = capture.tracked.among(snapshot.columns)
                changed = versions(rows, snapshot, keys, tracked, snapshot_version(flow))
                closed = rows.filter(F.col(END).isNotNull())
                snapshot = closed.unionByName(changed.drop(PRESENT)).localCheckpoint()
            rows, evaluated = snapshot, None
            if isinstance(flow.query, SnapshotQuery):
                evaluated = evaluate_next(flow, flow.query.version, self._evaluator, LoaderMemory())
        return rows


def _captured(flows: list[EvaluatedFlow], kept: list[DataFrame]) -> DataFrame:
    first = flows[0].flow
    outputs = [captured_schema(each.flow, each.result.frame, first) for each in flows]
    schema = reduce(merged, outputs, StructType())
    captures = [each.flow.capture for each in flows if isinstance(each.flow.capture, FeedCapture)]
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
