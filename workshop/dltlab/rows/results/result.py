"""Rows that do not change, and are read only as they are needed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow

from dltlab.rows.results.columns import Column
from dltlab.values.arrow import Row, rows_in

# A row's cells to draw the eye to, by column. Each may have a text to show in its value's place.
Marks = Mapping[int, str | None]


@dataclass(frozen=True)
class Part:
    """Rows that are stored together."""

    length: int
    # Gives the columns at these positions, in the same order of rows each time.
    read: Callable[[Sequence[int]], Iterator[pyarrow.RecordBatch]]


@dataclass(frozen=True, eq=False)
class Result:
    id: str
    columns: tuple[Column, ...]
    parts: Sequence[Part]
    # False once its table has changed, or its rows were erased.
    is_current: Callable[[], bool]
    # It lacks rows or values, so a sort or a filter would mislead.
    is_cut: bool = False
    marks: Sequence[Marks] = ()

    @property
    def total(self) -> int:
        return sum(part.length for part in self.parts)

    def read(self, columns: Sequence[int]) -> Iterator[pyarrow.Table]:
        for part in self.parts:
            for batch in part.read(columns):
                yield self.table(columns, [batch])

    def table(
        self, columns: Sequence[int], batches: Sequence[pyarrow.RecordBatch]
    ) -> pyarrow.Table:
        """Each column is named for its position: `c0`, `c1`, and so on."""
        schema = pyarrow.schema(self.columns[n].field.with_name(f"c{n}") for n in columns)
        named = [pyarrow.RecordBatch.from_arrays(b.columns, schema=schema) for b in batches]
        return pyarrow.Table.from_batches(named, schema)

    def rows_in(self, table: pyarrow.Table) -> list[Row]:
        """The values in one of its tables."""
        columns = [self.columns[int(name[1:])] for name in table.column_names]
        return rows_in(table, {"fields": [{"type": column.spark_type} for column in columns]})
