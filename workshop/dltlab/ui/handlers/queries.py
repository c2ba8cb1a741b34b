"""Looking at rows: queries, previews, traces and datasets."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from dltlab.catalog.names import Namespace, TableName
from dltlab.catalog.short_names import with_full_names
from dltlab.catalog.tables import Catalog
from dltlab.events import Traced
from dltlab.operations.results import preview_result, query_result
from dltlab.project.settings import Pipeline
from dltlab.rows import tracing
from dltlab.rows.broken import find_dataset
from dltlab.rows.results.result import Result
from dltlab.rows.results.view import GridView
from dltlab.sql.cursor import split_statements
from dltlab.ui.handlers.base import Handlers, on_any_lesson
from dltlab.ui.handlers.updates import pipeline_of
from dltlab.ui.parts.dataset import Dataset
from dltlab.ui.parts.grids import Page, page_of
from dltlab.ui.state.jobs import Job
from dltlab.ui.state.results import Results

_TRACED_ROWS = 20


class QueryHandlers(Handlers):
    def sql(self, text: str) -> None:
        work = partial(sql, results=self._state.results, text=text)
        self._start("sql", "Running the query", work, subject=text)

    def trace(self, condition: str) -> None:
        self._start("trace", "Tracing", partial(trace, condition=condition), subject=condition)

    def preview(self, name: str) -> None:
        work = partial(preview, results=self._state.results, name=name)
        self._start("preview", f"Previewing {name}", work, subject=name)

    @on_any_lesson
    def rows(self, result: str, view: GridView, start: Annotated[int, Meta(ge=0)]) -> Page:
        selection = self._state.results.select(result, view)
        return page_of(selection, start, self._state.renderer().redactor)

    def dataset(
        self,
        name: str,
        view: str,
        update: str | None = None,
        rule: str | None = None,
        key: tuple[str, ...] = (),
    ) -> object:
        state, lab = self._state, self._context.lab
        graph = state.graph(update)
        in_graph = next((full for full in graph.datasets if str(full) == name), None)
        found = in_graph or find_dataset(lab, name, self._context.namespace())
        preview = state.result("preview")
        dataset = Dataset(state.renderer(), lab, state.results, found, graph, rule, key, preview)
        return {"name": str(found), "html": dataset.html(view)}


def sql(job: Job, results: Results, text: str) -> Result | None:
    context = job.context
    text, _ = with_full_names(text, Catalog(context.lab), context.namespace)
    namespace = (None if context.course else context.namespace()) or Namespace()

    def show_first_rows(first: Result) -> None:
        """They stay as the result if the job is stopped."""
        job.result, job.gives_way = results.keep(job.kind, first), True
        job.waiting = "Fetching the rest"

    with results.folder_for(job.kind, _tables_read(job)) as folder:
        try:
            conf = context.choices.conf
            found = query_result(job.runner(), text, namespace, conf, folder, show_first_rows)
        except Exception:
            job.result = None
            raise
        return found and results.keep(job.kind, found)


def _tables_read(job: Job) -> list[str]:
    """Empty unless the text shows for certain that the query reads nothing else."""
    is_plain = len(split_statements(job.subject)) == 1 and "${" not in job.subject
    return list(job.stamp.tables) if is_plain and not (job.stamp.data or job.stamp.listings) else []


def preview(job: Job, results: Results, name: str) -> Result:
    with results.folder_for(job.kind) as folder:
        return results.keep(job.kind, preview_result(job.runner(), pipeline_of(job), name, folder))


def trace(job: Job, condition: str) -> tracing.Trace:
    def ask_spark(
        pipeline: Pipeline, mounts: Mapping[str, Path], names: list[TableName]
    ) -> list[Traced]:
        runner = job.runner()
        runner.mounts = mounts
        job.wait_for("Asking Spark")
        return runner.trace(pipeline, condition, names)

    context = job.context
    return tracing.trace(context.lab, condition, ask_spark, _TRACED_ROWS, context.pipeline())
