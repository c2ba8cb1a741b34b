"""Reads the hidden log, opening only the files that may hold the wanted changes."""

from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.connect.session import SparkSession

from dltlab.pipeline.seam.readers.small_tables import open_if_plain
from dltlab.pipeline.write.capture import key_ranges
from dltlab.pipeline.write.capture.changes import ARRIVAL


class LogReading:
    """A plain log's files are chosen here, as Spark would take a second of jobs to do it."""

    def __init__(self, spark: SparkSession, folder: Path) -> None:
        self._spark, self._folder = spark, folder
        self._files: list[dict[str, Any]] | None = None
        if table := open_if_plain(folder):
            self._schema = table.schema().to_json()
            self._files = pyarrow.table(table.get_add_actions()).to_pylist()
        self.whole = self._read(self._files)

    def arrived_after(self, arrival: int) -> DataFrame:
        files = self._files and [
            file
            for file in self._files
            if (last := _bound(file, "max", ARRIVAL)) is None or last > arrival
        ]
        return self._read(files).filter(F.col(ARRIVAL) > arrival)

    def near(self, keys: Sequence[Row], fields: Sequence[T.StructField]) -> DataFrame:
        """All the changes of these keys, and perhaps others."""
        files = self._files
        for field in filter(_has_exact_bounds, fields):
            values = {key[field.name] for key in keys}
            if files and None not in values:
                ordered = sorted(values)
                files = [file for file in files if _may_hold(file, field.name, ordered)]
        return self._read(files).filter(key_ranges.covering(keys, fields))

    def _read(self, files: list[dict[str, Any]] | None) -> DataFrame:
        if not files:
            return self._spark.read.format("delta").load(str(self._folder))
        paths = [str(self._folder / file["path"]) for file in files]
        return self._spark.read.schema(self._schema).parquet(*paths)


def _has_exact_bounds(field: T.StructField) -> bool:
    """Delta cuts times short, and a collation has an order of its own."""
    return isinstance(field.dataType, T.IntegralType) or field.dataType == T.StringType()


def _bound(file: dict[str, Any], which: str, column: str) -> Any:
    return (file.get(which) or {}).get(column)


def _may_hold(file: dict[str, Any], column: str, ordered: list[Any]) -> bool:
    least, greatest = _bound(file, "min", column), _bound(file, "max", column)
    if least is None or greatest is None:
        return True
    first = bisect_left(ordered, least)
    return first < len(ordered) and bool(ordered[first] <= greatest)
