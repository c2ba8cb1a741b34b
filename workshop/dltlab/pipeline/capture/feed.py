"""Applies change feeds to a target, in two steps that are each safe to interrupt.

The flows append their changes to a hidden Delta log, exactly once. Then the keys with new changes
are replayed from that log, and merged into the target; repeating this changes nothing.
"""

import json
from collections.abc import Callable
from functools import reduce
from operator import and_

from msgspec import Struct
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.connect.session import SparkSession
from pyspark.sql.types import StructType

from dltlab.catalog.names import backticked
from dltlab.catalog.tables import delta_version
from dltlab.errors import SourceError
from dltlab.pipeline.capture import key_ranges
from dltlab.pipeline.capture.changes import OPERATION, SEQUENCE, Operation, Replay, as_changes
from dltlab.pipeline.capture.columns import END, START
from dltlab.pipeline.capture.merge import Merged, merge
from dltlab.pipeline.definitions import FeedCapture
from dltlab.pipeline.evaluation import EvaluatedFlow
from dltlab.pipeline.events import Counted, Event, Notice
from dltlab.pipeline.flow_state import FlowState
from dltlab.pipeline.planning import TablePlan
from dltlab.pipeline.schemas import column, spelled_as
from dltlab.pipeline.writers.appending import Destination, hidden_table_options
from dltlab.records import from_json, to_json

_ARRIVAL = "__arrival"
_TIES_SHOWN = 5
# Files are sorted by key whenever the log has doubled, so that an update opens only a few.
_CLUSTER_FROM_BYTES = 2**20


class _Progress(Struct):
    terms: str = ""
    applied_version: int = -1
    clustered_bytes: int = 0


class ChangeFeed:
    def __init__(
        self,
        spark: SparkSession,
        plan: TablePlan,
        target: str,
        state: FlowState,
        emit: Callable[[Event], None],
    ) -> None:
        self._spark, self._plan, self._target = spark, plan, target
        self._state, self._emit = state, emit
        self._log = state.folder / "changes"
        self._progress = from_json(state.recall("capture") or "{}", _Progress)
        self._captures = [_capture(evaluated) for evaluated in plan.flows]
        self._replay = replay_for(plan.schema, self._captures, _written_columns(plan))
        self._check_terms()

    def destination(self, evaluated: EvaluatedFlow) -> Destination:
        arrival = F.lit(self._progress.applied_version + 1).alias(_ARRIVAL)
        target = [field.name for field in self._replay.fields]

        def convert(rows: DataFrame) -> DataFrame:
            changes = as_changes(rows, evaluated.result.schema.names, _capture(evaluated), target)
            # Delta keeps statistics on the first columns only.
            first = [OPERATION, *self._replay.keys]
            others = changes.drop(*first)
            return changes.select(arrival, *map(column, first + others.columns))

        options = hidden_table_options(self._log, self._plan.dataset)
        return Destination(options, convert=convert, counts_rows=False)

    def apply(self) -> None:
        merged = Merged()
        if delta_version(self._log) > self._progress.applied_version:
            merged = self._apply_new_changes()
            self._cluster_if_grown()
            self._progress.applied_version = delta_version(self._log)
            self._state.remember("capture", to_json(self._progress))
        name, flow = self._plan.dataset.name, self._plan.flows[0].flow.name
        self._emit(
            Counted(dataset=name, flow=flow, upserted=merged.upserted, deleted=merged.deleted)
        )

    def _apply_new_changes(self) -> Merged:
        replay, stored = self._replay, self._spark.read.format("delta").load(str(self._log))
        log = _with_fields(stored, replay)
        new = log.filter(F.col(_ARRIVAL) > self._progress.applied_version)
        is_truncate = F.col(OPERATION) == int(Operation.TRUNCATE)
        keys = new.select(*map(column, replay.keys), is_truncate.alias("__is_truncate")).distinct()
        listed = keys.limit(key_ranges.MOST_KEYS + 1).collect()
        if not listed:
            return Merged()

        may_truncate = any(capture.truncates is not None for capture in self._captures)
        is_cut = len(listed) > key_ranges.MOST_KEYS
        changes, within = log, "TRUE"
        if not any(key["__is_truncate"] for key in listed) and not (is_cut and may_truncate):
            fields = [field for field in replay.fields if field.name in replay.keys]
            within = key_ranges.covering(listed, fields, "target.")
            near = log.filter(key_ranges.covering(listed, fields)).alias("log")
            same_key = [
                F.col(f"log.{key}").eqNullSafe(F.col(f"new.{key}"))
                for key in map(backticked, replay.keys)
            ]
            changes = near.join(new.alias("new"), reduce(and_, same_key), "semi")
        self._report_ties(new.filter(~is_truncate))
        rows = target_rows(changes, log if may_truncate else None, replay, self._captures[0])
        history = [START] if self._captures[0].scd_type == 2 else []
        return merge(rows, self._target, replay.keys + history, within)

    def _report_ties(self, new: DataFrame) -> None:
        ties = self._replay.ties(new).sort(*map(column, self._replay.keys))
        if keys := ties.limit(_TIES_SHOWN + 1).collect():
            shown = "; ".join(
                ", ".join(f"{name}={value}" for name, value in key.asDict().items())
                for key in keys[:_TIES_SHOWN]
            )
            message = (
                f"`{self._plan.dataset.name.name}` got differing changes with the same key and "
                f"sequence value: {shown}{'; and more' if len(keys) > _TIES_SHOWN else ''}. "
                "A delete wins here, then the greatest row; Databricks may choose another. "
                "Add a tie-breaker with `sequence_by=struct(...)`."
            )
            self._emit(Notice(message=message, at=self._plan.flows[0].flow.span.location))

    def _cluster_if_grown(self) -> None:
        size = sum(file.stat().st_size for file in self._log.glob("*.parquet"))
        if size < max(_CLUSTER_FROM_BYTES, 2 * self._progress.clustered_bytes):
            return
        partitions = self._plan.shape.partition_columns
        for path, skipped in ((self._log, ()), (self._target, partitions)):
            # The first 32 columns have statistics, and only those can be sorted by.
            columns = self._spark.read.format("delta").load(str(path)).columns[:32]
            keys = [key for key in self._replay.keys if key in columns and key not in skipped]
            if keys:
                order = ", ".join(map(backticked, keys))
                self._spark.sql(f"OPTIMIZE delta.{backticked(path)} ZORDER BY ({order})")
        self._progress.clustered_bytes = sum(f.stat().st_size for f in self._log.glob("*.parquet"))

    def _check_terms(self) -> None:
        terms = json.dumps([sorted(map(str.lower, self._replay.keys)), self._captures[0].scd_type])
        is_appended_to = not self._progress.terms and delta_version(self._target) > 0
        if self._progress.terms not in ("", terms) or is_appended_to:
            raise SourceError(
                "CDC_TERMS_CHANGED",
                f"`{self._plan.dataset.name.name}` holds rows that were captured with other "
                "keys, as another SCD type, or in another way.",
                "Rebuild it with `--full-refresh`.",
            )
        if not self._progress.terms:
            self._progress.terms = terms
            self._state.remember("capture", to_json(self._progress))


def replay_for(schema: StructType, captures: list[FeedCapture], written: set[str]) -> Replay:
    fields = [f for f in schema if f.name not in (START, END) and f.name.lower() in written]
    names = [field.name for field in fields]
    return Replay(
        keys=spelled_as(captures[0].keys, names, "to use as a key"),
        fields=fields,
        tracked=captures[0].tracked.among(names),
        has_partial_changes=any(
            capture.ignores_nulls or capture.columns_to_update is not None for capture in captures
        ),
    )


def _with_fields(changes: DataFrame, replay: Replay) -> DataFrame:
    """A column that no change has brought yet is NULL."""
    present = {name.lower() for name in changes.columns}
    lacking = [field for field in replay.fields if field.name.lower() not in present]
    nulls = {field.name: F.lit(None).cast(field.dataType) for field in lacking}
    return changes.withColumns(nulls) if nulls else changes


def target_rows(
    changes: DataFrame, truncates_in: DataFrame | None, replay: Replay, capture: FeedCapture
) -> DataFrame:
    is_truncate = F.col(OPERATION) == int(Operation.TRUNCATE)
    changes = changes.filter(~is_truncate)
    if truncates_in is not None:
        # A truncate deletes what comes before it in sequence, whenever that arrives.
        last = truncates_in.filter(is_truncate).agg(F.max(SEQUENCE).alias("__truncated_at"))
        is_gone = F.col(SEQUENCE) <= F.col("__truncated_at")
        operation = F.when(is_gone, int(Operation.DELETE)).otherwise(F.col(OPERATION))
        changes = changes.crossJoin(F.broadcast(last)).withColumn(OPERATION, operation)
    return replay.latest(changes) if capture.scd_type == 1 else replay.history(changes)


def _written_columns(plan: TablePlan) -> set[str]:
    return {
        name.lower()
        for evaluated in plan.flows
        for name in _capture(evaluated).columns.among(evaluated.result.schema.names)
    }


def _capture(evaluated: EvaluatedFlow) -> FeedCapture:
    assert isinstance(evaluated.flow.capture, FeedCapture)
    return evaluated.flow.capture
