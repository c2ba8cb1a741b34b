"""Carries out a job inside the worker process."""

from collections.abc import Callable, Mapping

import pyarrow.parquet
from pyspark.sql import DataFrame

from dltlab.api.surroundings import apply_configuration, install_pipeline_modules, source_globals
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import Namespace
from dltlab.catalog.paths import Paths
from dltlab.catalog.sql_tokens import split_statements
from dltlab.errors import Problem, quoted
from dltlab.pipeline.diagnosis import diagnosed
from dltlab.pipeline.evaluation import settings_applied
from dltlab.pipeline.events import Event, Notice, Rows
from dltlab.pipeline.loading import load_pipeline
from dltlab.pipeline.preview import Preview
from dltlab.pipeline.registry import Registry
from dltlab.pipeline.scopes import PlainScope
from dltlab.pipeline.seam.session import Seam
from dltlab.pipeline.selection import select
from dltlab.pipeline.settings import Pipeline
from dltlab.pipeline.update import Update
from dltlab.runner.jobs import Job, ProbeTask, SqlTask, UpdateTask
from dltlab.runner.rows import json_value


class Tasks:
    def __init__(self, job: Job, emit: Callable[[Event], None]) -> None:
        self._job, self._emit = job, emit
        self._seam = Seam(job.session, Paths(Lab(job.lab), job.mounts), Namespace())

    def run(self) -> Problem | None:
        match task := self._job.task:
            case UpdateTask():
                return self._update(task)
            case ProbeTask():
                self._probe(task)
            case SqlTask():
                self._sql(task)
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
            previewed = preview.of(name)
            frames = {"rows": previewed.rows}
            if dataset.expectations:
                frames["judged"] = previewed.judged
            with (
                diagnosed(dataset.span),
                self._seam.direct(),
                settings_applied(self._seam, previewed.settings),
            ):
                for kind, frame in frames.items():
                    file = task.folder / f"{name.name}.{kind}"
                    pyarrow.parquet.write_table(frame.toArrow(), file)

    def _sql(self, task: SqlTask) -> None:
        self._configure(task.configuration)
        with self._seam.entering(PlainScope(self._seam), task.namespace):
            for statement in split_statements(task.text):
                self._emit(rows_of(self._seam.spark.sql(statement.rest()), task.most_rows))

    def _load(self, pipeline: Pipeline, update_id: str) -> Registry:
        identity = {"pipelines.id": pipeline.id, "spark.pipelines.updateId": update_id}
        self._configure(identity | pipeline.configuration)
        install_pipeline_modules()
        registry = load_pipeline(pipeline, self._seam, source_globals(self._seam))
        for rule in sorted(registry.loose_expectations, key=lambda rule: rule.span.first):
            message = f"The expectation `{rule.name}` is on no table or view, so it checks nothing."
            self._emit(Notice(message=message, at=rule.span.location))
        return registry

    def _configure(self, configuration: Mapping[str, str]) -> None:
        if fixed := apply_configuration(self._seam, configuration):
            self._emit(Notice(message=f"The local engine keeps its own {quoted(fixed)}."))


def rows_of(frame: DataFrame, most: int | None) -> Rows:
    rows = frame.collect() if most is None else frame.take(most + 1)
    return Rows(
        columns=tuple(frame.columns),
        rows=[[json_value(value) for value in row] for row in rows[:most]],
        is_cut=most is not None and len(rows) > most,
    )
