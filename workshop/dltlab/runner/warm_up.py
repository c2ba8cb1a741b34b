"""Runs a small pipeline while a lesson is being read, so that the first real one is quick."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.engine.control import Engine
from dltlab.events import Event
from dltlab.project.discovery import Choices, find_pipeline
from dltlab.runner.launching import ensure_fork_server
from dltlab.runner.runner import Runner

_SOURCE = """
import dlt
from pyspark.sql import functions as F

@dlt.table(comment="a")
def a():
    return spark.read.csv("/Volumes/w/w/w/rows.csv", header=True, inferSchema=True)

@dlt.table(comment="b")
@dlt.expect("warn", "name <> 'x'")
@dlt.expect_or_drop("drop", "n > 0")
@dlt.expect_or_fail("fail", "name IS NOT NULL")
def b():
    return dlt.read("a")

@dlt.table(comment="c")
def c():
    return dlt.read("b").groupBy("name").agg(F.sum("n").alias("n")).sort("n").limit(10)
"""
# Those three are plain, and so leave Delta's own writer and reader cold.
_STREAM = "CREATE STREAMING TABLE d AS SELECT * FROM STREAM read_files('/Volumes/w/w/w/')"


def warm_up() -> None:
    engine = Engine.warm()
    engine.start(lambda _: None)
    ensure_fork_server()

    def give_way(_: Event) -> None:
        if any(holder.pid != os.getpid() for holder in engine.folder.lease_holders().values()):
            sys.exit()  # somebody has real work for the engine

    with (
        suppress(FileExistsError),
        tempfile.TemporaryDirectory(dir=engine.folder.scratch) as folder,
    ):
        (engine.folder.scratch / "warmed").touch(exist_ok=False)
        lab = Lab(Path(folder).resolve()).create()
        rows = "".join(f"name{number % 99},{number}\n" for number in range(50_000))
        replace_file(lab.volumes / "w/w/w/rows.csv", f"name,n\n{rows}")
        replace_file(lab.root / "source.py", _SOURCE)
        runner = Runner(lab, on_event=give_way)
        pipeline = find_pipeline([lab.root / "source.py"], Choices())
        for _ in range(2):
            runner.update(pipeline, full_refresh=True)
        runner.preview(pipeline, "c")
        replace_file(lab.root / "stream.sql", _STREAM)
        runner.update(find_pipeline([lab.root / "stream.sql"], Choices()))
        runner.sql("SELECT max(n) FROM d")


if __name__ == "__main__":
    warm_up()
