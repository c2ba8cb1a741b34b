"""Chooses a chart's points from all the rows of a result, and says what it leaves out."""

import math
from dataclasses import dataclass
from typing import Literal

import duckdb
import pyarrow
from pyarrow import types

from dltlab.errors import DltlabError
from dltlab.rows.database import closed_database
from dltlab.values.arrow import rows_in

Aggregate = Literal["sum", "average", "minimum", "maximum", "count"]
# Beyond these, a chart is slow to draw or cannot be read.
MOST_POINTS, MOST_CATEGORIES, MOST_SERIES = 20_000, 200, 8
_FUNCTIONS = {"sum": "sum", "average": "avg", "minimum": "min", "maximum": "max", "count": "count"}


@dataclass(frozen=True)
class Point:
    # The first of the rows that it stands for, which has its x and its series.
    row: int
    # From 0, in the order of the axis, and of the series' first rows.
    x_rank: int
    series_rank: int
    y: object
    row_count: int


@dataclass(frozen=True)
class Points:
    shown: list[Point]
    # In all, shown or not.
    x_count: int = 0
    series_count: int = 0
    # The rows that the points stand for, and those whose x has no place on a scale.
    rows_shown: int = 0
    rows_without_x: int = 0
    is_x_cut: bool = False
    # If the points are only a sample: of how many rows.
    sampled_from: int | None = None


def points_of(rows: pyarrow.Table, aggregate: Aggregate | None, *, is_scale: bool) -> Points:
    """`rows` has the columns x, y and series. Without an `aggregate`, each row is a point.

    If x is no scale, its categories keep the order of their first rows, as ORDER BY gave it.
    """
    has_place = "isfinite(x)" if types.is_floating(rows["x"].type) else "x IS NOT NULL"
    numbered = rows.append_column("position", pyarrow.arange(0, rows.num_rows))
    with closed_database() as database:
        database.register("numbered", numbered)
        database.execute(f"CREATE VIEW placed AS FROM numbered WHERE {not is_scale} OR {has_place}")
        counts = database.execute(
            """SELECT count(*), count(DISTINCT x) + (count(x) < count(*))::INT,
                count(DISTINCT series) + (count(series) < count(*))::INT FROM placed"""
        ).fetchall()
        placed, x_count, series_count = counts[0]
        # Each series has its share of the points, so that all end at the same x.
        most_x = MOST_POINTS // min(series_count or 1, MOST_SERIES) if is_scale else MOST_CATEGORIES
        step = 1 if aggregate else math.ceil(placed / MOST_POINTS) or 1
        if is_scale and not aggregate:
            most_x = x_count
        query = _query(aggregate, is_scale, most_x, step)
        try:
            found = database.sql(query).to_arrow_table()
        except (duckdb.OutOfRangeException, duckdb.ConversionException) as error:
            message = f"The {aggregate} has more digits than a decimal can hold."
            raise DltlabError("CHART_OVERFLOW", message, "Cast the column to DOUBLE.") from error
    shown = [Point(*row) for row in rows_in(found)]  # type: ignore[arg-type]
    return Points(
        shown,
        x_count,
        series_count,
        rows_shown=sum(point.row_count for point in shown),
        rows_without_x=rows.num_rows - placed,
        is_x_cut=x_count > most_x,
        sampled_from=placed if step > 1 else None,
    )


def _query(aggregate: Aggregate | None, is_scale: bool, most_x: int, step: int) -> str:
    if aggregate:
        points = f"""SELECT min(position) AS position, x, series, {_FUNCTIONS[aggregate]}(y) AS y,
            count(*) AS row_count FROM placed GROUP BY x, series"""
    else:
        # By a hash, since every tenth row could be in step with a pattern in the rows.
        points = f"SELECT *, 1 AS row_count FROM placed WHERE hash(position) % {step} = 0"
    return f"""
        WITH points AS ({points}),
        firsts AS (
            SELECT *, min(position) OVER (PARTITION BY series) AS series_first,
                {"x" if is_scale else "min(position) OVER (PARTITION BY x)"} AS x_order
            FROM points
        )
        SELECT position, dense_rank() OVER (ORDER BY x_order) - 1 AS x_rank,
            dense_rank() OVER (ORDER BY series_first) - 1 AS series_rank, y, row_count
        FROM firsts
        QUALIFY series_rank < {MOST_SERIES} AND x_rank < {most_x}
        ORDER BY x_rank, position"""
