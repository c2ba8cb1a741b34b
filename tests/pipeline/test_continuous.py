"""One continuous update, in which the tests look at what its long-lived streams do."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from msgspec.structs import replace

from dltlab.errors import DltlabError
from dltlab.project.discovery import Choices, find_pipeline
from support.project import VOLUME, wait_until

pytestmark = pytest.mark.jvm

SOURCE = f"""
def arriving(folder):
    return spark.readStream.schema("n INT, k STRING").json("{VOLUME}/" + folder)

@dlt.table
@dlt.expect_or_drop("positive", "n > 0")
@dlt.expect_or_fail("small", "n < 1000")
def bronze():
    print("bronze planned")
    return arriving("events")

@dlt.table
def names(): return arriving("names").select("k", F.col("n").alias("rank"))

@dlt.table
def joined(): return dlt.read_stream("bronze").join(dlt.read("names"), "k", "left")

@dlt.table
def per_key(): return dlt.read_stream("bronze").groupBy("k").count()

dlt.create_streaming_table("latest")
dlt.apply_changes("latest", "bronze", ["k"], "n")

@dlt.table
def loaded():
    return spark.readStream.format("cloudFiles").option("cloudFiles.format", "json").load("{VOLUME}/loose")

@dlt.table
def copied(): return dlt.read_stream("loaded").drop("_rescued_data")
"""


def land(project, name, *rows):
    """Whole or not at all, as a stream may look at any moment."""
    draft = project.land(
        f"{name.partition('/')[0]}/.draft", "".join(json.dumps(row) + "\n" for row in rows)
    )
    draft.rename(draft.parents[1] / name)


@contextmanager
def running(project):
    runner = project.runner()
    pipeline = replace(find_pipeline([project.folder / "pipeline.py"], Choices()), continuous=True)
    with ThreadPoolExecutor(1) as pool:
        update = pool.submit(runner.update, pipeline)
        try:
            yield update
        finally:
            runner.stop.set()


def test_streams_stay_up_and_follow_their_inputs(project):
    def sees(table, rows, *columns):
        def is_there():
            assert not update.done(), update.result().problems
            with suppress(DltlabError, KeyError):
                return project.rows(table, *columns) == rows

        wait_until(is_there)

    project.source(SOURCE)
    land(project, "events/1.json", {"n": 1, "k": "a"})
    land(project, "names/1.json", {"n": 10, "k": "a"})
    land(project, "loose/1.json", {"a": "x"})
    project.complete()  # a continuous update goes on from a triggered one's checkpoints

    with running(project) as update:
        land(project, "events/2.json", {"n": 2, "k": "a"}, {"n": -1, "k": "a"})
        sees("latest", [(2, "a")])
        land(project, "loose/2.json", {"a": "y"})
        sees("copied", [("x",), ("y",)])
        land(project, "names/2.json", {"n": 20, "k": "b"})
        sees("names", [("a", 10), ("b", 20)])
        land(project, "loose/3.json", {"a": "z", "b": "new"})
        sees("copied", [("x", None), ("y", None), ("z", "new")])
        plans = project.printed.count("bronze planned")

        land(project, "events/3.json", {"n": 3, "k": "b"})
        sees("joined", [(1, 10), (2, 10), (3, 20)], "n", "rank")
        sees("per_key", [("a", 2), ("b", 1)])
        sees("latest", [(2, "a"), (3, "b")])
        assert project.printed.count("bronze planned") == plans

    result = update.result()
    bronze = result["bronze"]
    assert (result.state, bronze.rows_written, bronze.rows_dropped) == ("CANCELED", 2, 1)
    assert bronze.expectations["positive"].failed == 1


def test_a_broken_rule_stops_its_stream_and_those_that_read_it(project):
    project.source(
        SOURCE.partition("@dlt.table\ndef names")[0]
        + """
@dlt.table
def silver(): return dlt.read_stream("bronze")
"""
    )
    land(project, "events/1.json", {"n": 1, "k": "a"})
    with running(project) as update:
        wait_until(lambda: project.printed.count("bronze planned") >= 2)
        land(project, "events/2.json", {"n": 1000, "k": "a"})
        result = update.result(timeout=180)
    assert "`small`" in result.problem.message
    assert (result["bronze"].status, result["silver"].status) == (
        "FAILED",
        "SKIPPED",
    )
    assert project.rows("silver") in ([], [(1, "a")])
