"""Rows of data, as a table where they fit and as records where they do not."""

from collections.abc import Container, Sequence

from rich import box
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from dltlab.cli import terminal
from dltlab.events import Rows
from dltlab.values.kinds import is_number
from dltlab.values.text import cell_text, count_of, shortened, spark_text

_NARROWEST_WRAPPED = 24
# EXPLAIN and SHOW CREATE TABLE answer with a page of text, which one short line would spoil.
_PAGE_COLUMNS, _LONGEST_PAGE = (("plan",), ("createtab_stmt",)), 20_000
_DESCRIPTION = ("col_name", "data_type", "comment")


def show_result(result: Rows, most: int | None = None) -> None:
    shown = result.cells()[:most]
    if result.columns in _PAGE_COLUMNS and len(shown) == 1 and "\n" in spark_text(shown[0][0]):
        page = shortened(terminal.redactor.text(spark_text(shown[0][0])), _LONGEST_PAGE)
        terminal.show_unwrapped(terminal.plain(page))
        return
    if result.columns == _DESCRIPTION:
        _show_description([[cell(value) for value in row] for row in shown])
    else:
        show_rows(result.columns, shown)
    more = ", and there are more" if result.is_cut or len(shown) < len(result.rows) else ""
    terminal.say(f"{count_of(len(shown), 'row')}{more}.", "dim")


def _show_description(rows: list[list[Text]]) -> None:
    """One long property would otherwise turn the whole table into records."""
    rows = [[Text(name, "bold") for name in _DESCRIPTION], *rows]
    names = max(name.cell_len for name, _, _ in rows) + 3
    types = max(value.cell_len for _, value, comment in rows if comment) + 3
    for name, value, comment in rows:
        name.pad_right(names - name.cell_len)
        value.pad_right(types - value.cell_len if comment else 0)
        terminal.show_unwrapped(Text.assemble(name, value, comment))


def show_rows(
    columns: Sequence[str],
    rows: Sequence[Sequence[object]],
    types: Sequence[str] = (),
    indent: int = 0,
) -> None:
    headers = [terminal.name(terminal.redactor.column(name), "bold") for name in columns]
    for header, data_type in zip(headers, types, strict=False):
        header.append_text(terminal.plain(f"\n{data_type}", "dim not bold"))
    cells = [[cell(value) for value in row] for row in rows]
    numeric = [n for n in range(len(columns)) if any(is_number(row[n]) for row in rows)]
    show_cells(headers, cells, numeric, indent)


def show_cells(
    headers: list[Text], cells: list[list[Text]], numeric: Container[int], indent: int
) -> None:
    if not headers:
        return
    room = terminal.out.width - indent - 3 * (len(headers) - 1)
    widths = _widths(list(zip(headers, *cells, strict=True)), room)
    if sum(widths) > room and cells:
        _show_records([header.split("\n")[0] for header in headers], cells, indent)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="")
    for position, (header, width) in enumerate(zip(headers, widths, strict=True)):
        table.add_column(header, justify="right" if position in numeric else "left", width=width)
    for row in cells:
        table.add_row(*row)
    terminal.show_whole(table, indent)


def _widths(columns: list[tuple[Text, ...]], room: int) -> list[int]:
    """The widest columns give way, but never so far that a word or a path would be cut."""
    texts = ["\n".join(text.plain for text in column) for column in columns]
    full = [max(1, *map(cell_len, text.split("\n"))) for text in texts]
    least = [max([_NARROWEST_WRAPPED, *map(cell_len, text.split())]) for text in texts]
    for limit in range(max(room, 0), -1, -1):
        widths = [min(most, max(floor, limit)) for most, floor in zip(full, least, strict=True)]
        if sum(widths) <= room:
            break
    return widths


def _show_records(names: list[Text], cells: list[list[Text]], indent: int) -> None:
    margin, room = max(name.cell_len for name in names) + 3, terminal.out.width - indent
    lines: list[Text] = []
    for row in cells:
        lines += [Text("─" * room)] if lines else []
        for name, text in zip(names, row, strict=True):
            first, *more = terminal.wrapped(text, room - margin)
            lines.append(Text.assemble(name, " " * (margin - name.cell_len), first))
            lines += [Text(" " * margin) + line for line in more]
    terminal.show_lines(lines, indent)


def cell(value: object) -> Text:
    if value is None:
        return Text("NULL", "dim")
    return terminal.plain(cell_text(value, terminal.redactor.text))
