"""Runs updates and queries in a lab. The command line and the tutor both go through this."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from dltlab.catalog.lab import Lab
from dltlab.catalog.names import Namespace
from dltlab.catalog.secrets import Redactor, Secrets
from dltlab.catalog.sql_tokens import split_statements
from dltlab.catalog.statements import CatalogStatements
from dltlab.catalog.tables import Catalog
from dltlab.engine.control import Engine
from dltlab.errors import DltlabError, SourceError
from dltlab.pipeline.events import EVENT, Event, Finished, Output, Previewed, Rows, UpdateStarted
from dltlab.pipeline.history import History
from dltlab.pipeline.results import UpdateResult
from dltlab.pipeline.settings import Pipeline
from dltlab.pipeline.sources.scanning import SOURCE_SUFFIXES
from dltlab.runner.jobs import ExecTask, Job, PreviewTask, ProbeTask, SqlTask, Task, UpdateTask
from dltlab.runner.process import WorkerProcess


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
            update_id=str(uuid4()),
            refresh=tuple(refresh),
            full_refresh=full_refresh,
            dry_run=dry_run,
        )
        start = UpdateStarted(
            update_id=task.update_id,
            pipeline_id=pipeline.id,
            pipeline_name=pipeline.name,
            development=pipeline.development,
            dry_run=dry_run,
            full_refresh=full_refresh,
            event_log=pipeline.event_log,
        )
        result = UpdateResult()
        with ExitStack() as stack:
            stack.enter_context(self.holding_lab(f"an update of {pipeline.name}"))
            engine = stack.enter_context(Engine.temporary()) if own_engine else Engine.warm()
            record = stack.enter_context(History(self.lab).recording(start))

            def publish(event: Event) -> None:
                if not isinstance(event, Output):
                    record(event)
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
                publish(Finished(state="FAILED", problem=error.problem))
        return result

    def sql(
        self,
        text: str,
        namespace: Namespace = Namespace(),
        configuration: Mapping[str, str] | None = None,
        most_rows: int | None = None,
    ) -> Rows:
        """Runs the statements in turn, and returns the last one's rows."""
        statements = split_statements(text)
        if not statements:
            raise SourceError("EMPTY_QUERY", "There is no statement to run.")
        catalog = CatalogStatements(Catalog(self.lab), namespace)
        if not all(map(catalog.handles, statements)):
            conf = dict(configuration or {})
            task = SqlTask(text=text, namespace=namespace, configuration=conf, most_rows=most_rows)
            return [event for event in self._run(task) if isinstance(event, Rows)][-1]
        for statement in statements:
            with self.holding_lab("a DROP statement") if statement.sees("DROP") else ExitStack():
                answer = catalog.run(statement)
            if answer.message:
                self.on_event(Output(text=answer.message))
        return Rows(columns=answer.columns, rows=[list(row) for row in answer.rows])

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

    def probe(self, pipeline: Pipeline, folder: Path) -> None:
        self._run(ProbeTask(pipeline=pipeline, folder=folder))

    def holding_lab(self, activity: str) -> AbstractContextManager[None]:
        return self.lab.exclusive(activity, self.on_wait)

    def _run(self, task: Task) -> list[Rows | Previewed]:
        results = []
        with closing(self._events(task, Engine.warm())) as events:
            for event in events:
                if isinstance(event, Finished) and event.problem:
                    raise DltlabError.of(event.problem)
                if isinstance(event, Rows | Previewed):
                    results.append(event)
                self.on_event(event)
        return results

    def _events(self, task: Task, engine: Engine) -> Generator[Event, None, None]:
        with closing(WorkerProcess()) as worker, engine.session(self.on_wait) as session:
            self.on_wait("")
            redactor = Secrets(self.lab).redactor()
            job = Job(task=task, session=session, lab=self.lab.root, mounts=dict(self.mounts))
            try:
                for event in worker.run(job, self.time_limit):
                    yield _redacted(event, redactor) if redactor else event
            finally:
                worker.kill()  # first, so that it starts no job after the session has ended


def _redacted(event: Event, redactor: Redactor) -> Event:
    return EVENT.validate_python(redactor.document(EVENT.dump_python(event, mode="json")))
