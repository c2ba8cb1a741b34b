import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import growth, streaming, tutorial
from benchmarks.bench import Bench
from dltlab.engine.control import Engine
from dltlab.engine.home import home
from dltlab.engine.java import find_java

SUITES = {
    "cold": tutorial.against_the_cold_script,
    "rivals": tutorial.other_ways_to_run_it,
    "commands": tutorial.light_commands,
    "rows": growth.against_writes_by_hand,
    "tables": growth.many_tables,
    "memory": growth.memory,
    "capture": growth.change_capture,
    "events": streaming.events,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark")
    parser.add_argument("suites", nargs="*", help=f"NAME or NAME=ROUNDS, of: {', '.join(SUITES)}")
    parser.add_argument("--file", type=Path, help="the baby-names CSV; by default practice data")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, Java {find_java().version}")
    with tempfile.TemporaryDirectory(prefix="dltlab-benchmark-") as folder:
        # An engine of its own, with the JARs that are already fetched.
        (home() / "jars").mkdir(parents=True, exist_ok=True)
        Path(folder, "home").mkdir()
        Path(folder, "home/jars").symlink_to(home() / "jars")
        os.environ["DLTLAB_HOME"] = f"{folder}/home"
        try:
            bench = Bench(Path(folder), options.file, options.rounds)
            for suite in options.suites or SUITES:
                name, _, rounds = suite.partition("=")
                bench.rounds = int(rounds or options.rounds)
                print(f"\n{name}", flush=True)
                SUITES[name](bench)
        finally:
            Engine.warm().stop()


main()
