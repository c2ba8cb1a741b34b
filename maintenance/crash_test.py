"""Kills commands, and the engine, at seeded random moments, and checks what they leave."""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from dltlab.course.baby_names import Name, as_csv
from dltlab.course.progress import ProgressFile
from dltlab.engine.control import Engine
from dltlab.engine.home import home
from dltlab.errors import DltlabError
from dltlab.testing import Workspace

_READ = 'spark.readStream.format("cloudFiles").option("cloudFiles.format", "csv").load(FOLDER)'
_SOURCES = {
    "batch": "dlt.table(lambda: spark.read.csv(FOLDER, header=True), name='t')",
    "streaming": f"dlt.table(lambda: {_READ}, name='t')",
    "capture": f"dlt.view(lambda: {_READ}, name='v')\ndlt.create_streaming_table('t')\n"
    "dlt.apply_changes('t', 'v', ['k'], 'n', stored_as_scd_type=2)",
}
_MY_WORK = "# a learner's own line\n"


class CrashTest:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.chance = folder, random.Random(seed)
        self.workspace = Workspace(folder / "lab")
        self.killed: Counter[str] = Counter()
        self.kills_engine = False
        self._durations: dict[str, float] = {}
        self._rounds: Counter[str] = Counter()
        handler = partial(_QuietHandler, directory=str(folder))
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        Thread(target=self._server.serve_forever, daemon=True).start()
        self._url = f"http://127.0.0.1:{self._server.server_port}/names.csv"
        self.scenarios: dict[str, Callable[[], None]] = {
            **{kind: partial(self.update, kind) for kind in _SOURCES},
            "download": self.download,
            "check": self.check,
            "reset": self.reset,
        }
        self._serve_names()
        self._finish("download", "--url", self._url)
        self._finish("check", "1")
        self._finish("solution", "2", "--apply")
        self._source = folder / "lab/baby_names/bronze.py"
        self._source.write_text(self._source.read_text() + _MY_WORK)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def update(self, kind: str) -> None:
        count = self._rounds[kind] = self._rounds[kind] + 1
        source = self.folder / f"{kind}.py"
        source.write_text(f"import dlt\nFOLDER = '/{kind}'\n{_SOURCES[kind]}\n")
        self.workspace.add_file(f"/{kind}/{count}.csv", f"k,n\na,{count:03}\nb,{count:03}\n")

        def rows_after(files: int) -> list[tuple[str, str]]:
            return [(key, f"{n:03}") for key in "ab" for n in range(1, files + 1)]

        def stored() -> list[tuple[str, str]]:
            with suppress(DltlabError):
                return sorted((row["k"], row["n"]) for row in self.workspace.rows(f"{kind}.t"))
            return []

        self._crash(kind, "run", source, "--schema", kind)
        assert stored() in (rows_after(count - 1), rows_after(count)), (kind, stored())
        self._finish("run", source, "--schema", kind)
        assert stored() == rows_after(count), (kind, stored())

    def download(self) -> None:
        file = self.folder / "lab/Volumes/dbx_dlt_102/baby_names/my_files/rows.csv"
        old, new = file.read_text(), self._serve_names()
        self._crash("download", "download", "--url", self._url)
        assert file.read_text() in (old, new)
        self._finish("download", "--url", self._url)
        assert file.read_text() == new

    def check(self) -> None:
        self._source.write_text(f"{self._source.read_text()}# {self.chance.random()}\n")
        self._crash("check", "check", "2")
        self._finish("check", "2")
        self._assert_work_is_there()

    def reset(self) -> None:
        self._crash("reset", "reset", "2", "--yes")
        undone = self._start("reset", "--undo").wait()
        assert undone in (0, 2)  # 2: it was killed before it had changed anything
        self._assert_work_is_there()

    def _assert_work_is_there(self) -> None:
        assert _MY_WORK in self._source.read_text()
        assert ProgressFile(self.workspace.lab).read().lessons["raw"].standing == "passed"

    def _serve_names(self) -> str:
        text = as_csv(
            Name(2021, f"N{n}", "Erie", "F", self.chance.randint(5, 99)) for n in range(9000)
        )
        (self.folder / "names.csv").write_text(text)
        return text

    def _crash(self, scenario: str, *arguments: object) -> None:
        """The first time, it only learns how long the command takes."""
        started, process = time.monotonic(), self._start(*arguments)
        usual = self._durations.get(scenario)
        try:
            process.wait(usual and self.chance.uniform(0.25, 1) * usual)
            self._durations[scenario] = time.monotonic() - started
        except subprocess.TimeoutExpired:
            state = Engine.warm().status()
            if self.kills_engine and state and state.server:
                os.kill(state.server.pid, signal.SIGKILL)
            else:
                process.kill()
            self.killed[f"{scenario}, {'engine' if self.kills_engine else 'command'}"] += 1
            process.wait()

    def _finish(self, *arguments: object) -> None:
        assert self._start(*arguments).wait() == 0, (self.folder / "log").read_text()[-3000:]

    def _start(self, *arguments: object) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "dltlab", *map(str, arguments)]
        with (self.folder / "log").open("wb") as log:
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/crash-test", description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--engine-kills", type=int, default=12, help="how many hit the engine")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="dltlab-crash-") as scratch:
        (home() / "jars").mkdir(parents=True, exist_ok=True)
        Path(scratch, "home").mkdir()
        Path(scratch, "home/jars").symlink_to(home() / "jars")
        os.environ["DLTLAB_HOME"] = f"{scratch}/home"
        test = CrashTest(Path(scratch).resolve(), options.seed)
        try:
            while test.killed.total() < options.kills:
                test.kills_engine = test.killed.total() >= options.kills - options.engine_kills
                names = [*_SOURCES, "check"] if test.kills_engine else list(test.scenarios)
                test.scenarios[test.chance.choice(names)]()
                print(f"\r{test.killed.total()} survived", end="", flush=True)
        finally:
            test.close()
            Engine.warm().stop()
    print("".join(f"\n  {kind}: {count}" for kind, count in sorted(test.killed.items())))


if __name__ == "__main__":
    main()
