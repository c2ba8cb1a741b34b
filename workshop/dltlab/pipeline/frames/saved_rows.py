"""Saves all of a frame's rows in a file, from which the page sorts, filters and pages."""

from collections.abc import Callable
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


def save_rows(
    frame: DataFrame, file: Path, on_first_rows: Callable[[Rows], None] | None = None
) -> Rows:
    """The event has the columns, and no row. A frame without columns leaves the file alone.

    Many rows take a while, so `on_first_rows` is told when the first are in a file of their own.
    """
    fields = checked_schema(frame.schema).jsonValue()["fields"]
    first = _fetch(frame.limit(_FEW_ROWS + 1))
    if not fields:
        return Rows.of([], [])
    if len(first) <= _FEW_ROWS:
        saved.save_table(file, first, fields)
        return Rows.of(frame.columns, [])
    if on_first_rows:
        saved.save_table(saved.first_rows_file(file), first[:_FEW_ROWS], fields)
        on_first_rows(Rows.of(frame.columns, [], is_cut=True))

    # Spark now computes them anew, and may give other rows. So the first only tell the size.
    most = min(saved.MOST_ROWS, saved.MOST_BYTES // _row_bytes(first))
    numbered, kept, count, size = _numbered(frame, most + 1), first, 0, 0
    with saved.saving(file, first.schema, fields) as writer:
        while size <= saved.MOST_BYTES:
            step = _SLICE_BYTES // _row_bytes(kept) + 1
            wanted = numbered.where(F.col("position").between(count, count + step - 1))
            rows = _fetch(wanted.drop("position"))
            kept = rows[: most - count]
            writer.write_table(pyarrow.Table.from_arrays(kept.columns, schema=first.schema))
            count, size = count + len(kept), size + kept.nbytes
            if len(kept) < step:
                return Rows.of(frame.columns, [], is_cut=len(kept) < len(rows))
    return Rows.of(frame.columns, [], is_cut=True)


def _row_bytes(rows: pyarrow.Table) -> int:
    return int(rows.nbytes) // len(rows) + 1


def _numbered(frame: DataFrame, most: int) -> DataFrame:
    """Computed once. In one partition the rows keep their order, and their numbers have no gaps."""
    plain = frame.toDF(*(f"c{n}" for n in range(len(frame.columns))))
    rows = plain.coalesce(1).limit(most).withColumn("position", F.monotonically_increasing_id())
    return rows.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY)


def _fetch(frame: DataFrame) -> pyarrow.Table:
    return cast(ConnectFrame, frame)._to_table()[0]
