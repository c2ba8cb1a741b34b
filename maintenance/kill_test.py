"""Kills the command, its worker, the engine or the broker at seeded random moments, while events
flow. After each kill, no table may have lost or doubled a row."""

import argparse
import math
import os
import random
import signal
import subprocess
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from dltlab.catalog.tables import delta_version
from dltlab.engine.control import Engine
from maintenance.moving_lab import SOURCES, MovingLab
from maintenance.page_client import PageClient
from maintenance.scratch_home import scratch_home

# A new engine takes half a minute to get going, so few kills are its.
_VICTIMS = {"command": 48, "worker": 47, "broker": 4, "engine": 1}
_SCENARIOS = {"continuous": 38, "capture": 38, "ui": 14, "test": 10}
# A kill comes a moment after the source begins to run, or after so many more Delta commits.
_COMMITS = {0: 62, 1: 20, 2: 9, 3: 5, 5: 4}
_MOMENT_SECONDS, _PATIENCE_SECONDS = 1.5, 40
_MOST_FAULTS = 10
_SOURCE_OF = {"continuous": "streams", "capture": "capture", "ui": "streams"}
_TEST = """
import os
from pyspark.pipelines.testing import TestPipeline, test_spark

def test_it(test_spark):
    with open(os.environ["WORKER_PID_FILE"], "w") as file:
        file.write(str(os.getpid()))
    test_spark.sql("CREATE TABLE main.continuous.bronze AS SELECT 1 AS n")
    assert TestPipeline.active().run(test_spark).is_success
    assert test_spark.table("main.default.doubled").collect() == [(2,)]
"""


class KillTest:
    def __init__(self, folder: Path, seed: int) -> None:
        self.lab, self._chance = MovingLab(folder), random.Random(seed)
        self.kills: Counter[tuple[str, str]] = Counter()
        self.faults = 0
        self._reached: dict[str, Counter[str]] = {name: Counter() for name in _SOURCE_OF}
        (folder / "suite").mkdir()
        (folder / "suite/test_it.py").write_text(_TEST)
        (folder / "suite/doubled.sql").write_text(
            "CREATE MATERIALIZED VIEW doubled AS SELECT 2 * n AS n FROM continuous.bronze"
        )

    def one_round(self) -> None:
        [scenario] = self._chance.choices(list(_SCENARIOS), list(_SCENARIOS.values()))
        [victim] = self._chance.choices(list(_VICTIMS), list(_VICTIMS.values()))
        Engine.warm().start(lambda _: None)
        self._engine = Engine.warm().status()
        with self._start(scenario) as process:
            self._wait_for_the_moment(process, scenario)
            if process.poll() is None:
                self.kills[victim, scenario] += self._kill(victim, process)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(3 if victim in ("broker", "engine") else 0.2)
                process.kill()
            else:
                # The engine is shared, so another lab's turn may have killed it.
                assert process.returncode == 0 or self._has_lost_engine(), self.lab.log.read_text()
        assert "Traceback" not in self.lab.log.read_text(), self.lab.log.read_text()
        assert (self.lab.folder / "streams.py").read_text().startswith(SOURCES["streams"])
        # A test mocks the table of the continuous scenario, and must leave it alone.
        schema = "continuous" if scenario == "test" else scenario
        reached = Counter(self.lab.check_whole(schema))
        assert reached >= self._reached[schema], (schema, reached)
        self._reached[schema] = reached

    def run(self, kills: int) -> None:
        with self.lab.sending(per_second=2):
            while self.kills.total() < kills:
                try:
                    self.one_round()
                except Exception:  # shown at once, and the long run goes on
                    self.faults += 1
                    traceback.print_exc()
                    if self.faults == _MOST_FAULTS:
                        return
                print(".", end="", flush=True)

    def conclude(self) -> None:
        for schema, source in _SOURCE_OF.items():
            print(f"  {schema} had reached {dict(self._reached[schema])}")
            self.lab.check_complete(source, schema)
        self.lab.finish("test", "suite")

    def _start(self, scenario: str) -> subprocess.Popen[str]:
        if scenario == "test":
            return self.lab.start("test", "suite")
        flags = self.lab.flags(_SOURCE_OF[scenario], scenario)
        if scenario != "ui":
            return self.lab.start("run", *flags, *["--continuous"] * (scenario == "continuous"))
        process = self.lab.start("ui", *flags, "--no-browser", stdout=subprocess.PIPE)
        page = PageClient(process.stdout.readline())
        page.save("source/streams.py", f"{SOURCES['streams']}# {self._chance.random()}\n")
        page.ask("run", run={"continuous": True})
        return process

    def _wait_for_the_moment(self, process: subprocess.Popen[str], scenario: str) -> None:
        def commits() -> int:
            store = self.lab.workspace.lab.store
            logs = [
                *store.glob("tables/*/_delta_log"),
                *store.glob("tables/*/_dltlab/*/_delta_log"),
            ]
            return sum(delta_version(log.parent) + 1 for log in logs)

        [more] = self._chance.choices(list(_COMMITS), list(_COMMITS.values()))
        # A test's tables are not the lab's, so there time has to stand for commits.
        wanted, extra = (0, more) if scenario == "test" else (commits() + more, 0)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (
            process.poll() is None and time.monotonic() < deadline and not self._has_lost_engine()
        ):
            if self._worker() and commits() >= wanted:
                break
            time.sleep(0.1)
        with suppress(subprocess.TimeoutExpired):
            process.wait(self._chance.uniform(0, _MOMENT_SECONDS + extra))

    def _has_lost_engine(self) -> bool:
        return not (self._engine and self._engine.is_alive())

    def _worker(self) -> int | None:
        with suppress(FileNotFoundError, ValueError):
            return int(self.lab.pid_file.read_text())
        return None

    def _kill(self, victim: str, command: subprocess.Popen[str]) -> bool:
        pid = command.pid if victim == "command" else self._worker()
        if server := {"engine": Engine.warm(), "broker": self.lab.hub.broker}.get(victim):
            state = server.status()
            pid = state and state.server and state.server.pid
        with suppress(ProcessLookupError):
            if pid:
                os.kill(pid, signal.SIGKILL)
                return True
        return False


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/kill-test", description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--labs", type=int, default=2, help="that share the kills and the engine")
    options = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dltlab-kills-")))
        stack.enter_context(scratch_home(scratch / "home"))
        tests = []
        for number in range(options.labs):
            (folder := scratch.resolve() / f"lab{number}").mkdir()
            tests.append(test := KillTest(folder, options.seed * options.labs + number))
            stack.callback(test.lab.hub.broker.stop)
        with ThreadPoolExecutor(options.labs) as pool:
            list(pool.map(lambda test: test.run(math.ceil(options.kills / options.labs)), tests))
        print()
        for test in tests:
            test.conclude()
    kills = sum((test.kills for test in tests), Counter())
    for (victim, scenario), count in sorted(kills.items()):
        print(f"  {victim} killed during {scenario}: {count}")
    events = sum(test.lab.sent for test in tests)
    if faults := sum(test.faults for test in tests):
        raise SystemExit(f"{faults} rounds went wrong. See above.")
    print(f"Through {kills.total():,} kills, all {events:,} events arrived once.")


if __name__ == "__main__":
    main()
