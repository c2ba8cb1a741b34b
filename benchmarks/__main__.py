import argparse
import os
import platform
import tempfile
from pathlib import Path

from maintenance.scratch_home import scratch_home

from benchmarks import (
    capture,
    files,
    grid,
    growth,
    large,
    saves,
    streaming,
    tutorial,
    unit_tests,
    violations,
)
from benchmarks.bench import Bench
from dltlab.engine.home import home
from dltlab.engine.java import find_java

SUITES = {
    "cold": tutorial.against_the_cold_script,
    "saves": saves.save_to_verdict,
    "lessons": saves.every_lesson,
    "rivals": tutorial.other_ways_to_run_it,
    "commands": tutorial.light_commands,
    "rows": growth.against_writes_by_hand,
    "violations": violations.cost_of_keeping_rows,
    "tables": growth.many_tables,
    "memory": growth.memory,
    "capture": capture.change_capture,
    "files": files.reading_files,
    "large": large.large_data,
    "grid": grid.a_million_rows,
    "continuous": streaming.continuous,
    "events": streaming.events,
    "tests": unit_tests.against_fresh_labs,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark")
    parser.add_argument("suites", nargs="*", help=f"NAME or NAME=ROUNDS, of: {', '.join(SUITES)}")
    parser.add_argument("--file", type=Path, help="the baby-names CSV; by default practice data")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, Java {find_java().version}")
    if not any(home().glob("classes-*.jsa")):
        print("Set-up will be measured too, since `dltlab doctor --prepare` has not been run.")
    os.environ["DLTLAB_SHARED"] = str(home())
    with (
        tempfile.TemporaryDirectory(prefix="dltlab-benchmark-") as folder,
        scratch_home(Path(folder, "home")),
    ):
        bench = Bench(Path(folder), options.file, options.rounds)
        for suite in options.suites or SUITES:
            name, _, rounds = suite.partition("=")
            bench.rounds = int(rounds or options.rounds)
            print(f"\n{name}", flush=True)
            SUITES[name](bench)


main()
