"""What an update changed in a table."""

from itertools import product

from rich.text import Text

from dltlab.cli import terminal
from dltlab.cli.views.excerpts import json_row, mention_left_out, show_excerpt
from dltlab.cli.views.rows import cell, show_cells
from dltlab.rows.changes import Changes, changed_cells
from dltlab.values.kinds import is_number
from dltlab.values.text import count_of

_ROWS_PAIRED, _TELLING_COLUMNS = 10, 2


def show_changes(changes: Changes) -> None:
    terminal.redactor.spare_tables([changes.table])
    terminal.show(terminal.plain(changes.table, "bold") + "  " + summary(changes))
    for note in changes.notes:
        terminal.say(note, "dim")
    if not changes.is_new:
        _show_columns(changes)
    rows, left_out = changes.rows, []
    important = [*changes.key, *([] if changes.is_new else changes.columns_added)]
    important += _telling_columns(changes)
    for title, style, count, sample in (
        ("Added", "green", rows.added, rows.added_rows),
        ("Removed", "red", rows.removed, rows.removed_rows),
    ):
        if sample:
            _heading(title, style, len(sample), count)
            left_out += show_excerpt(sample, important)
    if rows.changed_rows:
        _heading("Changed", "yellow", len(rows.changed_rows), rows.changed)
        _show_changed(changes)

    remarks = []
    shown = len(rows.added_rows) + len(rows.removed_rows) + len(rows.changed_rows)
    if shown < rows.added + rows.removed + rows.changed:
        remarks.append("For more rows, add --limit N.")
    if rows.added and rows.removed and not changes.key:
        remarks.append("A changed row counts as removed and added. To pair them, add --key COLUMN.")
    if remarks or left_out:
        terminal.say()
    mention_left_out(left_out)
    for remark in remarks:
        terminal.say(remark, "dim")


def summary(changes: Changes) -> Text:
    rows = changes.rows
    if changes.is_new:
        return Text(f"new, with {count_of(rows.added, 'row')}", "green")
    parts = [
        Text(f"{count_of(count, noun)} {what}", style)
        for count, noun, what, style in (
            (rows.added, "row", "added", "green"),
            (rows.removed, "row", "removed", "red"),
            (rows.changed, "row", "changed", "yellow"),
            (len(changes.columns_added), "column", "added", "green"),
            (len(changes.columns_removed), "column", "removed", "red"),
            (len(changes.types_changed), "type", "changed", "yellow"),
        )
        if count
    ]
    return Text(", ").join(parts) if parts else Text("nothing changed")


def document(changes: Changes) -> dict[str, object]:
    """With its secrets hidden already: the names in it must stay true."""
    rows, column = changes.rows, terminal.redactor.column

    def hidden(records: list[dict[str, object]]) -> list[object]:
        return list(terminal.redactor.document(list(map(json_row, records)), "rows"))

    return {
        "table": str(changes.table),
        "added": rows.added,
        "removed": rows.removed,
        "changed": rows.changed,
        "columns_added": list(map(column, changes.columns_added)),
        "columns_removed": list(map(column, changes.columns_removed)),
        "types_changed": [
            {"name": column(name), "before": was, "after": now}
            for name, (was, now) in changes.types_changed.items()
        ],
        "key": list(map(column, changes.key)),
        "added_rows": hidden(rows.added_rows),
        "removed_rows": hidden(rows.removed_rows),
        "changed_rows": [
            dict(zip(("before", "after"), hidden([before, after]), strict=True))
            | {"columns": list(map(column, changed_cells(before, after)))}
            for before, after in rows.changed_rows
        ],
        "created": changes.is_new,
        "update_id": changes.update_id,
        "notes": changes.notes,
    }


def _telling_columns(changes: Changes) -> list[str]:
    """Without which a row that was removed might look just like one that was added."""
    pairs = product(
        changes.rows.removed_rows[:_ROWS_PAIRED], changes.rows.added_rows[:_ROWS_PAIRED]
    )
    differences = [list(changed_cells(before, after)) for before, after in pairs]
    return min(differences, key=len, default=[])[:_TELLING_COLUMNS]


def _heading(title: str, style: str, shown: int, count: int) -> None:
    terminal.say()
    part = f"  {shown:,} of {count:,}" if shown < count else ""
    terminal.show(Text.assemble((title, f"bold {style}"), (part, "dim")))


def _show_columns(changes: Changes) -> None:
    lines = [
        *(("+", "green", name, kind) for name, kind in changes.columns_added.items()),
        *(("-", "red", name, kind) for name, kind in changes.columns_removed.items()),
        *(("~", "yellow", name, " → ".join(both)) for name, both in changes.types_changed.items()),
    ]
    if lines:
        terminal.heading("Columns")
    for mark, style, name, kind in lines:
        label = terminal.name(f"  {mark} {terminal.redactor.column(name)}", style)
        terminal.show(Text.assemble(label, terminal.plain(f"  {kind}", "dim")))
    if changes.columns_added or changes.columns_removed:
        terminal.say("Rows are compared on the columns that both versions have.", "dim", "  ")


def _show_changed(changes: Changes) -> None:
    """A line for each changed cell, with the row's key on the first."""
    key, lines = changes.key, []
    for before, after in changes.rows.changed_rows:
        lead = [cell(after[name]) for name in key]
        for name, (was, now) in changed_cells(before, after).items():
            old, new = cell(was), cell(now)
            old.stylize("red")
            new.stylize("green")
            lines.append([*lead, terminal.name(terminal.redactor.column(name)), old, new])
            lead = [Text() for _ in key]
    headers = [terminal.name(terminal.redactor.column(name), "bold") for name in key]
    headers += [Text(title, "dim") for title in ("Column", "Before", "After")]
    keys = [after for _, after in changes.rows.changed_rows]
    numeric = [n for n, name in enumerate(key) if any(is_number(row[name]) for row in keys)]
    show_cells(headers, lines, numeric, 2)
