"""A table's rows, and what the last update did to them. Neither needs Spark."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dltlab.catalog.delta.reader import column_types, count_rows, read_rows
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Catalog, Table
from dltlab.errors import DltlabError
from dltlab.values.arrow import Row, rows_in

if TYPE_CHECKING:
    from dltlab.rows.changes import Changes


@dataclass(frozen=True)
class Sample:
    # By column.
    types: dict[str, str]
    rows: Sequence[Row]
    total: int


def sample_of(lab: Lab, table: Table, limit: int) -> Sample:
    folder = folder_of_rows(lab, table)
    rows, total = rows_in(read_rows(folder, limit)), count_rows(folder)
    return Sample(column_types(folder), rows, total)


def folder_of_rows(lab: Lab, table: Table) -> Path:
    if table.query:
        hint = f'To see its rows, run `dltlab sql "SELECT * FROM {table.name}"`.'
        raise DltlabError("EXPECT_TABLE_NOT_VIEW", f"`{table.name}` is a view.", hint)
    return Catalog(lab).data_folder(table)


def last_changes(lab: Lab, name: TableName, key: Sequence[str], most: int) -> "Changes":
    from dltlab.rows.changes import changes_of  # DuckDB is slow to load

    table = Catalog(lab).get(name)
    if table is None:
        message = f"`{name.name}` has no stored rows: it is a view, or no update has written it."
        raise DltlabError("NOTHING_TO_COMPARE", message, "`dltlab graph` shows which.")
    return changes_of(lab, table, key, most)
