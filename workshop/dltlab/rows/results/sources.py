"""Results made of a Delta table, or of rows that are in memory."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow

from dltlab.catalog.answers.answer import Answer
from dltlab.catalog.delta.log import DataFile, Snapshot
from dltlab.catalog.delta.reader import read_batches, read_snapshot, rows_in_files
from dltlab.catalog.delta.stored_columns import arrow_field
from dltlab.catalog.delta.type_names import Field, json_name
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Catalog, delta_version
from dltlab.rows.results.columns import Column
from dltlab.rows.results.result import Marks, Part, Result
from dltlab.rows.results.saved import save_table
from dltlab.values.kinds import Spelled
from dltlab.values.plain import python_value
from dltlab.values.text import spark_text


@dataclass
class ResultSource:
    """What a result is made from, as it was before any row was read."""

    subject: object
    read_version: Callable[[], object]
    version: object = field(init=False)

    def __post_init__(self) -> None:
        self.version = self.read_version()

    @property
    def id(self) -> str:
        """The same for the same rows, so that a grid which is asked for again stays as it is."""
        return hashlib.sha256(repr((self.subject, self.version)).encode()).hexdigest()[:32]

    def is_current(self) -> bool:
        return self.read_version() == self.version


def table_version(lab: Lab, name: TableName) -> tuple[Path, int] | None:
    """A table that is built anew has another folder."""
    catalog = Catalog(lab)
    table = catalog.get(name)
    if table is None or table.query:
        return None
    folder = catalog.data_folder(table)
    return folder, delta_version(folder)


def table_result(lab: Lab, name: TableName, folder: Path) -> Result:
    """Its rows stay in its own files."""
    source = ResultSource(folder, partial(table_version, lab, name))
    snapshot = read_snapshot(folder)
    columns = tuple(Column(f, arrow_field(f["name"], f["type"])) for f in snapshot.fields)

    def read(file: DataFile, wanted: Sequence[int]) -> Iterator[pyarrow.RecordBatch]:
        return read_batches(folder, Snapshot([snapshot.fields[n] for n in wanted], [file]))

    lengths = zip(rows_in_files(folder, snapshot), snapshot.files, strict=True)
    parts = [Part(length, partial(read, file)) for length, file in lengths]
    return Result(source.id, columns, parts, source.is_current)


def listed_result(
    source: ResultSource,
    fields: Sequence[Field],
    rows: Sequence[Sequence[object]],
    marks: Sequence[Marks],
    *,
    is_cut: bool,
) -> Result:
    table = _arrow_table(fields, rows)
    part = Part(len(rows), lambda columns: iter(table.select(columns).to_batches()))
    columns = tuple(map(Column, fields, table.schema))
    return Result(source.id, columns, [part], source.is_current, is_cut, marks)


def save_answer(answer: Answer, file: Path) -> None:
    fields = [plain_field(name, json_name(kind)) for name, kind in answer.columns.items()]
    save_table(file, _arrow_table(fields, answer.rows), fields)


def plain_field(name: str, data_type: str = "string") -> Field:
    return {"name": name, "type": data_type, "metadata": {}}


def _arrow_table(fields: Sequence[Field], rows: Sequence[Sequence[object]]) -> pyarrow.Table:
    arrays = [_array([row[n] for row in rows], each["type"]) for n, each in enumerate(fields)]
    return pyarrow.table(arrays, names=[each["name"] for each in fields])


def _array(values: list[object], data_type: object) -> pyarrow.Array:
    """Values that do not fit the type, such as those of an earlier one, are held as their text."""
    with suppress(ValueError, TypeError, OverflowError, pyarrow.ArrowException):
        kind = arrow_field("", data_type).type
        is_lost = any(isinstance(value, Spelled) and value.value is None for value in values)
        if not is_lost and "variant" not in str(data_type):
            return pyarrow.array(map(python_value, values), kind)
    texts = [None if value is None else spark_text(value) for value in values]
    return pyarrow.array(texts, pyarrow.string())
