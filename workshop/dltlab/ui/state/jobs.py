"""Work that takes a while. Each lane does one job at a time, in a thread, for all tabs to see."""

import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from threading import Event as Flag
from threading import Lock, Thread

from dltlab.errors import DltlabError, Problem, file_problem
from dltlab.events import Event, Output, UpdateStarted
from dltlab.lab.removals import Seen
from dltlab.lab.stamps import Stamp
from dltlab.operations.subjects import SubjectChanged
from dltlab.runner.runner import Runner
from dltlab.ui.state.context import PageContext

_LINES_KEPT = 500
# From the clock, so that a tab which outlives the server cannot name a job of the next one.
_NUMBERS = count(int(time.time() * 1000))


class _Stop(Flag):
    """A runner looks at this ten times a second, so it can deliver the page's Ctrl-C too."""

    is_urgent = False

    def is_set(self) -> bool:
        if self.is_urgent:
            self.is_urgent = False  # once, so that the cleaning up is not interrupted
            raise KeyboardInterrupt
        return super().is_set()


class _LabIsBusy(Exception):
    pass


@dataclass
class Job:
    context: PageContext
    kind: str
    title: str
    work: Callable[["Job"], object]
    # The text of a query, the condition of a trace, or the dataset of a preview.
    subject: str = ""
    number: int = field(default_factory=lambda: next(_NUMBERS))
    started: float = field(default_factory=time.time)
    seconds: float | None = None
    waiting: str = ""
    notes: list[str] = field(default_factory=list)
    printed: deque[str] = field(default_factory=lambda: deque(maxlen=_LINES_KEPT))
    result: object = None
    problem: Problem | None = None
    # The lesson that was open when it began, and the updates that it ran.
    lesson: int | None = None
    update_ids: list[str] = field(default_factory=list)
    # What its result was made from.
    stamp: Stamp = field(default_factory=Stamp)
    # How far the lab's logs have been searched for an erasure of its rows, and whether one was met.
    seen: Seen | None = None
    is_erased: bool = False
    # It did nothing, and no panel shows why: its subject had changed, or it was a landing.
    is_refused: bool = False
    # The backup of the reset that it made, which its note offers to take back.
    reset: str | None = None
    # The first request to stop lets the batches under way finish.
    stops_gently: bool = False
    # What is left of it can be done without, so the next job stops it.
    gives_way: bool = False
    is_stopped: bool = False
    on_stop: Callable[[], None] = lambda: None
    _stop: _Stop = field(default_factory=_Stop)

    @property
    def is_running(self) -> bool:
        return self.seconds is None

    @property
    def start_time(self) -> datetime:
        return datetime.fromtimestamp(self.started, UTC)

    @property
    def may_show_rows(self) -> bool:
        has_rows = self.kind in ("sql", "trace", "preview", "check") and self.result is not None
        return has_rows or bool(self.printed) or bool(self.problem and self.problem.without_rows)

    def tell(self, message: str) -> None:
        self.notes.append(message)

    def wait_for(self, message: str) -> None:
        self.waiting = message
        self._stop.is_set()

    def runner(self, on_event: Callable[[Event], None] = lambda _: None) -> Runner:
        def note(event: Event) -> None:
            self.waiting = ""
            if isinstance(event, Output):
                self.printed.append(event.text)
            elif isinstance(event, UpdateStarted):
                self.update_ids.append(event.update_id)
            on_event(event)

        return Runner(self.context.lab, self.context.mounts, note, self.wait_for, stop=self._stop)

    @contextmanager
    def holding_lab(self) -> Iterator[None]:
        """As a command does, but the wait for another can be given up."""

        def give_way(message: str) -> None:
            raise _LabIsBusy(message)

        with ExitStack() as stack:
            while True:
                try:
                    activity = f"the page: {self.title.lower()}"
                    stack.enter_context(self.context.lab.exclusive(activity, give_way))
                    break
                except _LabIsBusy as busy:
                    self.wait_for(str(busy))
            self.wait_for("")
            yield

    def stop(self) -> None:
        is_gentle = self.stops_gently and not (self.is_stopped or self.waiting)
        self.is_stopped = True
        self._stop.set()
        self._stop.is_urgent = not is_gentle
        self.on_stop()

    def run(self, around: "Around") -> None:
        with self._noting_problem(), around(self), self._noting_problem():
            self.result = self.work(self)
        self.seconds = time.time() - self.started

    @contextmanager
    def _noting_problem(self) -> Iterator[None]:
        try:
            with suppress(KeyboardInterrupt):
                yield
        except Exception as error:
            self.is_refused = isinstance(error, SubjectChanged) or self.kind == "land"
            self.problem = problem_of(error)


# What is done before and after each job's work, while it still counts as running.
Around = Callable[[Job], AbstractContextManager[None]]


class Lane:
    def __init__(self, around: Around) -> None:
        self._around = around
        self.job: Job | None = None
        # The last of each kind, whose results the page shows.
        self.latest: dict[str, Job] = {}
        self._next: Job | None = None
        self._thread: Thread | None = None
        self._lock = Lock()

    def start(self, job: Job, *, may_wait: bool = False) -> None:
        """Of those that wait only the last is kept: it covers every save made meanwhile."""
        with self._lock:
            if self._thread is None:
                self._begin(job)
                self._thread = Thread(target=self._work, args=(job,), daemon=True)
                self._thread.start()
            elif self.job and (may_wait or self.job.gives_way or not self.job.is_running):
                self._next = job
                if self.job.gives_way and self.job.is_running and not self.job.is_stopped:
                    self.job.stop()
            elif self.job:
                message = f"The lab is busy: {self.job.title.lower()}."
                raise DltlabError("BUSY", message, "Wait for that, or stop it.")

    def stop(self, number: int | None = None) -> None:
        """`number` is that of the job which the user saw."""
        with self._lock:
            if self.job and self.job.is_running and number not in (None, self.job.number):
                raise SubjectChanged(
                    "JOB_CHANGED",
                    "What you meant to stop has ended. "
                    f"The lab has gone on to: {self.job.title.lower()}.",
                    "To stop that too, press Stop again.",
                )
            self._next = None
            if self.job and self.job.is_running:
                self.job.stop()

    def close(self, seconds: float) -> None:
        thread = self._thread
        if thread and thread.is_alive() and self.job:
            self.job.stops_gently = False
            self.stop()
            thread.join(seconds)

    def _begin(self, job: Job) -> None:
        job.started = time.time()
        self.job = self.latest[job.kind] = job

    def _work(self, job: Job | None) -> None:
        while job:
            job.run(self._around)
            with self._lock:
                job, self._next = self._next, None
                if job:
                    self._begin(job)
                else:
                    self._thread = None


def problem_of(error: Exception) -> Problem:
    if isinstance(error, DltlabError):
        return error.problem
    if isinstance(error, OSError):
        return file_problem(error)
    hint = "This is a bug in dltlab. Please report it, with the lines above."
    return Problem(
        "INTERNAL_ERROR", "".join(traceback.format_exception(error)), hint, blame="setup"
    )
