"""Starting, joining and stopping a server."""

import os
import shutil
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from uuid import uuid4

from dltlab.engine.home import home, warm_engine_folder
from dltlab.engine.installation import clean_environment, spark_home
from dltlab.engine.java import find_java
from dltlab.engine.processes import ProcessId
from dltlab.engine.service import Address, Service
from dltlab.engine.spark import SparkService
from dltlab.engine.state import ServerFolder, ServerState
from dltlab.errors import DISK_FULL, DltlabError

Report = Callable[[str], None]

_FROZEN_SECONDS = 15
_LEAST_FREE_BYTES = 2**20
# An engine of one command's own outlives that command, if it is killed, by this long.
_ORPHAN_SECONDS = 5


@dataclass(frozen=True)
class Session:
    address: Address
    id: str
    is_remote: bool = False


def idle_seconds() -> float:
    try:
        return float(os.environ.get("DLTLAB_IDLE_MINUTES", "30")) * 60
    except ValueError as error:
        raise DltlabError("INVALID_SETTINGS", "DLTLAB_IDLE_MINUTES is not a number.") from error


def spawn_detached(
    arguments: Sequence[str],
    folder: Path,
    environment: dict[str, str],
    log: Path | None = None,
    inherited: Sequence[int] = (),
) -> ProcessId:
    """Runs Python in a process that outlives this one, and is given these open files."""
    with (log or Path(os.devnull)).open("wb") as output, warnings.catch_warnings():
        # Python warns of a child that nobody waits for.
        warnings.simplefilter("ignore", ResourceWarning)
        pid = subprocess.Popen(
            [sys.executable, "-P", *arguments],
            cwd=folder,
            env=environment | {"DLTLAB_HOME": str(home())},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=inherited,
            start_new_session=True,
        ).pid
    return ProcessId.of(pid)


class Server:
    """A supervised server: Spark, or a lab's Kafka broker."""

    def __init__(self, service: Service, folder: Path, idle_seconds: float) -> None:
        self.service = service
        self.folder = ServerFolder(folder)
        self.idle_seconds = idle_seconds

    def status(self) -> ServerState | None:
        return self.folder.status()

    def start_in_background(self) -> None:
        with self.folder.gate:
            self.folder.touch()
            state = self.folder.read()
            if state and state.is_alive() and self._can_keep(state):
                return
            # Checked here, so that an unusable Java is reported at once.
            spark_home()
            find_java()
            self.stop()
            arguments = [str(self.folder.path), str(self.idle_seconds), *self.service.arguments()]
            command = ["-m", "dltlab.engine.supervisor", *arguments]
            child = spawn_detached(command, self.folder.path, clean_environment(), self.folder.log)
            self.folder.write(ServerState.starting(self.service, child))

    def start(self, report: Report) -> Address:
        self.start_in_background()
        while True:
            state = self.status()
            has_failed = state is None or state.problem
            if has_failed and shutil.disk_usage(self.folder.path).free < _LEAST_FREE_BYTES:
                raise DltlabError.of(DISK_FULL)
            if state is None:
                raise DltlabError(
                    "ENGINE_START_FAILED",
                    f"Could not start {self.service.name}. The log is {self.folder.log}.",
                    "Run the command again. If that fails too, run `dltlab doctor`.",
                )
            if state.problem:
                raise DltlabError.of(state.problem)
            if state.phase == "ready" and state.address:
                return state.address
            report(state.detail)
            time.sleep(0.1)

    def stop(self) -> bool:
        """Returns whether an engine was running. It holds nothing that needs a gentle end."""
        with self.folder.gate:
            state = self.folder.read()
            if state is None:
                return False
            was_running = state.is_alive()
            for process in filter(None, (state.supervisor, state.server)):
                process.kill_with_children()
                while process.is_alive():
                    time.sleep(0.02)
            self.folder.clear()
            shutil.rmtree(self.folder.scratch, ignore_errors=True)
            return was_running

    @contextmanager
    def session(self, report: Report) -> Iterator[Session]:
        """A Spark session whose jobs end with this block, or with this process."""
        with self.folder.lease(self.release) as session_id:
            address = self.start(report)
            # A killed command's streams must be gone before we open their checkpoints.
            self.folder.end_abandoned_leases(self.release)
            yield Session(address, session_id)

    def release(self, session_id: str) -> None:
        state = self.status()
        if state and state.phase == "ready" and state.address:
            self.service.release(state.address, session_id)

    def revive(self) -> None:
        """For a client that is in the middle of its work."""
        if self.status() is None:
            self.start_in_background()

    def require_unused(self) -> None:
        """Before it is replaced by another."""
        holders = self.folder.lease_holders().values()
        if users := [h.pid for h in holders if h.is_alive() and h.pid != os.getpid()]:
            raise DltlabError(
                "ENGINE_BUSY",
                f"The engine has to be restarted, and process {users[0]} is using it.",
                "Wait for that to finish, or end its work with `dltlab engine stop`.",
            )

    def _can_keep(self, state: ServerState) -> bool:
        if state.identity != self.service.identity():
            self.require_unused()
            return False
        if state.phase == "ready" and state.address:
            return self.service.answers(state.address, patience=_FROZEN_SECONDS)
        return True


class Engine(Server):
    """A local Spark."""

    @classmethod
    def warm(cls) -> Self:
        """The user's shared engine: the counterpart of a cluster in Development mode."""
        return cls(SparkService(), warm_engine_folder(), idle_seconds())

    @classmethod
    @contextmanager
    def temporary(cls) -> Iterator[Self]:
        """An engine for one update: the counterpart of a cluster in Production mode."""
        engine = cls(SparkService(), home() / "production" / uuid4().hex[:12], _ORPHAN_SECONDS)
        try:
            yield engine
        finally:
            engine.stop()
            shutil.rmtree(engine.folder.path, ignore_errors=True)
