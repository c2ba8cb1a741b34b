"""Running a pipeline, and its tests."""

import signal
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import psutil
from msgspec import Struct
from msgspec.structs import replace

from dltlab.course.quiz import Quiz
from dltlab.engine.cluster import Cluster, chosen_spark
from dltlab.errors import DltlabError
from dltlab.events.results import UpdateResult
from dltlab.operations.lessons import current_pipeline, warm_engine
from dltlab.project.discovery import find_pipeline
from dltlab.project.notebooks import SOURCE_SUFFIXES
from dltlab.project.settings import Pipeline
from dltlab.ui.handlers.base import Handlers, on_any_lesson
from dltlab.ui.handlers.lessons import tutor_of
from dltlab.ui.state.jobs import Job
from dltlab.ui.state.topic_cache import Topics

if TYPE_CHECKING:
    from dltlab.operations.tests import Tested

_LONGEST_OUTPUT = 100_000


class Run(Struct, frozen=True, forbid_unknown_fields=True):
    refresh: tuple[str, ...] = ()
    full_refresh: bool = False
    dry_run: bool = False
    continuous: bool = False
    production: bool = False

    @property
    def title(self) -> str:
        if self.dry_run:
            return "Dry run"
        if self.continuous:
            return "Continuous update"
        return "Full refresh" if self.full_refresh else "Refresh" if self.refresh else "Update"


@dataclass(frozen=True)
class TestRun:
    tested: "Tested"
    output: str


class UpdateHandlers(Handlers):
    @on_any_lesson
    def warm(self) -> None:
        try:
            if not isinstance(chosen_spark(), Cluster):
                warm_engine()
            self._state.engine_problem = None
        except DltlabError as error:
            self._state.engine_problem = error.problem

    def run(self, run: Run, may_wait: bool = False) -> None:
        self._start("run", run.title, partial(update, run=run), may_wait=may_wait)

    def test(self) -> None:
        self._start("test", "Running the tests", test)

    @on_any_lesson
    def stop(self, job: int, is_query: bool = False) -> None:
        (self._state.queries if is_query else self._state.main).stop(job)

    def earlier(self, update: str) -> Topics:
        return self._state.earlier(update)


def update(job: Job, run: Run) -> UpdateResult:
    with job.holding_lab():
        quiz = Quiz(tutor_of(job), job.context.lesson()) if job.context.course else None
        pipeline = pipeline_of(job)
        pipeline = replace(
            pipeline,
            development=pipeline.development and not run.production,
            continuous=pipeline.continuous or run.continuous,
        )
        job.stops_gently = pipeline.continuous and not run.dry_run
        result = job.runner().update(
            pipeline,
            refresh=run.refresh,
            full_refresh=run.full_refresh,
            dry_run=run.dry_run,
            own_engine=run.production,
        )
        if quiz:
            quiz.settle(result)
    return result


def test(job: Job) -> TestRun:
    from dltlab.operations.tests import await_engine, run_tests  # pytest is slow to load
    from dltlab.suites.launching import chosen_tests
    from dltlab.suites.orders import Orders

    context = job.context
    places = [s.parent if s.suffix.lower() in SOURCE_SUFFIXES else s for s in context.sources]
    if context.course:
        places = [tutor_of(job).workbench.folder(context.lesson())]
    orders = Orders(choices=context.choices, mounts=dict(context.mounts), lab=context.lab.root)
    tests, orders = chosen_tests(list(dict.fromkeys(map(str, places))), orders)
    await_engine(job.wait_for)
    job.on_stop = _interrupt_pytest
    job.wait_for("")
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        tested = run_tests(tests, orders, output, ["--color=no"])
        output.seek(0)
        # In whole lines: part of a secret would not be recognised.
        return TestRun(tested, "".join(output.readlines(_LONGEST_OUTPUT)))


def pipeline_of(job: Job) -> Pipeline:
    context = job.context
    if context.course:
        return current_pipeline(tutor_of(job), context.choices, context.lesson())
    return find_pipeline(context.sources, context.choices, job.printed.append)


def _interrupt_pytest() -> None:
    """As Ctrl-C would. It is a child of this process, which starts only one at a time."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(word.startswith("--dltlab-orders=") for word in child.cmdline()):
                child.send_signal(signal.SIGINT)
