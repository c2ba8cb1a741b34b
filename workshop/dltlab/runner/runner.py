"""Runs updates and queries in a lab. The command line and the tutor both go through this."""

import dataclasses
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event as Flag
from uuid import uuid4

from msgspec.structs import replace

from dltlab.catalog.lab import Lab
from dltlab.catalog.names import Namespace, TableName
from dltlab.catalog.paths import Paths
from dltlab.catalog.secrets import Secrets
from dltlab.catalog.statements import NEEDS_LAB
from dltlab.engine import jars
from dltlab.engine.cluster import Cluster, chosen_spark
from dltlab.engine.control import Engine
from dltlab.errors import CONNECTOR_NEEDED, DltlabError, SourceError
from dltlab.events import (
    Counted,
    Event,
    Finished,
    Notice,
    Output,
    Previewed,
    Rows,
    Traced,
    Waiting,
    redacted,
)
from dltlab.events.history import History
from dltlab.events.results import UpdateResult
from dltlab.lab.update_stamps import UpdateStamper
from dltlab.lab.upkeep import bring_up_to_date
from dltlab.project.last_run import remember_run
from dltlab.project.notebooks import SOURCE_SUFFIXES
from dltlab.project.settings import Pipeline
from dltlab.runner.catalog_sql import CatalogSql, rows_of_answer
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
from dltlab.runner.launching import ensure_fork_server, worker_environment
from dltlab.runner.process import WorkerProcess
from dltlab.sql.cursor import split_statements


def _ignore(_: object) -> None:
    pass


@dataclass
class Runner:
    lab: Lab
    mounts: Mapping[str, Path] = field(default_factory=dict)
    on_event: Callable[[Event], None] = _ignore
    # Told, again and again, what is being waited for; "" when the wait is over.
    on_wait: Callable[[str], None] = _ignore
    time_limit: float | None = None
    # Set it to end a continuous update.
    stop: Flag = field(default_factory=Flag)
    # Where a query or a preview saves all its rows. Its events then have only the columns.
    rows_file: Path | None = None
    _worker: WorkerProcess | None = field(default=None, init=False)
    _is_abandoned: bool = field(default=False, init=False)

    def update(
        self,
        pipeline: Pipeline,
        *,
        refresh: Sequence[str] = (),
        full_refresh: bool = False,
        dry_run: bool = False,
        own_engine: bool = False,
    ) -> UpdateResult:
        """A failed update is a result, not an exception."""
        task = UpdateTask(
            pipeline=pipeline,
            update_id="",
            refresh=tuple(refresh),
            full_refresh=full_refresh,
            dry_run=dry_run,
        )
        restarts = (
            0 if pipeline.development else pipeline.limit("pipelines.numUpdateRetryAttempts", 5)
        )
        with ExitStack() as stack:
            stack.enter_context(self.holding_lab(f"an update of {pipeline.name}"))
            if not dry_run:
                remember_run(self.lab, pipeline, dict(self.mounts))
            engine = stack.enter_context(Engine.temporary()) if own_engine else None
            while True:
                result = self._update(replace(task, update_id=str(uuid4())), engine)
                if not (restarts and result.problem and result.problem.code == "ENGINE_LOST"):
                    return result
                restarts -= not pipeline.continuous
                # The tables are marked for their reset already, and some may be rebuilt.
                is_begun = any(dataset.started for dataset in result.datasets.values())
                task = replace(task, full_refresh=task.full_refresh and not is_begun)
                self.on_event(Notice(message="The engine stopped, so the update starts again."))

    def _update(self, task: UpdateTask, engine: Engine | None) -> UpdateResult:
        start, result = task.start(), UpdateResult()
        with ExitStack() as stack:
            stack.enter_context(self._erasing())
            record = stack.enter_context(History(self.lab).recording(start))
            stamper = UpdateStamper(self.lab, task.pipeline, self.mounts, start)

            def publish(event: Event) -> None:
                stamper.note(event)
                if not isinstance(event, Output):
                    record(event)
                if task.pipeline.continuous and isinstance(event, Counted) and event.deleted:
                    bring_up_to_date(self.lab)
                result.add(event)
                self.on_event(event)

            publish(start)
            try:
                for event in stack.enter_context(closing(self._events(task, engine))):
                    publish(event)
            except KeyboardInterrupt:
                publish(Finished(state="CANCELED"))
                raise
            except DltlabError as error:
                failure = Finished(state="FAILED", problem=error.problem)
                publish(redacted(failure, Secrets(self.lab).redactor()))
        return result

    def sql(
        self,
        text: str,
        namespace: Namespace = Namespace(),
        configuration: Mapping[str, str] | None = None,
        most_rows: int | None = None,
    ) -> Rows:
        """Runs the statements in turn. Each one's rows are an event, and the last are returned."""
        statements = split_statements(text)
        if not statements:
            raise SourceError("EMPTY_QUERY", "There is no statement to run.")
        catalog = CatalogSql(Paths(self.lab, self.mounts), namespace)
        if not catalog.handles(statements):
            conf = dict(configuration or {})
            task = SqlTask(text=text, namespace=namespace, configuration=conf, most_rows=most_rows)
            return [event for event in self._run(task) if isinstance(event, Rows)][-1]
        for statement in statements:
            word = statement.sees(*NEEDS_LAB)
            with self._erasing(), self.holding_lab(f"a {word} statement") if word else ExitStack():
                answer = catalog.run(statement)
            if answer.message:
                self.on_event(Output(text=answer.message))
            self.on_event(rows := rows_of_answer(answer, most_rows, self.rows_file))
        return rows

    def preview(self, pipeline: Pipeline, dataset: str, most_rows: int | None = None) -> Previewed:
        *_, result = self._run(PreviewTask(pipeline=pipeline, dataset=dataset, most_rows=most_rows))
        assert isinstance(result, Previewed)
        return result

    def execute(
        self,
        file: Path,
        namespace: Namespace = Namespace(),
        configuration: Mapping[str, str] | None = None,
    ) -> list[Rows | Previewed]:
        """Runs a notebook outside any pipeline, and returns what it displayed."""
        if not file.is_file() or file.suffix.lower() not in SOURCE_SUFFIXES:
            hint = f"Name a file that ends in one of {', '.join(SOURCE_SUFFIXES)}."
            raise DltlabError("SOURCE_NOT_FOUND", f"There is no notebook {file}.", hint)
        conf = dict(configuration or {})
        return self._run(ExecTask(file=file.resolve(), namespace=namespace, configuration=conf))

    def trace(self, pipeline: Pipeline, condition: str, names: Sequence[TableName]) -> list[Traced]:
        traced: list[Event] = []
        task = TraceTask(pipeline=pipeline, condition=condition, datasets=tuple(names))
        dataclasses.replace(self, on_event=traced.append)._run(task)
        return [event for event in traced if isinstance(event, Traced)]

    def probe(self, pipeline: Pipeline, folder: Path, wanted_by: str) -> None:
        self._run(ProbeTask(pipeline=pipeline, folder=folder, wanted_by=wanted_by))

    def abandon(self) -> None:
        """From another thread: ends the job that is running, at once."""
        self._is_abandoned = True
        if self._worker:
            self._worker.kill()

    def holding_lab(self, activity: str) -> AbstractContextManager[None]:
        return self.lab.exclusive(activity, self.on_wait)

    def upgrade_hidden_tables(self) -> None:
        """The part of a lab's migration that takes Spark. Any job that may write begins with it."""
        self._run(SqlTask(text="SELECT 1", namespace=Namespace(), configuration={}, most_rows=0))

    @contextmanager
    def _erasing(self) -> Iterator[None]:
        """Also beforehand, for what a killed command or another program has committed."""
        bring_up_to_date(self.lab, self.on_wait)
        try:
            yield
        finally:
            bring_up_to_date(self.lab, self.on_wait)

    def _run(self, task: Task) -> list[Rows | Previewed]:
        results = []
        # A probe runs beside an update, which sees to the lab.
        upkeep = ExitStack() if isinstance(task, ProbeTask) else self._erasing()
        with upkeep, closing(self._events(task)) as events:
            for event in events:
                if isinstance(event, Finished) and event.problem:
                    raise DltlabError.of(event.problem)
                if isinstance(event, Rows | Previewed):
                    results.append(event)
                self.on_event(event)
        return results

    def _events(self, task: Task, own_engine: Engine | None = None) -> Generator[Event, None, None]:
        engine = own_engine or Engine.warm()
        with closing(self._job_events(task, chosen_spark(engine))) as events:
            for event in events:
                if (
                    isinstance(event, Finished)
                    and event.problem
                    and event.problem.code == CONNECTOR_NEEDED.code
                ):
                    break
                yield event
            else:
                return
        ensure_kafka_connector(engine, self.on_wait)
        # A script may have written something already, so only its user can say to run it again.
        is_repeatable = not isinstance(task, ExecTask)
        yield from self._job_events(task, engine) if is_repeatable else [event]

    def _job_events(self, task: Task, engine: Engine | Cluster) -> Generator[Event, None, None]:
        with closing(WorkerProcess()) as worker, engine.session(self.on_wait) as session:
            self._worker = worker
            if self._is_abandoned:
                worker.kill()
            self.on_wait("")
            redactor = Secrets(self.lab).redactor()
            job = Job(
                task=task,
                session=session,
                lab=self.lab.root,
                mounts=dict(self.mounts),
                environment=worker_environment(),
                has_lab=self.lab.is_held,
                rows_file=self.rows_file,
            )
            try:
                for event in worker.run(job, self.time_limit, self.stop):
                    if isinstance(event, Waiting):
                        self.on_wait(event.message)
                    else:
                        yield redacted(event, redactor)
            finally:
                worker.kill()  # first, so that it starts no job after the session has ended
        ensure_fork_server()


def ensure_kafka_connector(engine: Engine, report: Callable[[str], None]) -> None:
    """Fetches it, and stops an engine that started without it."""
    connector = jars.pinned_jars("connector")
    jars.fetch(connector, report)
    state = engine.status()
    if state and state.server and str(connector[0].path) not in state.server.command_line():
        engine.require_unused()
        engine.stop()
