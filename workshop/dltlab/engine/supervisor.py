"""The background process that fetches JARs, starts Spark, and stops it when it is idle."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from threading import Thread

from dltlab.engine import jars, spark
from dltlab.engine.java import find_java
from dltlab.engine.processes import ProcessId
from dltlab.engine.state import EngineFolder, EngineState
from dltlab.errors import DltlabError

_START_SECONDS = 180


class Supervisor:
    def __init__(self, folder: EngineFolder, idle_seconds: float) -> None:
        self._folder = folder
        self._idle_seconds = idle_seconds
        self._scratch = folder.path / "scratch"
        self._server: subprocess.Popen[bytes] | None = None
        self._state = EngineState(
            "starting", "Starting Spark", spark.build_identity(), ProcessId.of()
        )

    def run(self) -> None:
        try:
            self._watch(self._start())
        except DltlabError as error:
            self._publish(replace(self._state, phase="failed", problem=error.problem))
        finally:
            if self._server and self._server.poll() is None:
                ProcessId.of(self._server.pid).kill_with_children()

    def _start(self) -> subprocess.Popen[bytes]:
        java = find_java()
        jars.fetch(
            jars.pinned_jars("delta"),
            java,
            lambda step: self._publish(replace(self._state, phase="fetching", detail=step)),
        )
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()
        address = spark.Address(spark.free_port(), secrets.token_urlsafe(32))
        memory = os.environ.get("DLTLAB_ENGINE_MEMORY", "1g")
        server = self._server = spark.launch(java, address, self._scratch, memory)
        Thread(target=self._log_start_up, args=(server,), daemon=True).start()
        started = replace(self._state, server=ProcessId.of(server.pid), address=address)
        self._publish(replace(started, phase="starting", detail="Starting Spark"))

        deadline = time.monotonic() + _START_SECONDS
        while not spark.answers(address, patience=5):
            if server.poll() is not None or time.monotonic() > deadline:
                raise DltlabError(
                    "ENGINE_START_FAILED",
                    f"Spark did not start on Java {java.version}. Its log is {self._folder.log}.",
                    "Run `dltlab doctor`.",
                )
            time.sleep(0.1)
        self._folder.touch()
        self._publish(replace(self._state, phase="ready", detail="Ready"))
        return server

    def _log_start_up(self, server: subprocess.Popen[bytes]) -> None:
        """Only that: later lines quote users' plans and rows, and so their secrets."""
        for line in server.stdout or ():
            if self._state.phase != "ready" or os.environ.get("DLTLAB_ENGINE_DEBUG"):
                os.write(sys.stdout.fileno(), line)

    def _watch(self, server: subprocess.Popen[bytes]) -> None:
        while server.poll() is None and self._folder.read() == self._state:
            time.sleep(0.5)
            self._folder.end_abandoned_leases()
            with self._folder.gate:
                idle = time.time() - self._folder.last_used()
                if idle > self._idle_seconds and not self._folder.lease_holders():
                    ProcessId.of(server.pid).kill_with_children()
                    self._folder.clear()
                    shutil.rmtree(self._scratch, ignore_errors=True)

    def _publish(self, state: EngineState) -> None:
        self._state = state
        with self._folder.gate:
            self._folder.write(state)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    Supervisor(EngineFolder(Path(sys.argv[1])), idle_seconds=float(sys.argv[2])).run()
