"""Applies whole snapshots to a target. Applying the same one twice changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from operator import and_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from dltlab.catalog.names import backticked
from dltlab.errors import SourceError
from dltlab.pipeline.capture.columns import END, START, fingerprint, snapshot_version
from dltlab.pipeline.capture.merge import PRESENT, merge
from dltlab.pipeline.capture.snapshot_function import SnapshotQuery, evaluate_next, remember_version
from dltlab.pipeline.diagnosis import diagnosed
from dltlab.pipeline.evaluation import EvaluatedFlow, Evaluator, settings_applied
from dltlab.pipeline.events import Event
from dltlab.pipeline.flow_state import FlowState
from dltlab.pipeline.planning import TablePlan
from dltlab.pipeline.schemas import column, merged, spelled_as
from dltlab.pipeline.seam.session import Seam
from dltlab.pipeline.writers.appending import check_batch_views


@dataclass
class Snapshots:
    seam: Seam
    plan: TablePlan
    target: str
    state: FlowState
    emit: Callable[[Event], None]

    def take(self, first: EvaluatedFlow, evaluator: Evaluator) -> None:
        """Takes a named source's one snapshot, or all that a function has to give."""
        evaluated: EvaluatedFlow | None = first
        while evaluated:
            flow = evaluated.flow
            with diagnosed(flow.span), settings_applied(self.seam, evaluated.settings):
                check_batch_views(evaluated, self.emit)
                self._apply(evaluated)
            if not isinstance(flow.query, SnapshotQuery):
                return
            remember_version(flow, flow.query.version, self.state)
            evaluated = evaluate_next(flow, flow.query.version, evaluator, self.plan.memory)

    def _apply(self, evaluated: EvaluatedFlow) -> None:
        flow, snapshot = evaluated.flow, evaluated.result.frame
        assert flow.capture
        keys = spelled_as(flow.capture.keys, snapshot.columns, "to use as a key")
        _refuse_repeated_keys(snapshot, keys)
        stored = self._stored_with_columns_of(snapshot)
        if flow.capture.scd_type == 1:
            gone = _joined(stored, snapshot, keys, "anti").select(*map(column, snapshot.columns))
            rows = _marked(snapshot, True).unionByName(_marked(gone, False))
            merge(rows, self.target, keys)
            return
        is_named = not isinstance(flow.query, SnapshotQuery)
        version = F.lit(datetime.now(UTC)) if is_named else snapshot_version(flow)
        tracked = flow.capture.tracked.among(snapshot.columns)
        merge(versions(stored, snapshot, keys, tracked, version), self.target, [*keys, START])

    def _stored_with_columns_of(self, snapshot: DataFrame) -> DataFrame:
        """A later snapshot of the same update may bring a new column."""
        reader = self.seam.spark.read.format("delta")
        schema = reader.load(self.target).schema
        if len(merged(schema, snapshot.schema)) > len(schema):
            snapshot.limit(0).write.save(self.target, "delta", "append", mergeSchema=True)
        return reader.load(self.target)


def versions(
    stored: DataFrame, snapshot: DataFrame, keys: list[str], tracked: list[str], version: Column
) -> DataFrame:
    """The versions that a snapshot opens, continues or closes."""
    columns = list(map(column, snapshot.columns))
    content = fingerprint(field for field in snapshot.schema if field.name in tracked)
    new = snapshot.withColumn("__content", content)
    current = stored.filter(F.col(END).isNull()).select(*columns, START)
    current = current.withColumn("__content", content)
    same = [*keys, "__content"]
    closed = _joined(current, new, same, "anti").withColumn(END, version)
    opened_or_continued = _joined(new, current, same, "left").select(
        *(F.col(f"one.{backticked(name)}") for name in snapshot.columns),
        F.coalesce(F.col(f"other.{START}"), version).alias(START),
        F.when(F.lit(False), version).alias(END),
    )
    return _marked(opened_or_continued.unionByName(closed.drop("__content")), True)


def _joined(one: DataFrame, other: DataFrame, on: list[str], how: str) -> DataFrame:
    same = [F.col(f"one.{name}").eqNullSafe(F.col(f"other.{name}")) for name in map(backticked, on)]
    return one.alias("one").join(other.alias("other"), reduce(and_, same), how)


def _marked(rows: DataFrame, is_present: bool) -> DataFrame:
    return rows.withColumn(PRESENT, F.lit(is_present))


def _refuse_repeated_keys(snapshot: DataFrame, keys: list[str]) -> None:
    counted = snapshot.groupBy(*map(column, keys)).agg(F.count("*").alias("__rows"))
    if repeated := counted.filter("__rows > 1").first():
        key = ", ".join(f"{name}={repeated[name]}" for name in keys)
        raise SourceError(
            "APPLY_CHANGES_FROM_SNAPSHOT_ERROR.DUPLICATE_KEY_VIOLATION",
            f"The snapshot has {repeated['__rows']} rows with the key {key}.",
            "A snapshot has one row per key. Add a key column, or remove the duplicates.",
        )
