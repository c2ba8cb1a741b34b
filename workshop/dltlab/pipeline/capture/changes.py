"""A change feed's rows in one form, and the target rows that a key's changes add up to.

The result depends on the set of changes alone, never on the order in which they arrived.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from pyspark.sql import Column, DataFrame, Window, WindowSpec
from pyspark.sql import functions as F
from pyspark.sql import types as T

from dltlab.pipeline.capture.columns import END, START, fingerprint
from dltlab.pipeline.capture.merge import PRESENT
from dltlab.pipeline.definitions import Expression, FeedCapture
from dltlab.pipeline.expectations import as_column
from dltlab.pipeline.schemas import column
from dltlab.pipeline.signals import record_text, signal

SEQUENCE, OPERATION = "__sequence", "__operation"
# The columns that a change leaves as they were: if it holds NULL there, or in any case.
KEEP_IF_NULL, KEEP = "__keep_if_null", "__keep"


class Operation(IntEnum):
    UPSERT = 0
    DELETE = 1
    TRUNCATE = 2


def as_changes(
    rows: DataFrame, source_columns: list[str], capture: FeedCapture, target: Sequence[str]
) -> DataFrame:
    def holds(condition: Expression | None) -> Column:
        return F.lit(False) if condition is None else F.coalesce(as_column(condition), F.lit(False))

    def refuse(code: str, reason: str, hint: str) -> Column:
        row = record_text(*map(column, source_columns))
        message = F.concat(F.lit(f"{reason}\nRow: "), row)
        return signal("refusal", code=F.lit(code), message=message, hint=F.lit(hint))

    sequence = as_column(capture.sequence_by)
    checked = F.when(
        sequence.isNull(),
        refuse(
            "APPLY_CHANGES_NULL_SEQUENCE",
            "A change has no sequence value, so it has no place among the others.",
            "Drop such rows with an expectation on the source, or sequence by another column.",
        ),
    )
    if capture.where is not None:
        reason = "A change does not meet `where`, which is a promise and not a filter."
        hint = "Filter the source in a view."
        checked = checked.when(~holds(capture.where), refuse("APPLY_CHANGES_WHERE", reason, hint))

    lowered = [name.lower() for name in target]
    keep = F.array().cast("array<string>")
    if capture.columns_to_update is not None:
        listed = F.transform(as_column(capture.columns_to_update), F.lower)
        keep = F.coalesce(F.array_except(F.lit(lowered), listed), keep)
    operation = (
        F.when(holds(capture.truncates), int(Operation.TRUNCATE))
        .when(holds(capture.deletes), int(Operation.DELETE))
        .otherwise(int(Operation.UPSERT))
    )
    return rows.filter(checked.otherwise(True)).select(
        operation.alias(OPERATION),
        sequence.alias(SEQUENCE),
        F.lit(capture.ignore_nulls_in.among(lowered)).cast("array<string>").alias(KEEP_IF_NULL),
        keep.alias(KEEP),
        *map(column, capture.columns.among(source_columns)),
    )


@dataclass(frozen=True)
class Replay:
    """Replays all the changes of some keys."""

    keys: list[str]
    fields: list[T.StructField]
    tracked: list[str]
    has_partial_changes: bool

    def latest(self, changes: DataFrame) -> DataFrame:
        """SCD type 1: a row per key."""
        is_last = F.lead(F.lit(True)).over(self._in_order()).isNull()
        return (
            self._with_full_values(changes)
            .withColumn("__is_last", is_last)
            .filter("__is_last")
            .select(*(column(field.name) for field in self.fields), _is_upsert().alias(PRESENT))
        )

    def history(self, changes: DataFrame) -> DataFrame:
        """SCD type 2: a row per change, present if that change opens a version.

        The others matter too: a late change can take over a version that one of them opened.
        """
        order = self._in_order()
        tracked = fingerprint(field for field in self.fields if field.name in self.tracked)
        opens = _is_upsert() & ~(
            F.lag(OPERATION).over(order).eqNullSafe(int(Operation.UPSERT))
            & F.lag(tracked).over(order).eqNullSafe(tracked)
        )
        is_boundary = F.col(PRESENT) | ~_is_upsert()
        # Newest first, so that a running window finds what follows a row in a single pass.
        backwards = Window.partitionBy(*self._keys()).orderBy(F.desc(SEQUENCE))
        later = backwards.rowsBetween(Window.unboundedPreceding, -1)
        version = Window.partitionBy(*self._keys(), END).orderBy(F.desc(SEQUENCE))
        return (
            self._with_full_values(changes)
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

    def ties(self, changes: DataFrame) -> DataFrame:
        """The keys that have differing changes under one sequence value."""
        variants = F.count_distinct(F.struct(OPERATION, fingerprint(self.fields)))
        counted = changes.groupBy(*self._keys(), SEQUENCE).agg(variants.alias("__variants"))
        return counted.filter("__variants > 1").select(*self._keys()).distinct()

    def _with_full_values(self, changes: DataFrame) -> DataFrame:
        # Of changes that tie, a delete wins, and then the greatest row: the same one every time.
        tie = Window.partitionBy(*self._keys(), SEQUENCE).orderBy(
            F.desc(OPERATION), fingerprint(self.fields).desc(), KEEP, KEEP_IF_NULL
        )
        ranked = changes.repartition(*self._keys()).withColumn("__rank", F.row_number().over(tie))
        distinct = ranked.filter("__rank = 1")
        if not self.has_partial_changes:
            return distinct
        # A delete ends a key's life: nothing is carried across it.
        lives = distinct.withColumn("__life", F.count_if(~_is_upsert()).over(self._in_order()))
        life = Window.partitionBy(*self._keys(), "__life").orderBy(SEQUENCE)
        return lives.withColumns(
            {
                field.name: _carried(column(field.name), field.dataType, field.name.lower(), life)
                for field in self.fields
                if field.name not in self.keys
            }
        )

    def _keys(self) -> list[Column]:
        return [column(key) for key in self.keys]

    def _in_order(self) -> WindowSpec:
        return Window.partitionBy(*self._keys()).orderBy(SEQUENCE)


def _is_upsert() -> Column:
    return F.col(OPERATION) == int(Operation.UPSERT)


def _carried(value: Column, data_type: T.DataType, name: str, life: WindowSpec) -> Column:
    """The value that the last change to set it gave, field by field in a struct."""
    is_kept = F.array_contains(KEEP, name) | (F.array_contains(KEEP_IF_NULL, name) & value.isNull())
    # Wrapped, so that a NULL which was really set is not skipped.
    given = F.when(_is_upsert() & ~is_kept, F.struct(value.alias("value")))
    latest = F.last(given, True).over(life)["value"]
    if not isinstance(data_type, T.StructType):
        return latest
    fields = [_carried(value[f.name], f.dataType, name, life).alias(f.name) for f in data_type]
    return F.when(latest.isNotNull(), F.struct(*fields))
