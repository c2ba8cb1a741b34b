"""A query's rows in a file: Arrow as Spark sent it, with Spark's own schema beside it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pyarrow
import pyarrow.ipc

from dltlab.catalog.delta.type_names import Field
from dltlab.rows.results.columns import Column
from dltlab.rows.results.result import Part, Result

MOST_ROWS, MOST_BYTES = 5_000_000, 2**30
_FIELDS = b"spark_fields"


@contextmanager
def saving(
    file: Path, schema: pyarrow.Schema, fields: Sequence[Field]
) -> Iterator[pyarrow.ipc.RecordBatchFileWriter]:
    described = schema.with_metadata({_FIELDS: json.dumps(fields)})
    with file.open("wb") as stream, pyarrow.ipc.new_file(stream, described) as writer:
        yield writer


def save_table(file: Path, table: pyarrow.Table, fields: Sequence[Field]) -> None:
    with saving(file, table.schema, fields) as writer:
        writer.write_table(table)


def first_rows_file(file: Path) -> Path:
    """Where the first rows are, while all of them are being saved in `file`."""
    return file.with_name("first.arrow")


def saved_result(file: Path, *, is_cut: bool = False) -> Result:
    """It keeps no file open, so that erasing the file leaves nothing behind."""

    def stored() -> pyarrow.Table:
        with pyarrow.memory_map(str(file)) as mapped:
            return pyarrow.ipc.open_file(mapped).read_all()

    def read(columns: Sequence[int]) -> Iterator[pyarrow.RecordBatch]:
        yield from stored().select(columns).to_batches()

    table = stored()
    columns = tuple(map(Column, json.loads(table.schema.metadata[_FIELDS]), table.schema))
    return Result(uuid4().hex, columns, [Part(len(table), read)], file.exists, is_cut)
