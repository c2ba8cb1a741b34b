"""An update that changes ten keys, on top of a short history and a long one."""

import time
from pathlib import Path

import pyarrow
import pyarrow.parquet

from benchmarks.bench import Bench

_SOURCE = """
import dlt
feed = spark.readStream.schema("k LONG, n LONG, v LONG")
dlt.view(lambda: feed.parquet(spark.conf.get("feed")), name="feed")
dlt.create_streaming_table("history")
dlt.apply_changes("history", "feed", ["k"], "n", stored_as_scd_type=2)
"""
_SHORT, _LONG = 100_000, 3_000_000


def change_capture(bench: Bench) -> None:
    source = bench.folder / "capture.py"
    source.write_text(_SOURCE)

    def land(folder: str, size: int, count: int) -> Path:
        now = time.time_ns()
        file = bench.folder / f"lab/dbfs/{folder}/{now}.parquet"
        file.parent.mkdir(parents=True, exist_ok=True)
        keys = [(now + number * 1_000_003) % size for number in range(count)]
        columns = {"k": keys, "n": [now] * count, "v": [hash((key, now)) for key in keys]}
        pyarrow.parquet.write_table(pyarrow.table(columns), file)
        return file

    def ours(size: int, count: int = 10) -> float:
        land(f"feed{size}", size, count)
        return bench.dltlab("run", source, "--schema", f"c{size}", "--conf", f"feed=/feed{size}")

    def by_hand(count: int = 10) -> float:
        changes, table = land("hand", _SHORT, count), bench.folder / "merged"
        return bench.timed(bench.baseline("merge", bench.engine_url(), changes, table))

    for size in (_SHORT, _LONG):
        for count in (size, 10, 10):
            ours(size, count)
    for count in (_SHORT, 10, 10):
        by_hand(count)
    bench.compare(
        {
            "One MERGE by hand, whole command": by_hand,
            "The MERGE alone": lambda: float(bench.last_output),
            "10 keys of 100,000": lambda: ours(_SHORT),
            "10 keys of 3,000,000": lambda: ours(_LONG),
        }
    )
