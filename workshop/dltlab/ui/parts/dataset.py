"""One dataset: its rows, schema, quality, last changes and code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from dltlab.catalog.delta.reader import column_types
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName, sql_name
from dltlab.catalog.tables import Catalog
from dltlab.errors import DltlabError
from dltlab.events import DatasetInfo, Previewed
from dltlab.events.results import DatasetResult, UpdateResult
from dltlab.operations.tables import last_changes, sample_of
from dltlab.rows.broken import broken_rows
from dltlab.rows.changes import changed_cells
from dltlab.rows.past import Past
from dltlab.ui.editor.editing import open_file
from dltlab.ui.parts.rendering import Renderer
from dltlab.ui.state.jobs import Job
from dltlab.values.text import spark_text

MOST_ROWS = 1000
_UPDATES_CHARTED, _CHANGES_SHOWN, _LINES_SHOWN = 12, 300, 60

Values = dict[str, object]


@dataclass
class Dataset:
    render: Renderer
    lab: Lab
    name: TableName
    # The update in view.
    graph: UpdateResult
    rule: str | None = None
    key: Sequence[str] = ()
    preview: Job | None = None

    def html(self, view: str) -> str:
        views: dict[str, Callable[[], Values]] = {
            "rows": self._rows,
            "schema": self._schema,
            "quality": self._quality,
            "changes": self._changes,
            "code": self._code,
        }
        if view not in views:
            raise DltlabError("INVALID_REQUEST", f"A dataset has no view `{view}`.")
        try:
            values = views[view]() | {"problem": None}
        except DltlabError as error:
            values = {"problem": error.problem}
        table, result = Catalog(self.lab).get(self.name), self.graph.datasets.get(self.name)
        return self.render(
            "dataset",
            name=self.name,
            sql_name=sql_name(self.name),
            info=self._info,
            table=table,
            result=result,
            view=view,
            **values,
        )

    @cached_property
    def _past(self) -> Past:
        return Past(self.lab)

    @cached_property
    def _info(self) -> DatasetInfo:
        if result := self.graph.datasets.get(self.name):
            return result.info
        if earlier := next(self._past.of(self.name), None):
            return earlier[1].info
        table = Catalog(self.lab).find(str(self.name))
        return DatasetInfo(self.name, table.kind, comment=table.shape.comment)

    def _rows(self) -> Values:
        table, job = Catalog(self.lab).get(self.name), self.preview
        if table and self._info.kind != "view":
            return {"sample": sample_of(self.lab, table, MOST_ROWS)}
        job = job if job and job.title.endswith(f" {self.name}") else None
        previewed = job.result if job and isinstance(job.result, Previewed) else None
        return {"sample": None, "job": job, "previewed": previewed}

    def _schema(self) -> Values:
        catalog = Catalog(self.lab)
        table = catalog.get(self.name)
        if table and not table.query:
            return {"columns": list(column_types(catalog.data_folder(table)).items())}
        return {"columns": self._info.columns}

    def _quality(self) -> Values:
        judged = (pair for pair in self._past.of(self.name) if _has_judged(pair[1]))
        past = list(islice(judged, _UPDATES_CHARTED))[::-1]
        result = self.graph.datasets.get(self.name)
        counted = result if result and _has_judged(result) else past[-1][1] if past else None
        values: Values = {"counted": counted, "rule": self.rule, "broken": None, "unkept": None}
        values["rules"] = sorted(
            self._info.rules, key=lambda rule: not (counted and _failed(counted, rule.name))
        )
        values["is_earlier"] = counted is not result
        values["chart"] = len(past) > 1 and {
            "label": "Rows that broke each rule, update by update",
            "kind": "bar",
            "categories": [f"{start.time.astimezone():%H:%M:%S}" for start, _ in past],
            "series": [
                {"name": rule.name, "values": [_failed(then, rule.name) for _, then in past]}
                for rule in self._info.rules
            ],
        }
        try:
            broken = broken_rows(self.lab, self.name, self.rule)
        except DltlabError as error:
            return values | {"unkept": error.problem}
        rows = broken.sample(MOST_ROWS)
        columns = list(dict.fromkeys([*broken.columns_seen(rows), *broken.columns]))
        return values | {
            "broken": broken,
            "columns": columns,
            "rows": [[r.outcome, ", ".join(r.rules), *map(r.values.get, columns)] for r in rows],
            "marks": [broken.columns_seen([row]) for row in rows],
        }

    def _changes(self) -> Values:
        changes = last_changes(self.lab, self.name, self.key, _CHANGES_SHOWN)
        compared = changes.rows
        records: list[tuple[str, dict[str, object], list[str]]] = []
        for before, after in compared.changed_rows:
            cells = changed_cells(before, after)
            both = {c: f"{spark_text(was)} → {spark_text(now)}" for c, (was, now) in cells.items()}
            records.append(("changed", after | both, list(cells)))
        records += [("removed", row, []) for row in compared.removed_rows]
        records += [("added", row, []) for row in compared.added_rows]
        columns = list(dict.fromkeys(name for _, row, _ in records for name in row))
        return {
            "changes": changes,
            "key": self.key,
            "columns": columns,
            "rows": [[what, *map(row.get, columns)] for what, row, _ in records],
            "marks": [marked for *_, marked in records],
        }

    def _code(self) -> Values:
        """From its first line to that of the next definition."""
        at, editable = self._info.at, self.render.editable
        key = editable.key_for(at.file) if at else None
        if not (at and at.line and key) or key.endswith(".ipynb"):
            return {"source": None}
        opened = open_file(self.lab, editable.file(key))
        places = [d.info.at for d in self.graph.datasets.values()]
        later = [p.line for p in places if p and p.file == at.file and p.line and p.line > at.line]
        end = min([*later, at.line + _LINES_SHOWN])
        source = "\n".join(opened.text.split("\n")[at.line - 1 : end - 1]).rstrip()
        return {"source": source, "language": opened.language}


def _has_judged(result: DatasetResult) -> bool:
    return any(rule.passed or rule.failed for rule in result.expectations.values())


def _failed(result: DatasetResult, rule: str) -> int | None:
    return result.expectations[rule].failed if rule in result.expectations else None
