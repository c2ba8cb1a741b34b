"""A result's rows as a view has them: those that pass its filters, in its order."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import pyarrow
import pyarrow.compute as pc

from dltlab.catalog.names import sql_string
from dltlab.errors import DltlabError
from dltlab.rows.results.columns import Column
from dltlab.rows.results.filtering import Values, meeting
from dltlab.rows.results.ordering import SortKey, sorted_positions
from dltlab.rows.results.result import Marks, Result
from dltlab.rows.results.view import FilterCondition, GridView
from dltlab.values.arrow import Row
from dltlab.values.text import spark_text

# Has Spark work out an expression of `value` for each of these texts, under this collation.
AskCollated = Callable[[str, Values, str], Values]

# Each chunk of a sorted result takes one pass over it.
_CHUNK_ROWS, _ROWS_CONVERTED = 2**18, 2**12
# The first rows in an order are found several times faster than all are sorted.
_FOUND_WITHOUT_SORTING = 1000
_IN_SPARK = {
    "contains": "contains(value, {})",
    "not contains": "NOT contains(value, {})",
    "startswith": "startswith(value, {})",
    "endswith": "endswith(value, {})",
}


@dataclass(frozen=True)
class SelectedRows:
    result: Result
    # Of the rows that pass, in the result's own order. None for all.
    positions: pyarrow.Array | None = None
    # Of those same rows.
    keys: Sequence[SortKey] = ()

    @property
    def total(self) -> int:
        return self.result.total if self.positions is None else len(self.positions)

    def page(self, start: int, count: int) -> list[Row]:
        everything = range(len(self.result.columns))
        return self.result.rows_in(self._take(self._between(start, count), everything))

    def marks(self, start: int, count: int) -> list[Marks]:
        marks = self.result.marks
        return [marks[n] for n in self._between(start, count).to_pylist()] if marks else []

    def tables(self, columns: Sequence[int] | None = None) -> Iterator[pyarrow.Table]:
        """Every row, a chunk at a time."""
        wanted = range(len(self.result.columns)) if columns is None else columns
        if self.positions is None:
            return self.result.read(wanted)
        starts = range(0, self.total, _CHUNK_ROWS)
        return (self._take(self._between(start, _CHUNK_ROWS), wanted) for start in starts)

    def rows(self) -> Iterator[Row]:
        for table in self.tables():
            for start in range(0, len(table), _ROWS_CONVERTED):
                yield from self.result.rows_in(table.slice(start, _ROWS_CONVERTED))

    def _between(self, start: int, count: int) -> pyarrow.Array:
        start, end = min(start, self.total), min(start + count, self.total)
        if self.positions is None:
            return pyarrow.arange(start, end)
        if not self.keys:
            return self.positions[start:end]
        if end <= _FOUND_WITHOUT_SORTING:
            return sorted_positions(self.positions, self.keys, end)[start:]
        return self._sorted[start:end]

    @cached_property
    def _sorted(self) -> pyarrow.Array:
        return sorted_positions(self.positions, self.keys)

    def _take(self, positions: pyarrow.Array, columns: Sequence[int]) -> pyarrow.Table:
        """Reads each part only as far as its last wanted row."""
        order = pc.sort_indices(positions)
        ascending = positions.take(order)
        listed, taken, done, end = ascending.to_pylist(), [], 0, 0
        for part in self.result.parts:
            start, end = end, end + part.length
            last, batches = bisect_left(listed, end), part.read(columns)
            while done < last:
                batch = next(batches)
                if (upto := bisect_left(listed, start + len(batch))) > done:
                    taken.append(batch.take(pc.subtract(ascending[done:upto], start)))
                start, done = start + len(batch), upto
        table = self.result.table(columns, taken)
        return table.take(pc.sort_indices(order)) if taken else table


def select(result: Result, view: GridView, ask_spark: AskCollated) -> SelectedRows:
    """Only Spark knows its collations, so only a column with one needs `ask_spark`."""
    _check(result, view)
    if view == GridView() or not result.total:
        return SelectedRows(result)

    @cache
    def values_of(n: int) -> Values:
        return pyarrow.concat_tables(result.read([n])).column(0)

    def met(n: int, condition: FilterCondition) -> Values:
        column, values, operator = result.columns[n], values_of(n), condition.operator
        if operator in ("is null", "is not null"):
            return values.is_null() if operator == "is null" else values.is_valid()
        if column.collation:
            template = _IN_SPARK.get(operator, f"value {operator} {{}}")
            return ask_spark(template.format(sql_string(condition.value)), values, column.collation)
        is_searched = column.kind in ("nested", "other")
        return meeting(condition, column, _texts(result, n) if is_searched else values)

    def key_of(n: int) -> Values:
        if collation := result.columns[n].collation:
            return ask_spark("dense_rank() OVER (ORDER BY value)", values_of(n), collation)
        return values_of(n)

    masks = [
        reduce(
            pc.or_kleene if each.joined_by == "OR" else pc.and_kleene,
            (met(each.column, condition) for condition in each.conditions),
        )
        for each in view.filters
    ]
    positions = pyarrow.arange(0, result.total)
    keys = [(key_of(each.column), each.is_descending) for each in view.sort]
    if masks:
        passes = reduce(pc.and_kleene, masks).combine_chunks()
        positions = positions.filter(passes)
        keys = [(values.filter(passes), is_descending) for values, is_descending in keys]
    return SelectedRows(result, positions, keys if len(positions) else ())


def _texts(result: Result, column: int) -> Values:
    chunks = (
        [None if value is None else spark_text(value) for (value,) in result.rows_in(table)]
        for table in result.read([column])
    )
    return pyarrow.chunked_array(chunks, pyarrow.large_string())


def _check(result: Result, view: GridView) -> None:
    def column_at(n: int) -> Column:
        if not 0 <= n < len(result.columns):
            raise _refusal(f"The result has no column {n}.")
        return result.columns[n]

    if result.is_cut and view != GridView():
        raise _refusal("These rows are only a part, so they cannot be sorted or filtered.")
    for sort in view.sort:
        if not (column := column_at(sort.column)).is_sortable:
            raise _refusal(f"`{column.name}` cannot be sorted: its type is {column.type.upper()}.")
    for each in view.filters:
        column, used = column_at(each.column), {c.operator for c in each.conditions}
        if not used or used - set(column.operators):
            raise _refusal(f"A filter on `{column.name}` takes {', '.join(column.operators)}.")


def _refusal(message: str) -> DltlabError:
    return DltlabError("INVALID_REQUEST", message, "Reload the page.")
