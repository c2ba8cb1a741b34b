"""Computes any dataset of a pipeline without writing a table. Streams are read whole."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from dltlab.catalog.names import TableName
from dltlab.events import Previewed, Rows, RuleResult
from dltlab.pipeline.autoloader.memory import LoaderMemory
from dltlab.pipeline.declare.checks import check_dataset
from dltlab.pipeline.declare.definitions import Dataset, FeedCapture, Flow
from dltlab.pipeline.declare.registry import Registry
from dltlab.pipeline.diagnosis.problems import diagnosed
from dltlab.pipeline.frames.plan_nodes import relation_of
from dltlab.pipeline.frames.schemas import merged, spelled_as
from dltlab.pipeline.plan.capture.columns import (
    END,
    START,
    captured_schema,
    sequence_type_of,
    snapshot_version,
)
from dltlab.pipeline.plan.capture.planning import terms_of
from dltlab.pipeline.plan.evaluation import EvaluatedFlow, Evaluator
from dltlab.pipeline.plan.expectations import Rules, describe
from dltlab.pipeline.plan.graph import Graph
from dltlab.pipeline.plan.inputs import inputs_first, stored
from dltlab.pipeline.plan.table_plans import in_window
from dltlab.pipeline.seam.reads import Inline
from dltlab.pipeline.seam.session import Seam
from dltlab.pipeline.write.capture.changes import ARRIVAL, feed_changes, snapshot_changes
from dltlab.pipeline.write.capture.merge import PRESENT
from dltlab.pipeline.write.capture.replay import Replay
from dltlab.pipeline.write.capture.snapshots import versions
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
    def __init__(self, seam: Seam, registry: Registry, *, reads_stored: bool = False) -> None:
        """With `reads_stored`, a query reads the tables that exist, and does not compute them."""
        self._seam, self._registry = seam, registry
        self._evaluator = Evaluator(seam, Graph.of(registry), is_preview=True)
        self._done: dict[TableName, Computed] = {}
        for name, dataset in registry.datasets.items() if reads_stored else ():
            if not dataset.is_view and seam.catalog.get(name):
                self._evaluator.ready[name] = partial(stored, seam, name)

    def of(self, name: TableName) -> Computed:
        if name not in self._done:
            inputs_first(name, self._visit)
        return self._done[name]

    def report(self, name: TableName, read: Callable[[DataFrame], Rows]) -> Previewed:
        dataset, computed = self._registry.datasets[name], self.of(name)
        with self.using(name):
            counted = Rules(dataset).measure(computed.unjudged)
            is_captured = any(evaluated.flow.capture for evaluated in computed.flows)
            return Previewed(
                dataset=name,
                sample=read(computed.rows),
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
            self._seam.applying(self._done[name].settings),
        ):
            yield

    def _visit(self, name: TableName) -> None:
        with diagnosed(self._registry.datasets[name].span):
            computed = self._done[name] = self._compute(self._registry.datasets[name])
        self._evaluator.ready.setdefault(name, lambda _: Inline(relation_of(computed.rows)))

    def _compute(self, dataset: Dataset) -> Computed:
        check_dataset(self._registry, dataset)
        declared = self._registry.flows_into(dataset.name)
        flows = [evaluated for flow in declared for evaluated in self._evaluations(flow)]
        rules = Rules(dataset)
        settings = {key: value for flow in flows for key, value in flow.settings.items()}
        with self._seam.direct(), self._seam.applying(settings):
            for evaluated in flows:
                rules.check(evaluated.result.frame)
            kept = [
                in_window(each)
                if each.flow.replace_where is not None
                else rules.without_dropped(each.result.frame)
                for each in flows
            ]
            if any(isinstance(flow.capture, FeedCapture) for flow in declared):
                rows = _captured(flows, kept)
            else:
                rows = _after_snapshots(flows, kept) if declared[0].capture else _union(kept)
            # Computed now, under its own settings, as a table would be; not under its readers'.
            rows = rows.localCheckpoint() if settings and not dataset.is_view else rows
        is_windowed = declared[0].replace_where is not None  # and so has no rules
        unjudged = rows if is_windowed else _union([each.result.frame for each in flows])
        return Computed(rows, unjudged, flows, settings)

    def _evaluations(self, flow: Flow) -> Iterator[EvaluatedFlow]:
        """One, or for a snapshot function one for each snapshot."""
        evaluate = partial(self._evaluator.evaluate, flow, LoaderMemory())
        evaluated = evaluate()
        while evaluated:
            yield self._evaluator.analysed(evaluated)
            evaluated = None if evaluated.version is None else evaluate(evaluated.version)


def _captured(flows: list[EvaluatedFlow], kept: list[DataFrame]) -> DataFrame:
    terms, sequence_type = terms_of([each.flow for each in flows], flows), sequence_type_of(flows)
    outputs = [captured_schema(each, flows[0].flow) for each in flows]
    fields = [f for f in reduce(merged, outputs, StructType()) if f.name not in (START, END)]
    names = [field.name for field in fields]
    keys, tracked = spelled_as(terms.keys, names, "to use as a key"), terms.tracked_among(names)
    changes = _union(
        [
            feed_changes(rows, each.flow, names, sequence_type)
            if isinstance(each.flow.capture, FeedCapture)
            else snapshot_changes(rows, snapshot_version(each).cast(sequence_type))
            for rows, each in zip(kept, flows, strict=True)
        ]
    ).withColumn(ARRIVAL, F.lit(0))
    replay = Replay(keys, fields, terms.scd_type, tracked, terms.has_partial_changes)
    return replay.target_rows(changes, changes).filter(PRESENT).drop(PRESENT)


def _after_snapshots(flows: list[EvaluatedFlow], kept: list[DataFrame]) -> DataFrame:
    first = flows[0].flow
    assert first.capture
    if first.capture.scd_type == 1:
        return kept[-1]
    schema = merged(captured_schema(flows[0], first), StructType())
    rows: DataFrame = kept[0].sparkSession.createDataFrame([], schema)
    for evaluated, snapshot in zip(flows, kept, strict=True):
        keys = spelled_as(first.capture.keys, snapshot.columns, "to use as a key")
        tracked = first.capture.tracked.among(snapshot.columns)
        changed = versions(rows, snapshot, keys, tracked, snapshot_version(evaluated))
        closed = rows.filter(F.col(END).isNotNull())
        rows = closed.unionByName(changed.drop(PRESENT)).localCheckpoint()
    return rows


def _union(frames: list[DataFrame]) -> DataFrame:
    return reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), frames)
