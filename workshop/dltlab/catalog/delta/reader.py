"""Reads Delta tables without Spark.

delta-rs lists the files, and pyarrow reads them: delta-rs's own scan refuses widened types,
shredded variants and text that is not UTF-8.
"""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet
from deltalake.exceptions import DeltaError

from dltlab.catalog.delta.int96 import with_signs
from dltlab.catalog.delta.log import DataFile, Snapshot, snapshot
from dltlab.catalog.delta.stored_columns import (
    arrow_field,
    conformed,
    declared_type,
    is_shredded,
    stored_name,
    stored_part,
)
from dltlab.catalog.delta.type_names import column_type
from dltlab.catalog.full_refresh import FULL_REFRESH_LOSES
from dltlab.errors import DltlabError

_BATCH_ROWS = 2**16


def read_rows(folder: Path, limit: int | None = None) -> pyarrow.Table:
    with _reading(folder):
        table = snapshot(folder)
        schema = pyarrow.schema(arrow_field(f["name"], f["type"]) for f in table.fields)
        size = min(limit or _BATCH_ROWS, _BATCH_ROWS)
        batches, count = [], 0
        for file in table.files:
            for batch in _batches(file, table.fields, schema, size):
                batches.append(batch)
                count += len(batch)
                if limit is not None and count >= limit:
                    return pyarrow.Table.from_batches(batches, schema)[:limit]
        return pyarrow.Table.from_batches(batches, schema)


def read_snapshot(folder: Path, version: int | None = None) -> Snapshot:
    with _reading(folder):
        return snapshot(folder, version)


def read_batches(folder: Path, table: Snapshot) -> Iterator[pyarrow.RecordBatch]:
    """A few rows at a time, in the same order at each reading."""
    schema = pyarrow.schema(arrow_field(f["name"], f["type"]) for f in table.fields)
    with _reading(folder):
        for file in table.files:
            yield from _batches(file, table.fields, schema, _BATCH_ROWS)


def count_rows(folder: Path) -> int:
    return sum(rows_in_files(folder, read_snapshot(folder)))


def rows_in_files(folder: Path, table: Snapshot) -> list[int]:
    with _reading(folder):
        return [
            pyarrow.parquet.read_metadata(file.path).num_rows
            - (0 if file.is_kept is None else file.is_kept.false_count)
            for file in table.files
        ]


def column_types(folder: Path) -> dict[str, str]:
    """Each column's type, as Spark SQL writes it."""
    with _reading(folder):
        return {field["name"]: column_type(field) for field in snapshot(folder).fields}


def _batches(
    file: DataFile, fields: list[dict[str, Any]], schema: pyarrow.Schema, size: int
) -> Iterator[pyarrow.RecordBatch]:
    for start, length, stored in _stored_batches(file.path, fields, size):
        columns = [
            pyarrow.repeat(file.partition[field["name"]], length)
            if field["name"] in file.partition
            else stored_part(stored, field)
            for field in fields
        ]
        arrays = [
            conformed(c, declared_type(f), length) for c, f in zip(columns, fields, strict=True)
        ]
        rows = pyarrow.record_batch(arrays, schema=schema)
        if file.is_kept is not None:
            marked = file.is_kept[start : start + length]
            unmarked = pyarrow.repeat(True, length - len(marked))
            rows = rows.filter(pyarrow.concat_arrays([marked, unmarked]))
        yield rows


def _stored_batches(
    file: Path, fields: list[dict[str, Any]], size: int
) -> Iterator[tuple[int, int, dict[str, pyarrow.Array]]]:
    """Each one's first row, its length, and the columns that store these fields."""
    wanted = {stored_name(field).lower() for field in fields}
    with (
        pyarrow.parquet.ParquetFile(file, coerce_int96_timestamp_unit="us") as fine,
        pyarrow.parquet.ParquetFile(file, coerce_int96_timestamp_unit="ms") as coarse,
    ):
        types = {f.name: f.type for f in fine.schema_arrow if f.name.lower() in wanted}
        shredded = [name for name, kind in types.items() if is_shredded(kind)]
        whole = _unshredded(file, shredded) if shredded else {}
        int96 = [f.name for f in coarse.schema_arrow if types.get(f.name, f.type) != f.type]
        start, again = 0, coarse.iter_batches(size, columns=int96)
        for batch in fine.iter_batches(size, columns=list(types)):
            stored = {name: batch.column(name) for name in types}
            if int96:
                millis = next(again)
                stored |= {name: with_signs(stored[name], millis.column(name)) for name in int96}
            for name, column in whole.items():
                stored[name] = pyarrow.concat_arrays(column.slice(start, len(batch)).chunks)
            yield start, len(batch), stored
            start += len(batch)


def _unshredded(file: Path, names: list[str]) -> dict[str, pyarrow.ChunkedArray]:
    """Only DuckDB puts the parts of a variant together again."""
    import duckdb

    pattern = glob.escape(str(file))
    quoted = ", ".join('"' + name.replace('"', '""') + '"' for name in names)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        try:
            rows = database.read_parquet(pattern, hive_partitioning=False).select(quoted)
            return dict(zip(names, rows.to_arrow_table().columns, strict=True))
        except duckdb.Error as error:
            raise pyarrow.ArrowInvalid(error) from error


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (DeltaError, pyarrow.ArrowException, FileNotFoundError) as error:
        raise DltlabError(
            "TABLE_UNREADABLE",
            f"The table in {folder} cannot be read without Spark: {str(error).splitlines()[0]}",
            "Query it with `dltlab sql`. If that fails too, a full refresh rebuilds it. "
            + FULL_REFRESH_LOSES,
        ) from error
