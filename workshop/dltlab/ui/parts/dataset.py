"""One dataset: its rows, schema, quality, last changes and code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from dltlab.catalog.delta.reader import column_types
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName, sql_name
from dltlab.catalog.tables import Catalog
from dltlab.errors import DltlabError
from dltlab.events import DatasetInfo
from dltlab.events.results import DatasetResult, UpdateResult
from dltlab.operations.tables import folder_of_rows, last_changes
from dltlab.rows.broken import broken_rows
from dltlab.rows.past import Past
from dltlab.rows.results.listings import broken_result, changes_result
from dltlab.rows.results.result import Result
from dltlab.rows.results.sources import table_result
from dltlab.ui.editor.editing import open_file
from dltlab.ui.parts.charts import has_judged, quality_chart
from dltlab.ui.parts.rendering import Renderer
from dltlab.ui.state.jobs import Job
from dltlab.ui.state.results import Results

# Of each kind of change.
_CHANGES_SHOWN = 5000
_LINES_SHOWN = 60

Values = dict[str, object]


@dataclass
class Dataset:
    render: Renderer
    lab: Lab
    results: Results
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
            found = table_result(self.lab, self.name, folder_of_rows(self.lab, table))
            return {"stored": self.results.show(found)}
        job = job if job and job.subject == str(self.name) else None
        has_rows = job and isinstance(job.result, Result) and job.result.is_current()
        return {"stored": None, "job": job, "previewed": job.result if job and has_rows else None}

    def _schema(self) -> Values:
        catalog = Catalog(self.lab)
        table = catalog.get(self.name)
        if table and not table.query:
            return {"columns": list(column_types(catalog.data_folder(table)).items())}
        return {"columns": self._info.columns}

    def _quality(self) -> Values:
        result = self.graph.datasets.get(self.name)
        results = chain([result] if result else [], (then for _, then in self._past.of(self.name)))
        counted = next(filter(has_judged, results), None)
        values: Values = {"counted": counted, "rule": self.rule, "broken": None, "unkept": None}
        values["rules"] = sorted(
            self._info.rules, key=lambda rule: not (counted and _failed(counted, rule.name))
        )
        values["is_earlier"] = counted is not result
        values["chart"] = quality_chart(self._past.of(self.name), self._info.rules)
        try:
            broken = broken_rows(self.lab, self.name, self.rule)
        except DltlabError as error:
            return values | {"unkept": error.problem}
        found = self.results.show(broken_result(self.lab, broken))
        return values | {"broken": broken, "found": found}

    def _changes(self) -> Values:
        changes = last_changes(self.lab, self.name, self.key, _CHANGES_SHOWN)
        found = self.results.show(changes_result(self.lab, changes))
        return {"changes": changes, "key": self.key, "found": found}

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


def _failed(result: DatasetResult, rule: str) -> int | None:
    return result.expectations[rule].failed if rule in result.expectations else None
