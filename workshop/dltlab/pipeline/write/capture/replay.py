"""The target rows that a key's changes add up to.

They depend on the set of changes alone. The order of arrival only settles ties.
"""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Observation, Window, WindowSpec
from pyspark.sql import functions as F
from pyspark.sql import types as T

from dltlab.pipeline.frames.schemas import column
from dltlab.pipeline.plan.capture.columns import END, START, fingerprint
from dltlab.pipeline.write.capture.changes import (
    ARRIVAL,
    KEEP,
    KEEP_IF_NULL,
    OPERATION,
    SEQUENCE,
    Operation,
    is_for_all_keys,
    is_upsert,
)
from dltlab.pipeline.write.capture.merge import PRESENT


@dataclass(frozen=True)
class Replay:
    keys: list[str]
    fields: list[T.StructField]
    scd_type: int
    tracked: list[str]
    has_partial_changes: bool
    # Told how many changes share their key, sequence value and arrival with another.
    repeats: Observation | None = None

    def target_rows(self, changes: DataFrame, truncates_in: DataFrame | None) -> DataFrame:
        """`changes` has all the changes of some keys."""
        full = self._with_full_values(self.in_force(changes, truncates_in))
        return self._latest(full) if self.scd_type == 1 else self._history(full)

    def in_force(self, changes: DataFrame, truncates_in: DataFrame | None) -> DataFrame:
        """One change for each key, sequence value and arrival. Those truncated are deletes."""
        changes = changes.filter(~is_for_all_keys())
        if truncates_in is not None:
            changes = _truncated(changes, truncates_in)
        # Within one arrival a delete wins, and then the greatest row: the same one every time.
        tie = Window.partitionBy(*self.key_columns(), SEQUENCE, ARRIVAL).orderBy(
            F.desc(OPERATION), fingerprint(self.fields).desc(), KEEP, KEEP_IF_NULL
        )
        ranked = changes.repartition(*self.key_columns())
        ranked = ranked.withColumn("__rank", F.row_number().over(tie))
        if self.repeats:
            ranked = ranked.observe(self.repeats, F.count_if(F.col("__rank") > 1).alias("count"))
        return ranked.filter("__rank = 1")

    def ties(self, changes: DataFrame, since: int) -> DataFrame:
        """The keys that have differing changes under one sequence value, one of them new."""
        sent = changes.filter(F.col(OPERATION).isin(int(Operation.UPSERT), int(Operation.DELETE)))
        content = F.struct(OPERATION, F.when(is_upsert(), fingerprint(self.fields)))
        is_tie = (F.min(content) != F.max(content)) & (F.max(ARRIVAL) > since)
        counted = sent.groupBy(*self.key_columns(), SEQUENCE).agg(is_tie.alias("__is_tie"))
        return counted.filter("__is_tie").select(*self.key_columns()).distinct()

    def key_columns(self) -> list[Column]:
        return [column(key) for key in self.keys]

    def in_order(self, *within: str) -> WindowSpec:
        """Ties end as in Spark's own AUTO CDC: an upsert wins in type 1, and a delete in type 2."""
        wins = is_upsert() if self.scd_type == 1 else ~is_upsert()
        return Window.partitionBy(*self.key_columns(), *within).orderBy(SEQUENCE, wins, ARRIVAL)

    def _latest(self, changes: DataFrame) -> DataFrame:
        """SCD type 1: a row per key."""
        is_last = F.lead(F.lit(True)).over(self.in_order()).isNull()
        return (
            changes.withColumn("__is_last", is_last)
            .filter("__is_last")
            .select(*(column(field.name) for field in self.fields), is_upsert().alias(PRESENT))
        )

    def _history(self, changes: DataFrame) -> DataFrame:
        """SCD type 2: a row per sequence value, present if its change opens a version.

        The others matter too: a late change can take over a version that one of them opened.
        """
        order = self.in_order()
        is_beaten = F.lead(SEQUENCE).over(order) == F.col(SEQUENCE)
        tracked = fingerprint(field for field in self.fields if field.name in self.tracked)
        repeats = F.lag(is_upsert()).over(order) & F.lag(tracked).over(order).eqNullSafe(tracked)
        opens = is_upsert() & (~repeats.eqNullSafe(True) | _is_manual())
        is_boundary = F.col(PRESENT) | ~is_upsert()
        # Newest first, so that a running window finds what follows a row in a single pass.
        backwards = Window.partitionBy(*self.key_columns()).orderBy(F.desc(SEQUENCE))
        later = backwards.rowsBetween(Window.unboundedPreceding, -1)
        version = Window.partitionBy(*self.key_columns(), END).orderBy(F.desc(SEQUENCE))
        return (
            changes.withColumn("__is_beaten", is_beaten)
            .filter("__is_beaten IS NOT TRUE")
            .withColumn(PRESENT, opens)
            .withColumn(END, F.last(F.when(is_boundary, F.col(SEQUENCE)), True).over(later))
            # A change to untracked columns alone edits its version in place.
            .select(
                *(F.first(column(f.name)).over(version).alias(f.name) for f in self.fields),
                F.col(SEQUENCE).alias(START),
                END,
                PRESENT,
            )
        )

    def _with_full_values(self, changes: DataFrame) -> DataFrame:
        if not self.has_partial_changes:
            return changes
        # A delete ends a key's life: nothing is carried across it.
        lives = changes.withColumn("__life", F.count_if(~is_upsert()).over(self.in_order()))
        life = self.in_order("__life")
        return lives.withColumns(
            {
                field.name: _carried(column(field.name), field.dataType, field.name.lower(), life)
                for field in self.fields
                if field.name not in self.keys
            }
        )


def _is_manual() -> Column:
    return F.col(OPERATION) == int(Operation.MANUAL)


def _truncated(changes: DataFrame, log: DataFrame) -> DataFrame:
    """A truncate deletes what comes up to it in sequence, whenever that arrives."""

    def moment(counts_arrival: Column) -> Column:
        return F.struct(SEQUENCE, F.when(counts_arrival, F.col(ARRIVAL)).alias(ARRIVAL))

    is_truncate = F.col(OPERATION) == int(Operation.TRUNCATE)
    last = log.filter(is_for_all_keys()).agg(F.max(moment(is_truncate)).alias("__cut"))
    is_gone = moment(_is_manual()) < F.col("__cut")
    operation = F.when(is_gone, int(Operation.DELETE)).otherwise(F.col(OPERATION))
    return changes.crossJoin(F.broadcast(last)).withColumn(OPERATION, operation)


def _carried(value: Column, data_type: T.DataType, name: str, life: WindowSpec) -> Column:
    """The value that the last change to set it gave, field by field in a struct."""
    is_kept = F.array_contains(KEEP, name) | (F.array_contains(KEEP_IF_NULL, name) & value.isNull())
    # Wrapped, so that a NULL which was really set is not skipped.
    given = F.when(is_upsert() & ~is_kept, F.struct(value.alias("value")))
    latest = F.last(given, True).over(life)["value"]
    if not isinstance(data_type, T.StructType):
        return latest
    fields = [_carried(value[f.name], f.dataType, name, life).alias(f.name) for f in data_type]
    return F.when(latest.isNotNull(), F.struct(*fields))
