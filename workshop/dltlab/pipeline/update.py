"""One update: resolve the whole graph, then write each table after those that it reads."""

import time
from collections.abc import Callable
from threading import Event as Flag

from msgspec.structs import replace

from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Kind
from dltlab.errors import Problem
from dltlab.events import Event, Finished, Notice, Status, UpdateStarted
from dltlab.pipeline.declare.registry import Registry
from dltlab.pipeline.declare.selection import Selection
from dltlab.pipeline.hooks import Hooks
from dltlab.pipeline.plan.graph import Graph
from dltlab.pipeline.plan.inactive_tables import inactive_tables
from dltlab.pipeline.plan.inputs import never_built
from dltlab.pipeline.plan.published_views import publish_views, view_problem
from dltlab.pipeline.plan.resolver import Plan, Resolver
from dltlab.pipeline.plan.table_plans import Planner
from dltlab.pipeline.scheduler import Scheduler
from dltlab.pipeline.seam.session import Seam
from dltlab.pipeline.statuses import Statuses
from dltlab.pipeline.write.table_writer import TableWriter


class Update:
    def __init__(
        self, seam: Seam, registry: Registry, selection: Selection, emit: Callable[[Event], None]
    ) -> None:
        self._seam, self._registry = seam, registry
        self._selection, self._publish = selection, emit
        self._planner = Planner(seam, registry, selection.resets)
        self._statuses = Statuses(self._emit)

    def run(self, start: UpdateStarted, source_version: str, stop: Flag) -> Problem | None:
        """Returns the first problem, if the update failed. `stop` ends a continuous one."""
        self._hooks = Hooks(self._seam, self._registry, start, self._publish)
        plan = self._resolve()
        if start.dry_run and not self._statuses.problems:
            self._conclude_dry_run(plan)
        elif not self._statuses.problems:
            # Only now, so that a query which began before the last update could finish.
            self._seam.catalog.remove_unreferenced_data()
            self._drop_or_name_inactive_tables()
            self._mark_resets()
            publish_views(self._planner, plan.graph)
            writer = TableWriter(self._seam, self._planner.owner, source_version, start.update_id)
            scheduler = Scheduler(plan, self._planner, writer, self._statuses, self._emit)
            scheduler.run(stop, self._hooks.deliver)
            self._conclude_views(scheduler.graph)
        problem = next(iter(self._statuses.problems), None)
        self._hooks.note(Finished.of(problem, is_stopped=stop.is_set()))
        self._hooks.deliver()
        return problem

    def _emit(self, event: Event) -> None:
        self._publish(event)
        self._hooks.note(event)

    def _resolve(self) -> Plan:
        began = time.monotonic()
        plan = Resolver(self._planner, self._selection).resolve()
        graph, excluded = plan.graph, plan.excluded
        self._emit(replace(graph.event(), planning_seconds=time.monotonic() - began))
        for name in graph.ordered():
            dataset = self._registry.datasets[name]
            kept_out = graph.upstream_tables(name) & excluded
            unbuilt = [other for other in kept_out if self._seam.catalog.get(other) is None]
            if name in plan.problems:
                self._statuses.set(name, Status.FAILED, plan.problems[name])
            elif dataset.published and (fault := view_problem(self._planner, graph, dataset)):
                self._statuses.set(name, Status.FAILED, fault)
            elif name in excluded:
                self._statuses.set(name, Status.EXCLUDED)
            elif unbuilt and not dataset.is_view:
                problem = never_built(self._registry.short(unbuilt[0])).problem
                self._statuses.set(name, Status.FAILED, problem.at(dataset.span.location))
        return plan

    def _conclude_dry_run(self, plan: Plan) -> None:
        for name in [n for n in plan.graph.ordered() if self._statuses[n] == Status.QUEUED]:
            if name in plan.deferred:
                self._notice(name, "needs its input's rows, so only a real update checks it.")
            self._statuses.set(name, Status.SKIPPED if name in plan.deferred else Status.COMPLETED)

    def _drop_or_name_inactive_tables(self) -> None:
        """Loose files drop none, since a table may have moved to a file that was not given."""
        pipeline, catalog = self._registry.pipeline, self._seam.catalog
        is_wanted = pipeline.configuration.get("pipelines.dropInactiveTables", "").lower() == "true"
        for table in inactive_tables(catalog, self._registry, self._planner.owner):
            if is_wanted and pipeline.settings_file:
                catalog.drop(table)
                self._notice(table.name, "is dropped, as `pipelines.dropInactiveTables` asks.")
            elif not table.query:
                remark = "is no longer a table of this source, and keeps its old rows."
                self._notice(table.name, f"{remark} To remove it: `{table.drop_statement}`.")

    def _mark_resets(self) -> None:
        """Recorded first, so that the next update completes a full refresh that is cut short."""
        for name in self._selection.protected:
            self._notice(name, "keeps its rows, because `pipelines.reset.allowed` is false.")
        for name in self._selection.resets:
            table = self._planner.stored(self._registry.datasets[name])
            if table and table.kind != Kind.MATERIALIZED_VIEW:
                self._seam.catalog.put(replace(table, awaits_reset=True))
        self._planner.resets.clear()

    def _conclude_views(self, graph: Graph) -> None:
        """A view has run if a table that reads it has."""
        views = {name for name, dataset in self._registry.datasets.items() if dataset.is_view}
        tables, wanted = self._registry.datasets.keys() - views, self._selection.wanted
        for view in views:
            readers = {self._statuses[name] for name in tables if view in graph.views_under(name)}
            is_checked_alone = not readers and (wanted is None or view in wanted)
            if Status.COMPLETED in readers or is_checked_alone:
                self._statuses.set(view, Status.COMPLETED)
            else:
                is_excluded = readers <= {Status.EXCLUDED}
                self._statuses.set(view, Status.EXCLUDED if is_excluded else Status.SKIPPED)

    def _notice(self, name: TableName, remark: str) -> None:
        self._emit(Notice(message=f"`{self._registry.short(name)}` {remark}"))
