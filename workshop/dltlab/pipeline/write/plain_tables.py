"""Writes a new, plain Delta table as Spark's Parquet files and one commit by delta-rs.

Spark's Delta writer takes three times as long over a small table. A plain one has nothing that a
writer must enforce, compute or declare in its protocol.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import pyarrow.parquet
from deltalake import Schema
from deltalake.transaction import AddAction, create_table_with_add_actions
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from dltlab.catalog.tables import Shape

_PLAIN_TYPES = (
    *(T.BooleanType, T.IntegralType, T.FractionalType),
    *(T.BinaryType, T.DateType, T.TimestampType),
)
_WRITE_OPTIONS = {
    # The commit makes the files count, so Hadoop need not move them twice or mark its success.
    "mapreduce.fileoutputcommitter.algorithm.version": "2",
    "mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
}


def is_plain(shape: Shape, schema: T.StructType, settings: Mapping[str, str]) -> bool:
    """`settings` are all that the pipeline has made, among which may be defaults for tables."""
    is_told_to_delta = any("delta" in key.lower() for key in (*shape.properties, *settings))
    has_layout = shape.partition_columns or shape.declared_columns
    return not (is_told_to_delta or has_layout) and _is_plain_type(schema)


def write_plain(rows: DataFrame, schema: T.StructType, shape: Shape, folder: Path) -> None:
    rows.write.options(**_WRITE_OPTIONS).parquet(str(folder))
    create_table_with_add_actions(
        str(folder),
        Schema.from_json(schema.toNullable().json()),
        list(map(_added, sorted(folder.glob("*.parquet")))),
        description=shape.comment,
        configuration=shape.properties,
    )


def _added(file: Path) -> AddAction:
    """Without least and greatest values: Parquet's leave NaN out, and Delta would skip by them."""
    status, rows = file.stat(), pyarrow.parquet.read_metadata(file).num_rows
    stats = json.dumps({"numRecords": rows})
    return AddAction(file.name, status.st_size, {}, status.st_mtime_ns // 10**6, True, stats)


def _is_plain_type(kind: T.DataType) -> bool:
    match kind:
        case T.StructType():
            return bool(kind.fields) and all(
                field.metadata.keys() <= {"comment"} and _is_plain_type(field.dataType)
                for field in kind
            )
        case T.ArrayType():
            return _is_plain_type(kind.elementType)
        case T.MapType():
            return _is_plain_type(kind.keyType) and _is_plain_type(kind.valueType)
    return isinstance(kind, _PLAIN_TYPES) or kind == T.StringType()
