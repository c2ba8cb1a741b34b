"""Carries out a job inside the worker process."""

import sys
from collections.abc import Callable

import pyarrow.parquet

from dltlab.api.dbutils import NotebookExit
from dltlab.api.execution import execute
from dltlab.api.interactive import NotebookSession
from dltlab.api.surroundings import furnish, install_pipeline_modules
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import Namespace
from dltlab.catalog.paths import Paths
from dltlab.errors import Problem
from dltlab.pipeline.events import Event, Output
from dltlab.pipeline.expectations import Rules
from dltlab.pipeline.loading import load_pipeline
from dltlab.pipeline.preview import Preview
from dltlab.pipeline.registry import Registry
from dltlab.pipeline.row_events import rows_of
from dltlab.pipeline.scopes import PlainScope
from dltlab.pipeline.seam.session import Seam
from dltlab.pipeline.selection import select
from dltlab.pipeline.settings import Pipeline
from dltlab.pipeline.sql.script import statements_in
from dltlab.pipeline.sql.statement import Statement
from dltlab.pipeline.update import Update
from dltlab.runner.jobs import ExecTask, Job, PreviewTask, ProbeTask, SqlTask, UpdateTask


class Tasks:
    def __init__(self, job: Job, emit: Callable[[Event], None]) -> None:
        self._job, self._emit = job, emit
        self._seam = Seam(job.session, Paths(Lab(job.lab), job.mounts), Namespace(), emit)

    def run(self) -> Problem | None:
        match task := self._job.task:
            case UpdateTask():
                return self._update(task)
            case ProbeTask():
                self._probe(task)
            case SqlTask():
                self._sql(task)
            case PreviewTask():
                registry = self._load(task.pipeline, "preview")
                name = registry.named(task.dataset)
                self._emit(Preview(self._seam, registry).report(name, task.most_rows))
            case ExecTask():
                self._execute(task)
        return None

    def _update(self, task: UpdateTask) -> Problem | None:
        version = task.pipeline.source_version()
        registry = self._load(task.pipeline, task.update_id)
        selection = select(registry, task.refresh, full_refresh=task.full_refresh)
        return Update(self._seam, registry, selection, version, self._emit).run(
            dry_run=task.dry_run
        )

    def _probe(self, task: ProbeTask) -> None:
        registry = self._load(task.pipeline, "probe")
        preview = Preview(self._seam, registry)
        for name, dataset in registry.datasets.items():
            computed = preview.of(name)
            frames = {"rows": computed.rows}
            if dataset.expectations:
                frames["judged"] = Rules(dataset).with_verdicts(computed.unjudged)
            with preview.using(name):
                for kind, frame in frames.items():
                    file = task.folder / f"{name.name}.{kind}"
                    pyarrow.parquet.write_table(frame.toArrow(), file)

    def _sql(self, task: SqlTask) -> None:
        seam = self._seam
        furnish(seam, task.configuration, display=_show_nothing)
        script = Statement("<query>", 1, task.text)
        # Streams are read whole, because a statement has to end.
        with seam.entering(PlainScope(seam, may_stream=False), task.namespace):
            for statement in statements_in(
                script, lambda key: seam.spark.conf.get(key, None), seam.notify
            ):
                self._emit(rows_of(seam.spark.sql(statement.text), task.most_rows))

    def _execute(self, task: ExecTask) -> None:
        session = NotebookSession(
            self._seam, emit=self._emit, namespace=task.namespace, configuration=task.configuration
        )
        sys.path += [str(folder) for folder in task.file.parents if (folder / ".git").exists()][:1]
        with session.registry.collecting(), self._seam.entering(session, task.namespace):
            try:
                execute(task.file, session)
            except NotebookExit as ended:
                self._emit(Output(text=f"The notebook exited: {ended.value}"))
            # A stream started by the notebook takes what has arrived, as if it were triggered.
            for query in self._seam.spark.streams.active:
                query.processAllAvailable()

    def _load(self, pipeline: Pipeline, update_id: str) -> Registry:
        identity = {"pipelines.id": pipeline.id, "spark.pipelines.updateId": update_id}
        given = furnish(self._seam, identity | pipeline.configuration, display=_show_nothing)
        install_pipeline_modules(pipeline.id)
        return load_pipeline(pipeline, self._seam, given)


def _show_nothing(*_: object, **__: object) -> None:
    """`display`, in a pipeline."""
