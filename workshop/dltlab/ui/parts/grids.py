"""What the page's script needs to draw a grid. Every cell is Spark's text, with secrets hidden."""

from collections.abc import Sequence

from msgspec import Struct

from dltlab.catalog.redaction import Redactor
from dltlab.rows.results.columns import ColumnKind
from dltlab.rows.results.result import Marks, Result
from dltlab.rows.results.selection import SelectedRows
from dltlab.values.kinds import is_number
from dltlab.values.text import shortened, spark_text

PAGE_ROWS = 500
_LONGEST_CELL = 2000

Cells = list[str | None]


class Heading(Struct, rename="camel"):
    name: str
    is_number: bool
    type: str | None = None
    kind: ColumnKind = "other"
    is_sortable: bool = False
    # With none, it has no filter.
    operators: tuple[str, ...] = ()


class Page(Struct):
    rows: list[Cells]
    # For each row, the columns to draw the eye to.
    marks: list[list[int]]
    # Of the rows that pass the filters.
    total: int


class Grid(Page, rename="camel"):
    """With its first page."""

    label: str
    columns: list[Heading]
    # By which to ask for other pages.
    result: str | None = None
    is_cut: bool = False
    page_rows: int = PAGE_ROWS


def page_of(selection: SelectedRows, start: int, redactor: Redactor) -> Page:
    rows, marks = selection.page(start, PAGE_ROWS), selection.marks(start, PAGE_ROWS)
    cells = [_cells(row, marks[n] if marks else {}, redactor) for n, row in enumerate(rows)]
    return Page(cells, [list(marked) for marked in marks], selection.total)


def result_grid(label: str, result: Result, redactor: Redactor) -> Grid:
    headings = [
        Heading(
            redactor.column(column.name),
            column.is_number,
            redactor.text(column.type),
            column.kind,
            column.is_sortable and not result.is_cut,
            () if result.is_cut else column.operators,
        )
        for column in result.columns
    ]
    first = page_of(SelectedRows(result), 0, redactor)
    return Grid(first.rows, first.marks, first.total, label, headings, result.id, result.is_cut)


def excerpt_grid(
    label: str, names: Sequence[str], rows: Sequence[Sequence[object]], redactor: Redactor
) -> Grid:
    """For a page or less of something larger. It offers no sort and no filter."""
    headings = [
        Heading(redactor.column(name), any(is_number(row[n]) for row in rows))
        for n, name in enumerate(names)
    ]
    return Grid([_cells(row, {}, redactor) for row in rows], [], len(rows), label, headings)


def _cells(row: Sequence[object], marks: Marks, redactor: Redactor) -> Cells:
    shown = (marks.get(n) or value for n, value in enumerate(row))
    return [
        None if value is None else shortened(redactor.text(spark_text(value)), _LONGEST_CELL)
        for value in shown
    ]
