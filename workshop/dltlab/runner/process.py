"""A worker process, seen from its parent."""

import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from dltlab.engine.home import home
from dltlab.engine.installation import clean_environment
from dltlab.errors import Problem
from dltlab.pipeline.events import EVENT, Event, Finished, Output
from dltlab.runner.jobs import Job


class WorkerProcess:
    """Starts at once, so that it imports pyspark while the engine is being readied."""

    def __init__(self) -> None:
        their_orders, self._orders = os.pipe()
        self._events, their_events = os.pipe()
        self._output, their_output = os.pipe()
        module = "dltlab.runner.worker"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", module, str(their_orders), str(their_events)],
            stdin=subprocess.DEVNULL,
            stdout=their_output,
            stderr=their_output,
            pass_fds=(their_orders, their_events),
            env=clean_environment() | {"DLTLAB_HOME": str(home()), "GRPC_VERBOSITY": "NONE"},
            # Ctrl-C reaches the parent alone, which then ends the worker and its Spark jobs.
            start_new_session=True,
        )
        for descriptor in (their_orders, their_events, their_output):
            os.close(descriptor)

    def run(self, job: Job, time_limit: float | None = None) -> Iterator[Event]:
        """Always ends with a Finished event."""
        with suppress(BrokenPipeError), open(self._orders, "wb", closefd=False) as orders:
            orders.write(job.model_dump_json().encode() + b"\n")
        try:
            for event in self._read_events(time.monotonic() + (time_limit or float("inf"))):
                yield event
                if isinstance(event, Finished):
                    return
            problem = Problem(
                "WORKER_DIED",
                f"The Python process that ran the source ended with status {self._process.wait()}.",
                "If the source ends its process or exhausts memory, mend that. If not, run again.",
            )
        except TimeoutError:
            problem = Problem(
                "TIME_LIMIT",
                f"The run was stopped after {time_limit:.0f} seconds.",
                "Look for an endless loop, or a join without a condition.",
            )
        yield Finished(state="FAILED", problem=problem)

    def kill(self) -> None:
        """At any moment: every write is a Delta commit or an atomic rename."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def close(self) -> None:
        self.kill()
        for descriptor in (self._orders, self._events, self._output):
            os.close(descriptor)

    def _read_events(self, deadline: float) -> Iterator[Event]:
        pending = {self._output: b"", self._events: b""}
        with selectors.DefaultSelector() as selector:
            for descriptor in pending:
                selector.register(descriptor, selectors.EVENT_READ)
            while self._events in selector.get_map():
                if time.monotonic() > deadline:
                    raise TimeoutError
                ready = [key.fd for key, _ in selector.select(timeout=0.5)]
                # Output first: it was printed before the event that is ready with it.
                for descriptor in (descriptor for descriptor in pending if descriptor in ready):
                    chunk = os.read(descriptor, 2**20)
                    *lines, pending[descriptor] = (pending[descriptor] + chunk).split(b"\n")
                    if not chunk:
                        selector.unregister(descriptor)
                    for line in lines:
                        if descriptor == self._output:
                            yield Output(text=line.decode(errors="replace"))
                            continue
                        event = EVENT.validate_json(line)
                        if isinstance(event, Finished) and pending[self._output]:
                            yield Output(text=pending[self._output].decode(errors="replace"))
                        yield event
