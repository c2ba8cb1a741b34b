"""Work that takes a while. Each lane does one job at a time, in a thread, for all tabs to see."""

import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from threading import Event as Flag
from threading import Lock, Thread

from dltlab.errors import DltlabError, Problem, file_problem
from dltlab.events import Event, Output
from dltlab.runner.runner import Runner
from dltlab.ui.state.context import PageContext

_LINES_KEPT = 500
_NUMBERS = count(1)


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
    number: int = field(default_factory=lambda: next(_NUMBERS))
    started: float = field(default_factory=time.time)
    seconds: float | None = None
    waiting: str = ""
    notes: list[str] = field(default_factory=list)
    printed: deque[str] = field(default_factory=lambda: deque(maxlen=_LINES_KEPT))
    result: object = None
    problem: Problem | None = None
    # The first request to stop lets the batches under way finish.
    stops_gently: bool = False
    is_stopped: bool = False
    on_stop: Callable[[], None] = lambda: None
    _stop: _Stop = field(default_factory=_Stop)

    @property
    def is_running(self) -> bool:
        return self.seconds is None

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

    def run(self) -> None:
        try:
            with suppress(KeyboardInterrupt):
                self.result = self.work(self)
        except Exception as error:
            self.problem = problem_of(error)
        self.seconds = time.time() - self.started


class Lane:
    def __init__(self) -> None:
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
            elif self.job and (may_wait or not self.job.is_running):
                self._next = job
            elif self.job:
                message = f"The lab is busy: {self.job.title.lower()}."
                raise DltlabError("BUSY", message, "Wait for that, or stop it.")

    def stop(self) -> None:
        with self._lock:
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
            job.run()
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
