"""The rows that broke a rule, and those that an update changed, as results."""

from functools import partial

from dltlab.catalog.lab import Lab
from dltlab.catalog.redaction import CUT
from dltlab.catalog.violations import ViolationStore
from dltlab.rows.broken import Broken
from dltlab.rows.changes import Changes, changed_cells
from dltlab.rows.comparison import Record
from dltlab.rows.kept import NOT_KEPT
from dltlab.rows.results.result import Marks, Result
from dltlab.rows.results.sources import ResultSource, listed_result, plain_field, table_version
from dltlab.values.text import spark_text


def broken_result(lab: Lab, broken: Broken) -> Result:
    """The columns that the rules looked at come first."""
    file = ViolationStore(lab).file(broken.dataset)
    subject = (broken.dataset, broken.update_id, broken.rules, len(broken.rows))
    source = ResultSource(subject, lambda: file.exists() and file.stat().st_mtime_ns)
    offenders = broken.sample(len(broken.rows))
    names = list(dict.fromkeys([*broken.columns_seen(offenders), *broken.columns]))
    fields = [plain_field("Outcome"), plain_field("Broke")]
    marks = [
        {len(fields) + names.index(name): None for name in broken.columns_seen([row])}
        for row in offenders
    ]
    fields += sorted(broken.fields, key=lambda field: names.index(field["name"]))
    rows = [[row.outcome, ", ".join(row.rules), *map(row.values.get, names)] for row in offenders]
    is_cut = len(rows) < broken.total or any(_is_cut(value) for row in rows for value in row)
    return listed_result(source, fields, rows, marks, is_cut=is_cut)


def changes_result(lab: Lab, changes: Changes) -> Result:
    """A changed cell shows both its values, and is sorted and filtered by the new one."""
    subject = (changes.table, changes.update_id, changes.key)
    source, compared = (
        ResultSource(subject, partial(table_version, lab, changes.table)),
        changes.rows,
    )
    # These hold values of two types, or of one that the table no longer has.
    retyped = {name: " → ".join(types) for name, types in changes.types_changed.items()}
    fields = [plain_field("Change")]
    fields += [
        plain_field(field["name"], retyped[field["name"]]) if field["name"] in retyped else field
        for field in changes.fields
    ]
    positions = {field["name"].lower(): n for n, field in enumerate(fields[1:], start=1)}
    rows: list[list[object]] = []
    marks: list[Marks] = []

    def add(change: str, record: Record, before: Record | None = None) -> None:
        values = {name.lower(): value for name, value in record.items()}
        rows.append([change, *map(values.get, positions)])
        cells = changed_cells(before, record).items() if before else ()
        marks.append({positions[c.lower()]: " → ".join(map(spark_text, both)) for c, both in cells})

    for before, after in compared.changed_rows:
        add("changed", after, before)
    for record in compared.removed_rows:
        add("removed", record)
    for record in compared.added_rows:
        add("added", record)
    is_cut = len(rows) < compared.added + compared.removed + compared.changed
    return listed_result(source, fields, rows, marks, is_cut=is_cut)


def _is_cut(value: object) -> bool:
    return value is NOT_KEPT or (isinstance(value, str) and value.endswith(CUT))
