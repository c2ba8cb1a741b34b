"""Carries out a job inside the worker process."""

import re
import sys
from collections.abc import Callable
from functools import partial
from threading import Event as Flag

import pyarrow.parquet
from pyspark.sql import DataFrame

from dltlab.api.execution import execute
from dltlab.api.interactive import NotebookSession
from dltlab.api.local_files import show_volumes_to_python
from dltlab.api.pipelines import load, show_nothing
from dltlab.api.surroundings import furnish
from dltlab.catalog.flow_state import has_old_hidden_tables
from dltlab.catalog.lab import Lab
from dltlab.catalog.paths import Paths
from dltlab.errors import Halt, Problem
from dltlab.events import Event, Output, Rows
from dltlab.pipeline.declare.scopes import PlainScope
from dltlab.pipeline.declare.selection import select
from dltlab.pipeline.declare.sql.script import statements_in
from dltlab.pipeline.declare.sql.statement import Statement
from dltlab.pipeline.frames.rows import rows_of
from dltlab.pipeline.frames.saved_rows import save_rows
from dltlab.pipeline.plan.expectations import Rules
from dltlab.pipeline.preview import Preview
from dltlab.pipeline.seam.requests import open_seam
from dltlab.pipeline.tracing import trace
from dltlab.pipeline.update import Update
from dltlab.pipeline.write.capture.change_log import adopt_manual_edits
from dltlab.pipeline.write.capture.upgrade import upgrade_hidden_tables
from dltlab.project.roots import project_root
from dltlab.runner.jobs import (
    ExecTask,
    Job,
    PreviewTask,
    ProbeTask,
    SqlTask,
    Task,
    TraceTask,
    UpdateTask,
)
from dltlab.sql.cursor import split_statements


class Tasks:
    def __init__(self, job: Job, emit: Callable[[Event], None], stop: Flag) -> None:
        self._job, self._emit, self._stop = job, emit, stop
        self._seam = open_seam(job.session, Paths(Lab(job.lab), job.mounts), emit)
        self._seam.edits.has_lab = job.has_lab
        show_volumes_to_python(self._seam.paths)

    def run(self) -> Problem | None:
        with self._seam.brokers.lifetime:
            try:
                self._finish_migration()
                return self._run(self._job.task)
            finally:
                adopt_manual_edits(self._seam)

    def _finish_migration(self) -> None:
        task, seam = self._job.task, self._seam
        is_update = isinstance(task, UpdateTask) and not task.dry_run
        may_write = is_update or isinstance(task, SqlTask | ExecTask)
        if may_write and has_old_hidden_tables(seam.catalog.lab):
            seam.edits.hold_lab("an upgrade of the lab")
            upgrade_hidden_tables(seam)

    def _run(self, task: Task) -> Problem | None:
        match task:
            case UpdateTask():
                return self._update(task)
            case ProbeTask():
                self._probe(task)
            case SqlTask():
                self._sql(task)
            case PreviewTask():
                registry = load(task.pipeline, self._seam, None)
                name = registry.named(task.dataset)
                self._emit(Preview(self._seam, registry).report(name, self._reader(task)))
            case TraceTask():
                registry = load(task.pipeline, self._seam, None)
                for traced in trace(self._seam, registry, task.condition, task.datasets):
                    self._emit(traced)
            case ExecTask():
                self._execute(task)
        return None

    def _update(self, task: UpdateTask) -> Problem | None:
        version, start = task.pipeline.source_version(), task.start()
        registry = load(task.pipeline, self._seam, start)
        selection = select(registry, task.refresh, full_refresh=task.full_refresh)
        update = Update(self._seam, registry, selection, self._emit)
        return update.run(start, version, self._stop)

    def _probe(self, task: ProbeTask) -> None:
        registry = load(task.pipeline, self._seam, None)
        preview = Preview(self._seam, registry)
        words = set(re.findall(r"\w+", task.wanted_by.lower()))
        for name, dataset in registry.datasets.items():
            for stem in words & {name.name, f"{name.name}_judged"}:
                computed = preview.of(name)
                judged = Rules(dataset).with_verdicts(computed.unjudged)
                with preview.using(name):
                    rows = (computed.rows if stem == name.name else judged)._to_table()[0]  # type: ignore[operator]
                pyarrow.parquet.write_table(rows, task.folder / f"{stem}.parquet")

    def _sql(self, task: SqlTask) -> None:
        seam = self._seam
        furnish(seam, task.configuration, display=show_nothing)
        script, count = Statement("<query>", 1, task.text), len(split_statements(task.text))
        # Streams are read whole, because a statement has to end.
        with seam.entering(PlainScope(seam, may_stream=False), task.namespace):
            for number, statement in enumerate(statements_in(script, seam.setting, seam.notify), 1):
                read = self._reader(task, is_last=number == count)
                self._emit(read(seam.spark.sql(statement.text)))

    def _reader(
        self, task: SqlTask | PreviewTask, is_last: bool = False
    ) -> Callable[[DataFrame], Rows]:
        """Only a script's last statement tells of its first rows: then it is safe to stop."""
        if file := self._job.rows_file:
            return partial(save_rows, file=file, on_first_rows=self._emit if is_last else None)
        return partial(rows_of, most=task.most_rows)

    def _execute(self, task: ExecTask) -> None:
        session = NotebookSession(
            self._seam, emit=self._emit, namespace=task.namespace, configuration=task.configuration
        )
        sys.path += map(str, filter(None, [project_root([task.file])]))
        with session.registry.collecting(), self._seam.entering(session, task.namespace):
            try:
                execute(task.file, session)
            except Halt as halt:
                if isinstance(halt.outcome, Problem):
                    raise
                self._emit(Output(text=f"The notebook exited: {halt}"))
            # A stream started by the notebook takes what has arrived, as if it were triggered.
            for query in self._seam.spark.streams.active:
                query.processAllAvailable()
