"""The background process that fetches JARs, starts a server, and stops it when it is idle."""

import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen
from threading import Thread

import psutil

from dltlab.engine import jars
from dltlab.engine.control import Server
from dltlab.engine.java import Java, find_java
from dltlab.engine.kafka import KafkaService
from dltlab.engine.processes import ProcessId
from dltlab.engine.service import Address
from dltlab.engine.spark import SparkService
from dltlab.engine.state import ServerState
from dltlab.errors import DltlabError

_START_SECONDS = 180
_QUIET_SECONDS = 20


def _listens(pid: int, address: Address) -> bool:
    """Another user of this machine could take the port first, and answer in the server's place."""
    with suppress(psutil.Error):
        own = psutil.Process(pid).net_connections("tcp")
        return any(c.status == psutil.CONN_LISTEN and c.laddr[1] == address.port for c in own)
    return False


class Supervisor:
    def __init__(self, engine: Server) -> None:
        self._engine, self._service, self._folder = engine, engine.service, engine.folder
        self._scratch = engine.folder.scratch
        self._server: Popen[bytes] | None = None
        self._state = ServerState.starting(engine.service, ProcessId.of())

    def run(self) -> None:
        try:
            self._watch(self._start(find_java()))
        except DltlabError as error:
            self._publish(replace(self._state, phase="failed", problem=error.problem))
        finally:
            if self._server and self._server.poll() is None:
                ProcessId.of(self._server.pid).kill_with_children()

    def _start(self, java: Java) -> Popen[bytes]:
        starting = self._state
        jars.fetch(
            jars.pinned_jars(self._service.jar_group),
            lambda step: self._publish(replace(self._state, phase="fetching", detail=step)),
        )
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()
        address = self._service.choose_address(self._folder.path)
        command, environment = self._service.prepare(java, address, self._scratch)
        server = self._server = Popen(
            command, cwd=self._scratch, env=environment, stdout=PIPE, stderr=STDOUT
        )
        Thread(target=self._log_start_up, args=(server,), daemon=True).start()
        self._publish(replace(starting, server=ProcessId.of(server.pid), address=address))

        deadline = time.monotonic() + _START_SECONDS
        while not (self._service.answers(address, patience=5) and _listens(server.pid, address)):
            if server.poll() is not None or time.monotonic() > deadline:
                raise DltlabError(
                    "ENGINE_START_FAILED",
                    f"Could not start {self._service.name} on Java {java.version}. "
                    f"The log is {self._folder.log}.",
                    "Run `dltlab doctor`.",
                )
            time.sleep(0.1)
        self._folder.touch()
        self._publish(replace(self._state, phase="ready", detail="Ready"))
        return server

    def _log_start_up(self, server: Popen[bytes]) -> None:
        """Only that: later lines quote users' plans and rows, and so their secrets."""
        for line in server.stdout or ():
            if self._state.phase != "ready" or os.environ.get("DLTLAB_ENGINE_DEBUG"):
                os.write(sys.stdout.fileno(), line)

    def _watch(self, server: Popen[bytes]) -> None:
        chore: Thread | None = None
        while server.poll() is None and self._folder.read() == self._state:
            time.sleep(0.5)
            self._folder.end_abandoned_leases(self._engine.release)
            is_quiet = time.time() - self._folder.last_used() > _QUIET_SECONDS
            if is_quiet and not self._folder.lease_holders() and not (chore and chore.is_alive()):
                task = (server.pid, self._scratch)
                chore = Thread(target=self._service.use_idle_time, args=task, daemon=True)
                chore.start()
            with self._folder.gate:
                idle = time.time() - self._folder.last_used()
                if idle > self._engine.idle_seconds and not self._folder.lease_holders():
                    ProcessId.of(server.pid).kill_with_children()
                    self._folder.clear()
                    shutil.rmtree(self._scratch, ignore_errors=True)

    def _publish(self, state: ServerState) -> None:
        self._state = state
        with self._folder.gate:
            self._folder.write(state)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    _, folder, idle_seconds, *hub_data = sys.argv
    service = KafkaService(Path(hub_data[0])) if hub_data else SparkService()
    Supervisor(Server(service, Path(folder), float(idle_seconds))).run()
