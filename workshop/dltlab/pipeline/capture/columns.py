"""Which columns a change-capture flow gives its target, and how to compare them."""

from collections.abc import Iterable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from dltlab.catalog.names import backticked
from dltlab.errors import SourceError, quoted
from dltlab.pipeline.capture.snapshot_function import SnapshotQuery
from dltlab.pipeline.definitions import ChangeCapture, FeedCapture, Flow
from dltlab.pipeline.expectations import as_column
from dltlab.pipeline.schemas import spelled_as

START, END = "__START_AT", "__END_AT"


def captured_schema(flow: Flow, source: DataFrame, first: Flow) -> T.StructType:
    """What the flow writes: for a flow that captures no changes, just what it reads."""
    capture, columns = flow.capture, source.schema.names
    if capture is None:
        return source.schema
    _check_agreement(capture, flow, first)
    keys = spelled_as(capture.keys, columns, "to use as a key")
    if isinstance(capture, FeedCapture):
        spelled_as(capture.columns.names, columns, "to include or exclude")
        spelled_as(capture.ignore_nulls_in.names, columns, "to ignore nulls in")
        columns = capture.columns.among(columns)
        sequence_type = _check_expressions(capture, source)
    else:
        version = snapshot_version(flow)
        sequence_type = source.select(version).schema[0].dataType
    spelled_as(capture.tracked.names, source.schema.names, "to track")
    if dropped := [key for key in keys if key not in columns]:
        message = f"The key {quoted(dropped)} is left out of the target's columns."
        raise SourceError("CDC_KEY_EXCLUDED", message, "A target keeps all its keys.")

    fields = [field for field in source.schema.fields if field.name in columns]
    if capture.scd_type == 2:
        if clash := [name for name in columns if name.upper() in (START, END)]:
            message = f"The source has {quoted(clash)}, which SCD type 2 adds by itself."
            raise SourceError("COLUMN_ALREADY_EXISTS", message, "Rename or exclude it.")
        fields += [T.StructField(START, sequence_type), T.StructField(END, sequence_type)]
    return T.StructType(fields)


def snapshot_version(flow: Flow) -> Column:
    """A function gives each snapshot's version. A named source has the time of the update."""
    if not isinstance(flow.query, SnapshotQuery):
        return F.current_timestamp()
    version = F.lit(flow.query.version)
    return version.cast("long") if isinstance(flow.query.version, int) else version


def comparable(value: str, data_type: T.DataType) -> str:
    """SQL for a value in a form that Spark can compare and sort, as it cannot a map or variant."""
    if "map<" in data_type.simpleString() or "variant" in data_type.simpleString():
        exact = "'yyyy-MM-dd HH:mm:ss.SSSSSS'"
        options = f"map('timestampFormat', {exact}, 'timestampNTZFormat', {exact})"
        return f"to_json(array({value}), {options})"
    return value


def fingerprint(fields: Iterable[T.StructField]) -> Column:
    """One value that is equal for two rows exactly when these fields are."""
    values = [comparable(backticked(field.name), field.dataType) for field in fields]
    return F.expr(f"struct({', '.join(['0', *values])})")


def _check_expressions(capture: FeedCapture, source: DataFrame) -> T.DataType:
    """Has Spark analyse them all, and returns the type of the sequence."""
    for condition in (capture.deletes, capture.truncates, capture.where):
        source = source if condition is None else source.filter(as_column(condition))
    sequence = as_column(capture.sequence_by)
    selected = [sequence, sequence < sequence]
    if capture.columns_to_update is not None:
        selected.append(F.array_contains(as_column(capture.columns_to_update), "column"))
    return source.select(*selected).schema[0].dataType


def _check_agreement(capture: ChangeCapture, flow: Flow, first: Flow) -> None:
    def terms(of: ChangeCapture) -> object:
        return sorted(map(str.lower, of.keys)), of.scd_type, of.tracked

    if first.capture and terms(capture) != terms(first.capture):
        raise SourceError(
            "CDC_FLOWS_DISAGREE",
            f"`{flow.name}` and `{first.name}` write one table, but differ in keys, SCD type "
            "or tracked columns.",
            "Make these the same in both.",
        )
