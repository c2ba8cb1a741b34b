"""The learner's commands on the tutorial."""

import shutil
import sys
import time
from importlib import util
from pathlib import Path

from benchmarks.bench import BASELINES, Bench

_READING_SECONDS = 60


def against_the_cold_script(bench: Bench) -> None:
    def first_run() -> float:
        bench.dltlab("engine", "stop")
        bench.dltlab("reset", "--all", "--yes")
        bench.dltlab("solution", "4", "--apply")
        return bench.dltlab("run")

    def first_check() -> float:
        bench.dltlab("engine", "stop")
        bench.dltlab("reset", "--all", "--yes")
        bench.dltlab("lesson", "2")
        time.sleep(_READING_SECONDS)
        bench.dltlab("solution", "2", "--apply")
        return bench.dltlab("check")

    def rebuild() -> float:
        bench.dltlab("solution", "4", "--apply")
        for _ in range(2):
            bench.dltlab("run", "--full-refresh")
        return bench.dltlab("run", "--full-refresh")

    def check_again() -> float:
        bench.dltlab("check")
        return bench.dltlab("check")

    bench.compare(
        {
            "The cold script": lambda: cold_script(bench, "default"),
            "First run, engine stopped": first_run,
            "First check, a minute after lesson": first_check,
            "All three tables rebuilt": rebuild,
            "check with nothing changed": check_again,
        }
    )


def other_ways_to_run_it(bench: Bench) -> None:
    def spark_pipelines() -> float:
        project = bench.folder / "declarative"
        for folder in (project, bench.folder / "spark-warehouse", bench.folder / "metastore_db"):
            shutil.rmtree(folder, ignore_errors=True)
        project.mkdir()
        shutil.copy(BASELINES / "declarative.py", project)
        (project / "spark-pipeline.yml").write_text(
            f"name: tutorial\nstorage: {project.as_uri()}/storage\n"
            f"libraries: [{{glob: {{include: declarative.py}}}}]\n"
            f"configuration: {{rows.csv: '{bench.rows_csv}'}}\n"
        )
        tool = str(Path(sys.executable).with_name("spark-pipelines"))
        return bench.timed([tool, "run", "--spec", str(project / "spark-pipeline.yml")])

    trials = {
        "The cold script": lambda: cold_script(bench, "default"),
        "The same, tuned": lambda: cold_script(bench, "tuned"),
        "spark-pipelines: Parquet, no expectations": spark_pipelines,
    }
    if util.find_spec("pysail"):
        trials["Sail, new process: no expectations"] = lambda: cold_script(bench, "sail")
        trials["Sail, the writes alone"] = lambda: float(bench.last_output)
    else:
        print("  Sail is left out: the package pysail is not installed.")
    bench.compare(trials)


def light_commands(bench: Bench) -> None:
    bench.compare(
        {
            "--help of an empty typer program": lambda: bench.timed(
                bench.baseline("empty", "--help")
            ),
            "--help": lambda: bench.dltlab("--help"),
            "status": lambda: bench.dltlab("status"),
            "hint": lambda: bench.dltlab("hint"),
        },
        rounds=5 * bench.rounds,
    )


def cold_script(bench: Bench, way: str) -> float:
    shutil.rmtree(bench.folder / "cold", ignore_errors=True)
    return bench.timed(bench.baseline("three_tables", way, bench.rows_csv, bench.folder / "cold"))
