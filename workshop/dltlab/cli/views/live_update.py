"""Each table's progress while an update runs."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Lock
from typing import Self

from rich.console import RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table

from dltlab import events
from dltlab.catalog.lab import Lab
from dltlab.cli import terminal
from dltlab.cli.views.problems import place, show_problem
from dltlab.cli.views.update import MARKS
from dltlab.events import Status
from dltlab.events.results import DatasetResult, UpdateResult
from dltlab.runner.runner import Runner

_RATE_SECONDS = 10


class LiveUpdate:
    """Redrawn in place in a terminal. In a log, a line as each table ends."""

    def __init__(self, activity: str = "Resolving the graph", *, logs_steps: bool = True) -> None:
        self.result = UpdateResult()
        self.waiting = terminal.Waiting()
        self._activity = activity
        self._logs_steps = logs_steps and not terminal.err.is_terminal
        self._spinner = Spinner("dots", style="cyan")
        self._lock = Lock()
        self._showing = ExitStack()
        self._live = Live(self, console=terminal.err, transient=True, redirect_stdout=False)

    def __enter__(self) -> Self:
        if terminal.err.is_terminal:
            self._live.start()
        self._showing.callback(self._live.stop)
        self._showing.enter_context(terminal.signs_of_life(self._under_way))
        return self

    def __exit__(self, *_: object) -> None:
        self._showing.close()

    def runner(self, lab: Lab, mounts: Mapping[str, Path] | None = None) -> Runner:
        return Runner(lab, mounts or {}, self.on_event, self.waiting)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For printing to standard output meanwhile."""
        self._showing.close()
        yield
        self.__enter__()

    def on_event(self, event: events.Event) -> None:
        with self._lock:
            self.result.add(event)
        events.spare_names(event, terminal.redactor)
        self.waiting.message = ""
        # Through the live view's own console, which keeps the two from overwriting each other.
        console = terminal.err if terminal.out.is_terminal else terminal.out
        if isinstance(event, events.Output):
            console.print(terminal.plain(event.text), soft_wrap=True)
        elif isinstance(event, events.Notice):
            terminal.remark(
                f"{place(event.at) + ': ' if event.at else ''}{event.message}", "yellow"
            )
        elif isinstance(event, events.StatusChanged) and event.problem and self._is_continuous():
            show_problem(event.problem)
        elif isinstance(event, events.Counted) and self._logs_steps and self._is_continuous():
            dataset = self.result.datasets[event.dataset]
            _log(f"{event.dataset.name}: {dataset.outcome}  {_flow_of(dataset)}".rstrip())
        elif isinstance(event, events.StatusChanged) and self._logs_steps:
            dataset = self.result.datasets[event.dataset]
            if dataset.started and event.status in (Status.COMPLETED, Status.FAILED):
                name = self.result.short_names[event.dataset]
                _log(f"{name}: {dataset.outcome or 'done'} ({_elapsed(dataset)})")

    def _under_way(self) -> str:
        with self._lock:
            datasets = self.result.datasets
            running = [n.name for n, each in datasets.items() if each.status == Status.RUNNING]
        if self.waiting.message or not datasets:
            return self.waiting.message or self._activity
        return f"Writing {', '.join(running)}" if running and not self._is_continuous() else ""

    def _is_continuous(self) -> bool:
        return self.result.start is not None and self.result.start.continuous

    def __rich__(self) -> RenderableType:
        grid = Table.grid(padding=(0, 1))
        with self._lock:
            names, datasets = self.result.short_names, self.result.datasets
            # What is running stays in view, however long the pipeline.
            tables = [(n, d) for n, d in datasets.items() if d.info.kind != "view"]
            room = max(terminal.err.height - 4, 1)
            running = (i for i, (_, d) in enumerate(tables) if d.status == Status.RUNNING)
            first = max(min(next(running, 0), len(tables) - room), 0)
            for name, dataset in tables[first : first + room]:
                mark = self._spinner if dataset.status == Status.RUNNING else MARKS[dataset.status]
                pace = _flow_of(dataset) if self._is_continuous() else _elapsed(dataset)
                label = terminal.name(f"{names[name]} ")
                grid.add_row(mark, label, dataset.outcome, terminal.name(pace, "dim"))
        if self.waiting.message or not datasets:
            grid.add_row(
                self._spinner, terminal.plain(self.waiting.message or self._activity, "dim")
            )
        return grid


def _log(names_and_counts: str) -> None:
    terminal.err.print(terminal.name(names_and_counts, "dim"), soft_wrap=True)


def _elapsed(dataset: DatasetResult) -> str:
    if dataset.status == Status.RUNNING and dataset.started:
        return f"{(datetime.now(UTC) - dataset.started).total_seconds():.0f} s"
    return "" if dataset.seconds is None else f"{dataset.seconds:.1f} s"


def _flow_of(dataset: DatasetResult) -> str:
    """A stream's recent rate, and the rules that rows have failed."""
    since = datetime.now(UTC) - timedelta(seconds=_RATE_SECONDS)
    recent = sum(c.written or c.upserted or 0 for c in dataset.counts if c.time > since)
    rate = [f"{recent / _RATE_SECONDS:,.1f}/s"] if dataset.info.kind != "materialized view" else []
    failed = [f"{r.name}: {r.failed:,} failed" for r in dataset.expectations.values() if r.failed]
    return "  ".join(rate + failed)
