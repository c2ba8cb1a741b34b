"""A lab with the tutorial solved, and timing."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from maintenance.scratch_home import own_processes

from dltlab.course.download import for_practice
from dltlab.engine.control import Engine
from dltlab.engine.installation import clean_environment

BASELINES = Path(__file__).with_name("baselines")

# Does any set-up, and returns the seconds that the measured part took.
Trial = Callable[[], float]


class Bench:
    def __init__(self, folder: Path, file: Path | None, rounds: int) -> None:
        self.folder, self.rounds = folder, rounds
        self.last_output = ""
        self.dltlab("download", *(["--file", file.resolve()] if file else ["--practice"]))
        self.dltlab("solution", "4", "--apply")
        self.served = folder / "served.csv"
        self.served.write_bytes(file.read_bytes() if file else for_practice().served)
        self.rows_csv = folder / "lab/Volumes/dbx_dlt_102/baby_names/my_files/rows.csv"

    @contextmanager
    def rows_multiplied(self, factor: int) -> Iterator[None]:
        print(f" {factor} times the rows")
        header, rows = self.rows_csv.read_text().split("\n", 1)
        self.rows_csv.write_text(f"{header}\n{rows * factor}")
        try:
            yield
        finally:
            self.rows_csv.write_text(f"{header}\n{rows}")

    def command(self, *arguments: object) -> list[str]:
        return [str(Path(sys.executable).with_name("dltlab")), *map(str, arguments)]

    def dltlab(self, *arguments: object) -> float:
        return self.timed(self.command(*arguments))

    def json(self, *arguments: object) -> Any:
        return json.loads(self.output(self.command(*arguments, "--json")))

    def baseline(self, name: str, *arguments: object) -> list[str]:
        return [sys.executable, str(BASELINES / f"{name}.py"), *map(str, arguments)]

    def start(self, command: list[str], **streams: Any) -> subprocess.Popen[str]:
        environment = clean_environment() | {
            "PYTHONDONTWRITEBYTECODE": "",  # an installed package is compiled
            "SPARK_LOCAL_IP": "127.0.0.1",
            "PYSPARK_PYTHON": sys.executable,
            "PYSPARK_DRIVER_PYTHON": sys.executable,
        }
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return subprocess.Popen(
            command, cwd=self.folder, env=environment, text=True, **quiet | streams
        )

    def output(self, command: list[str]) -> str:
        process = self.start(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, err = process.communicate()
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{out[-2000:]}\n{err[-2000:]}")
        return out

    def timed(self, command: list[str]) -> float:
        started = time.perf_counter()
        self.last_output = self.output(command)
        return time.perf_counter() - started

    def peak_megabytes(self, *arguments: object) -> int:
        """Of all of dltlab's processes during a command. Shared pages count once."""
        peak = 0
        with ThreadPoolExecutor() as pool:
            running = pool.submit(self.dltlab, *arguments)
            while not running.done():
                peak = max(peak, _memory_in_use())
                time.sleep(0.2)
        running.result()
        return peak // 2**20

    def engine_url(self) -> str:
        address = Engine.warm().start(lambda _: None)
        return f"sc://localhost:{address.port}/;token={address.token}"

    def compare(self, trials: Mapping[str, Trial], rounds: int | None = None) -> dict[str, float]:
        """Takes the trials in turn, round after round, and prints each against the first."""
        times: dict[str, list[float]] = {name: [] for name in trials}
        for _ in range(rounds or self.rounds):
            for name, trial in trials.items():
                times[name].append(trial())
        medians = {name: statistics.median(seconds) for name, seconds in times.items()}
        first = next(iter(medians.values()))
        for name, seconds in times.items():
            spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
            ratio = (
                f"{medians[name] / first:.2f} times as long, {first / medians[name]:.1f} as fast"
            )
            print(f"  {name:<44} {medians[name]:7.2f} s  ({spread})  {ratio}", flush=True)
        return medians


def _memory_in_use() -> int:
    total = 0
    for process in own_processes():
        with suppress(psutil.Error):
            usage = process.memory_full_info()
            total += getattr(usage, "pss", usage.rss)
    return total
