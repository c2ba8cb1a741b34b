"""Saves all of a frame's rows in a file, from which the page sorts, filters and pages."""

from pathlib import Path
from typing import cast

import pyarrow
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.connect.dataframe import DataFrame as ConnectFrame

from dltlab.events import Rows
from dltlab.pipeline.frames.depth import checked_schema
from dltlab.rows.results import saved

_FEW_ROWS = 10_000
# Spark holds all that it sends in its heap, so many rows are fetched in slices.
_SLICE_BYTES = 2**25


def save_rows(frame: DataFrame, file: Path) -> Rows:
    """The event has the columns, and no row. A frame without columns leaves the file alone."""
    fields = checked_schema(frame.schema).jsonValue()["fields"]
    first = _fetch(frame.limit(_FEW_ROWS + 1))
    if not fields:
        return Rows.of([], [])
    with saved.saving(file, first.schema, fields) as writer:
        if len(first) <= _FEW_ROWS:
            writer.write_table(first)
            return Rows.of(frame.columns, [])
        # The first rows only tell the size: in a second run, the rows may be others.
        row_bytes = first.nbytes // len(first) + 1
        most = min(saved.MOST_ROWS, saved.MOST_BYTES // row_bytes)
        numbered, step = _numbered(frame, most + 1), _SLICE_BYTES // row_bytes + 1
        written = 0
        while True:
            wanted = numbered.where(F.col("position").between(written, written + step - 1))
            rows = _fetch(wanted.drop("position"))
            kept = rows[: most - written]
            writer.write_table(pyarrow.Table.from_arrays(kept.columns, schema=first.schema))
            written += len(kept)
            if len(kept) < step:
                return Rows.of(frame.columns, [], is_cut=len(kept) < len(rows))


def _numbered(frame: DataFrame, most: int) -> DataFrame:
    """Computed once. In one partition the rows keep their order, and their numbers have no gaps."""
    plain = frame.toDF(*(f"c{n}" for n in range(len(frame.columns))))
    rows = plain.coalesce(1).limit(most).withColumn("position", F.monotonically_increasing_id())
    return rows.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY)


def _fetch(frame: DataFrame) -> pyarrow.Table:
    return cast(ConnectFrame, frame)._to_table()[0]
