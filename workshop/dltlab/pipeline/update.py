"""One update: resolve the whole graph, then write each table after those that it reads."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Kind
from dltlab.errors import DltlabError, Problem, SourceError
from dltlab.pipeline.autoloader.memory import FilesChanged
from dltlab.pipeline.definitions import Dataset, SnapshotCapture
from dltlab.pipeline.diagnosis import diagnose
from dltlab.pipeline.evaluation import Evaluator, UpstreamNeeded, cycle_error
from dltlab.pipeline.events import Event, Notice, Status, StatusChanged
from dltlab.pipeline.graph import Graph, Resolver
from dltlab.pipeline.planning import Planner
from dltlab.pipeline.registry import Registry
from dltlab.pipeline.seam.session import Seam
from dltlab.pipeline.seam.sources import Source, Stored, TableRead
from dltlab.pipeline.selection import Selection
from dltlab.pipeline.writers.table_writer import TableWriter

_TABLES_AT_ONCE = 4


class Update:
    def __init__(
        self,
        seam: Seam,
        registry: Registry,
        selection: Selection,
        source_version: str,
        emit: Callable[[Event], None],
    ) -> None:
        self._seam = seam
        self._registry = registry
        self._selection = selection
        self._emit = emit
        self._planner = Planner(seam, registry, selection.resets)
        self._writer = TableWriter(seam, self._planner.owner, source_version, emit)
        self._graph = Graph(registry)
        self._statuses: dict[TableName, Status] = {}
        self._problems: list[Problem] = []

    def run(self, *, dry_run: bool) -> Problem | None:
        """Returns the first problem, if the update failed."""
        self._resolve()
        if dry_run and not self._problems:
            for name in self._graph.ordered():
                if name in self._graph.deferred:
                    self._notice(name, "needs its input's rows, so only a real update checks it.")
                if name not in self._statuses:
                    self._set(
                        name, Status.SKIPPED if name in self._graph.deferred else Status.COMPLETED
                    )
        elif not self._problems:
            self._mark_resets()
            self._write_tables()
            self._conclude_views()
            self._seam.catalog.remove_unreferenced_data()
        return next(iter(self._problems), None)

    def _resolve(self) -> None:
        excluded = self._selection.excluded
        graph = self._graph = Resolver(
            self._seam, self._registry, self._planner, excluded
        ).resolve()
        self._emit(graph.event())
        for name in graph.ordered():
            unbuilt = [n for n in graph.upstream_tables(name) & excluded if not self._is_built(n)]
            if name in graph.problems:
                self._set(name, Status.FAILED, graph.problems[name])
            elif name in excluded:
                self._set(name, Status.EXCLUDED)
            elif unbuilt and not self._registry.datasets[name].is_view:
                self._fail(name, self._never_built(unbuilt[0]))

    def _mark_resets(self) -> None:
        """Recorded first, so that the next update completes a full refresh that is cut short."""
        for name in self._selection.protected:
            self._notice(name, "keeps its rows, because `pipelines.reset.allowed` is false.")
        for name in self._selection.resets:
            table = self._planner.stored(self._registry.datasets[name])
            if table and table.kind != Kind.MATERIALIZED_VIEW:
                self._seam.catalog.put(table.model_copy(update={"awaits_reset": True}))
        self._planner.resets.clear()

    def _write_tables(self) -> None:
        running: dict[Future[None], TableName] = {}
        with ThreadPoolExecutor(_TABLES_AT_ONCE, initializer=self._seam.adopt_thread) as pool:
            while (name := self._next_table(running)) or running:
                if name is None:
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        self._attempt(running.pop(future), future.result)
                elif self._runs_alone(name):
                    self._attempt(name, lambda name=name: self._prepare(name)())  # type: ignore[misc]
                elif write := self._attempt_to_prepare(name):
                    running[pool.submit(write)] = name

    def _next_table(self, running: dict[Future[None], TableName]) -> TableName | None:
        if len(running) >= _TABLES_AT_ONCE or any(future.done() for future in running):
            return None
        for name in self._graph.ordered():
            is_waiting = self._statuses.get(name, Status.QUEUED) == Status.QUEUED
            if not is_waiting or self._registry.datasets[name].is_view:
                continue
            upstream = {self._statuses.get(other) for other in self._graph.upstream_tables(name)}
            if upstream & {Status.FAILED, Status.SKIPPED}:
                self._set(name, Status.SKIPPED)
            elif upstream <= {Status.COMPLETED, Status.EXCLUDED} and not (
                running and self._runs_alone(name)
            ):
                return name
        return None

    def _runs_alone(self, name: TableName) -> bool:
        """It may change the session's settings, or it calls the user's code while it writes."""
        flows = self._registry.flows_into(name)
        return name in self._graph.deferred | self._graph.lineage.changes_settings or any(
            isinstance(flow.capture, SnapshotCapture) for flow in flows
        )

    def _prepare(self, name: TableName) -> Callable[[], None]:
        """Calls the query functions afresh, on this thread, and returns the write."""
        self._set(name, Status.RUNNING)
        graph = self._graph
        evaluator = Evaluator(self._seam, self._registry, self._read_table, graph.lineage)
        plan = self._planner.plan(self._registry.datasets[name], evaluator)
        if graph.schemas.get(name) != plan.schema:
            graph.kinds[name], graph.schemas[name] = plan.kind, plan.schema
            self._emit(graph.event())
        inputs = sorted(graph.upstream_tables(name))
        return lambda: self._writer.write(plan, inputs, evaluator)

    def _attempt_to_prepare(self, name: TableName) -> Callable[[], None] | None:
        try:
            return self._prepare(name)
        except (Exception, UpstreamNeeded) as error:
            self._fail(name, error)
            return None

    def _attempt(self, name: TableName, work: Callable[[], None]) -> None:
        try:
            work()
        except (Exception, UpstreamNeeded, FilesChanged) as error:
            self._fail(name, error)
        else:
            self._set(name, Status.COMPLETED)

    def _fail(self, name: TableName, error: BaseException) -> None:
        if isinstance(error, UpstreamNeeded | FilesChanged):
            self._set(name, Status.QUEUED)
        else:
            self._set(name, Status.FAILED, diagnose(error, self._registry.datasets[name].span))

    def _read_table(self, dataset: Dataset, read: TableRead) -> Source:
        name = dataset.name
        if self._statuses.get(name) not in (Status.COMPLETED, Status.EXCLUDED):
            # A deferred query shows its later reads only now.
            if self._graph.depends_on(name, name):
                raise cycle_error(self._registry, self._graph.lineage, name)
            raise UpstreamNeeded(name)
        table = self._seam.catalog.get(name)
        if table is None:
            raise self._never_built(name)
        return Stored(self._seam.catalog.spark_path(table))

    def _conclude_views(self) -> None:
        """A view has run if a table that reads it has."""
        tables = [name for name, d in self._registry.datasets.items() if not d.is_view]
        for name in self._registry.datasets.keys() - set(tables):
            readers = {self._statuses.get(t) for t in tables if name in self._graph.views_under(t)}
            if Status.COMPLETED in readers or not readers:
                self._set(name, Status.COMPLETED)
            else:
                self._set(name, Status.EXCLUDED if readers == {Status.EXCLUDED} else Status.SKIPPED)

    def _is_built(self, name: TableName) -> bool:
        return self._seam.catalog.get(name) is not None

    def _never_built(self, name: TableName) -> DltlabError:
        short = self._registry.short(name)
        return SourceError(
            "UPSTREAM_NOT_BUILT",
            f"This reads `{short}`, which has never been built and is not being refreshed.",
            f"Add `--refresh {short}`, or run the whole pipeline.",
        )

    def _set(self, name: TableName, status: Status, problem: Problem | None = None) -> None:
        self._statuses[name] = status
        if problem:
            self._problems.append(problem)
        self._emit(StatusChanged(dataset=name, status=status, problem=problem))

    def _notice(self, name: TableName, remark: str) -> None:
        self._emit(Notice(message=f"`{self._registry.short(name)}` {remark}"))
