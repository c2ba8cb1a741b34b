"""`show`, `graph` and `quality`. None of them needs Spark."""

from dltlab.catalog.lab import Lab
from dltlab.catalog.samples import find_with_samples
from dltlab.catalog.tables import Catalog
from dltlab.cli import terminal
from dltlab.cli.actions.context import find_lab, lesson_namespace, mention_practice_data
from dltlab.cli.views import documents
from dltlab.cli.views.rows import show_rows
from dltlab.cli.views.update import point_to_violations, show_graph, show_quality
from dltlab.errors import DltlabError, did_you_mean
from dltlab.events import Status
from dltlab.events.history import History, no_update
from dltlab.events.results import DatasetResult, UpdateResult
from dltlab.operations.tables import sample_of
from dltlab.values.plain import json_value, python_value
from dltlab.values.text import count_of

_BROKEN_ROWS_SHOWN = 3


def show_table(name: str, limit: int) -> None:
    lab = find_lab()
    catalog = Catalog(lab)
    table = find_with_samples(catalog, name, lesson_namespace(lab))
    sample, folder = sample_of(lab, table, limit), catalog.data_folder(table)
    types, rows, total = sample.types, sample.rows, sample.total

    kind = f"private {table.kind}" if table.private else table.kind
    terminal.show(terminal.plain(table.name, "bold") + f"  {kind}, {count_of(total, 'row')}")
    if table.shape.comment:
        terminal.show(terminal.plain(table.shape.comment, "italic"))
    if not terminal.wants_json:
        show_rows(list(types), rows, list(types.values()))
    if len(rows) < total:
        terminal.say(f"{len(rows):,} of {total:,} rows. For more, add --limit N.", "dim")
    is_practice = mention_practice_data(lab, [table.name.namespace])
    records = [dict(zip(types, json_value(python_value(row)), strict=True)) for row in rows]
    terminal.emit_json(
        {"name": str(table.name), "kind": table.kind, "private": table.private, "path": folder}
        | {"comment": table.shape.comment, "properties": table.shape.properties}
        | {"partition_columns": table.shape.partition_columns, "practice_data": is_practice}
        | {"columns": [{"name": name, "type": type} for name, type in types.items()]}
        | {"row_count": total, "rows": records}
    )


def graph() -> None:
    lab = find_lab()
    update = next((update for update in History(lab).newest_first() if update.datasets), None)
    if update is None or update.start is None:
        raise no_update()
    show_graph(update, f"The pipeline {update.start.pipeline_name}, in its last update")
    _conclude(lab, update)


def quality(name: str | None) -> None:
    lab = find_lab()
    known = set()
    for update in History(lab).newest_first():
        known |= {full_name.name for full_name in update.datasets}
        update.datasets = {
            full_name: dataset
            for full_name, dataset in update.datasets.items()
            if (not name or full_name.ends_in(name)) and dataset.status != Status.EXCLUDED
        }
        if any(dataset.counts or dataset.started for dataset in update.datasets.values()):
            _show_quality_with_rows(lab, update)
            _conclude(lab, update)
            return
    if name and known:
        message = f"No update has written a table named `{name}`."
        raise DltlabError("DATASET_NOT_FOUND", message, did_you_mean(name, known))
    raise no_update()


def _show_quality_with_rows(lab: Lab, update: UpdateResult) -> None:
    from dltlab.cli.views.violations import show_offenders  # which `show` and `graph` do without
    from dltlab.rows.broken import broken_in

    def show_some(dataset: DatasetResult) -> None:
        if broken := broken_in(lab, update, dataset.info.name):
            show_offenders(broken, broken.sample(_BROKEN_ROWS_SHOWN), 4)
            terminal.say()

    show_quality(
        update, "Data quality in the last update", is_exhaustive=True, after_each=show_some
    )
    point_to_violations(update)


def _conclude(lab: Lab, update: UpdateResult) -> None:
    is_practice = mention_practice_data(lab, (name.namespace for name in update.datasets))
    terminal.emit_json(documents.update(update) | {"practice_data": is_practice})
