"""Puts a result's points on their axes, with their exact texts, and words what is left out."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow
from msgspec import Struct

from dltlab.catalog.redaction import Redactor
from dltlab.errors import DltlabError
from dltlab.rows.charts import Aggregate, Points, points_of
from dltlab.rows.results.columns import Column
from dltlab.rows.results.saved import MOST_ROWS
from dltlab.rows.results.selection import SelectedRows
from dltlab.ui.parts.charts import Chart, ChartKind, Scale, Series
from dltlab.values.text import cell_text, count_of, spark_text

# A browser's numbers are exact up to here.
_LARGEST_EXACT = 2**53
_SCALES: dict[str, Scale] = {
    "integer": "integer",
    "decimal": "number",
    "float": "number",
    "date": "date",
    "timestamp": "timestamp",
}


class ChartChoices(Struct, frozen=True):
    """Each is a column's position. Without `y`, rows are counted."""

    x: int
    y: int | None = None
    split: int | None = None
    aggregate: Aggregate = "sum"


def usual_choices(columns: Sequence[Column]) -> ChartChoices:
    """The last number, by the first date or timestamp, or else by the first other column."""
    numbers = [n for n, column in enumerate(columns) if column.is_number]
    y = numbers[-1] if numbers and len(columns) > 1 else None
    times = (n for n, column in enumerate(columns) if column.kind in ("date", "timestamp"))
    return ChartChoices(next(times, int(y == 0)), y)


class ResultChart:
    def __init__(
        self, selection: SelectedRows, kind: ChartKind, choices: ChartChoices, redactor: Redactor
    ) -> None:
        columns = selection.result.columns
        used = {n for n in (choices.x, choices.y, choices.split) if n is not None}
        if not used <= set(range(len(columns))) or not (
            choices.y is None or columns[choices.y].is_number
        ):
            raise DltlabError("INVALID_REQUEST", "This result has no such column of numbers.")
        self._selection, self._kind, self._choices = selection, kind, choices
        self._redactor, self._used = redactor, sorted(used)
        self.names = [redactor.column(column.name) for column in columns]
        self._scale = _SCALES.get(columns[choices.x].kind, "category")
        self._aggregate: Aggregate | None = choices.aggregate if kind != "scatter" else None
        if choices.y is None:
            self._aggregate = "count"

    def chart(self) -> Chart:
        choices, x_name = self._choices, self.names[self._choices.x]
        rows = self._rows()
        points = self._points(rows) if rows else Points([])
        is_combined = points.rows_shown > len(points.shown) or self._aggregate == "count"
        what = "rows" if choices.y is None else self.names[choices.y]
        y_name = f"{self._aggregate} of {what}" if is_combined else what
        chart = Chart(
            label=f"{y_name} by {x_name}",
            kind=self._kind,
            scale=self._scale,
            series=[],
            has_legend=choices.split is not None,
            is_combined=is_combined,
        )
        undrawn = self._place(chart, rows, points, y_name) if points.shown else 0
        if is_combined:
            keys = " and ".join(self.names[n] for n in (choices.x, choices.split) if n is not None)
            chart.combining = (
                f"The {y_name} for each {keys}: "
                f"{count_of(points.rows_shown, 'row')} in {count_of(len(points.shown), 'point')}."
            )
        chart.omissions = list(self._omissions(len(rows or ()), points, undrawn))
        return chart

    def _rows(self) -> pyarrow.Table | None:
        tables, count = [], 0
        for table in self._selection.tables(self._used):
            tables.append(table)
            if (count := count + table.num_rows) >= MOST_ROWS:
                break
        return pyarrow.concat_tables(tables).slice(0, MOST_ROWS) if count else None

    def _points(self, rows: pyarrow.Table) -> Points:
        def column(position: int | None) -> pyarrow.ChunkedArray:
            if position is None:
                return pyarrow.repeat(1, rows.num_rows)
            values, kind = rows[f"c{position}"], self._selection.result.columns[position].kind
            if kind in (*_SCALES, "boolean"):
                return values
            if kind == "text":
                return values.cast(pyarrow.large_binary())  # it need not be valid UTF-8
            texts = [None if v is None else spark_text(v) for v in self._values(rows, position)]
            return pyarrow.array(texts, pyarrow.large_string())

        x, y, series = map(column, (self._choices.x, self._choices.y, self._choices.split))
        table = pyarrow.table({"x": x, "y": y, "series": series})
        return points_of(table, self._aggregate, is_scale=self._scale != "category")

    def _place(self, chart: Chart, rows: pyarrow.Table, points: Points, y_name: str) -> int:
        """Returns how many points have no place."""
        choices, shown = self._choices, points.shown
        firsts = rows.take([point.row for point in shown])
        xs, ys, splits = (self._values(firsts, n) for n in (choices.x, choices.y, choices.split))
        origin = _origin([x for x in xs if type(x) is int and self._position(x) is not None])
        series: dict[int, Series] = {}
        categories: dict[int, str] = {}
        undrawn = 0
        for point, x, own_y, split in zip(shown, xs, ys, splits, strict=True):
            # An average would make a double even of one row's exact number.
            y = own_y if point.row_count == 1 and self._aggregate != "count" else point.y
            if chart.scale == "category":
                categories[point.x_rank] = self._label(x)
                x_place: float | None = len(categories) - 1
            else:
                x_place = self._position(x, origin)
            y_place = self._position(y)
            undrawn += x_place is None or y_place is None
            if x_place is not None:
                name = y_name if choices.split is None else self._label(split)
                marks = series.setdefault(point.series_rank, Series(name, [])).marks
                marks.append((x_place, y_place, self._label(x), self._label(y)))
        chart.series = [series[rank] for rank in sorted(series)] if undrawn < len(shown) else []
        chart.categories, chart.origin = list(categories.values()), str(origin)
        return undrawn

    def _omissions(self, rows_read: int, points: Points, undrawn: int) -> Iterator[str]:
        choices, x_name = self._choices, self.names[self._choices.x]
        if self._selection.result.is_cut or rows_read < self._selection.total:
            yield f"It comes from the first {rows_read:,} rows."
        series_shown = len({point.series_rank for point in points.shown})
        x_shown = len({point.x_rank for point in points.shown})
        if points.sampled_from:
            yield f"It is a sample of {len(points.shown):,} of {points.sampled_from:,} rows."
        if choices.split is not None and series_shown < points.series_count:
            split = self.names[choices.split]
            yield f"It has {series_shown} of the {points.series_count:,} values of {split}."
        if points.is_x_cut:
            which = "lowest" if self._scale in ("integer", "number") else "first"
            yield f"It has the {which} {x_shown:,} of the {points.x_count:,} values of {x_name}."
        if points.rows_without_x:
            left_out = count_of(points.rows_without_x, "row")
            yield f"It leaves out {left_out} whose {x_name} is NULL, NaN or infinite."
        if undrawn:
            left_out = count_of(undrawn, "point")
            yield f"It leaves out {left_out} whose value is NULL, NaN, out of range or secret."
        if self._selection.total < (total := self._selection.result.total):
            yield f"The table's filter leaves {self._selection.total:,} of {total:,} rows."

    def _values(self, rows: pyarrow.Table, position: int | None) -> list[object]:
        if position is None:
            return [None] * rows.num_rows
        return [row[0] for row in self._selection.result.rows_in(rows.select([f"c{position}"]))]

    def _label(self, value: object) -> str:
        return cell_text(value, self._redactor.text) or '""'

    def _position(self, value: object, origin: int = 0) -> float | None:
        """A time's is in milliseconds, by the clock that the table shows."""
        text = spark_text(value)
        if value is None or self._redactor.text(text) != text:
            return None
        if isinstance(value, int | float | Decimal):
            return place if math.isfinite(place := float(value - origin)) else None
        try:
            return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000
        except ValueError:  # beyond the year 9999
            return None


def _origin(numbers: Sequence[int]) -> int:
    """A round number just below them all, if they are too large to be told apart without it."""
    low, high = min(numbers, default=0), max(numbers, default=0)
    if max(-low, high) < _LARGEST_EXACT or high - low > _LARGEST_EXACT // 100:
        return 0
    unit: int = 10 ** len(str(high - low))
    return low // unit * unit
