"""Looking at rows: queries, previews, traces and datasets."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from dltlab.catalog.names import Namespace, TableName
from dltlab.catalog.short_names import with_full_names
from dltlab.catalog.tables import Catalog
from dltlab.events import Event, Previewed, Rows, Traced
from dltlab.project.settings import Pipeline
from dltlab.rows import tracing
from dltlab.rows.broken import find_dataset
from dltlab.ui.handlers.base import Handlers
from dltlab.ui.handlers.updates import pipeline_of
from dltlab.ui.parts.dataset import MOST_ROWS, Dataset
from dltlab.ui.state.jobs import Job

_TRACED_ROWS = 20


class QueryHandlers(Handlers):
    def sql(self, text: str) -> None:
        self._start("sql", "Running the query", partial(sql, text=text))

    def trace(self, condition: str) -> None:
        self._start("trace", "Tracing", partial(trace, condition=condition))

    def preview(self, name: str) -> None:
        self._start("preview", f"Previewing {name}", partial(preview, name=name))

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
        preview = state.queries.latest.get("preview")
        html = Dataset(state.renderer(), lab, found, graph, rule, key, preview).html(view)
        return {"name": str(found), "html": html}


def sql(job: Job, text: str) -> Rows | None:
    """The rows of the last statement that has any."""
    context, results = job.context, []
    text, _ = with_full_names(text, Catalog(context.lab), context.namespace)

    def keep(event: Event) -> None:
        if isinstance(event, Rows) and event.columns:
            results.append(event)

    namespace = (None if context.course else context.namespace()) or Namespace()
    job.runner(keep).sql(text, namespace, context.choices.conf, MOST_ROWS)
    return results[-1] if results else None


def preview(job: Job, name: str) -> Previewed:
    return job.runner().preview(pipeline_of(job), name, MOST_ROWS)


def trace(job: Job, condition: str) -> tracing.Trace:
    def ask_spark(
        pipeline: Pipeline, mounts: Mapping[str, Path], names: list[TableName]
    ) -> list[Traced]:
        runner = job.runner()
        runner.mounts = mounts
        job.wait_for("Asking Spark")
        return runner.trace(pipeline, condition, names)

    return tracing.trace(job.context.lab, condition, ask_spark, _TRACED_ROWS)
