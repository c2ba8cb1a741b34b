"""How time and memory grow: with rows, with tables, with updates and with history."""

import subprocess
import time
from contextlib import suppress
from subprocess import DEVNULL

import psutil
import pyarrow
import pyarrow.parquet

from benchmarks.bench import Bench
from dltlab.engine.control import Engine
from dltlab.engine.home import home

_MEGABYTE = 2**20


def against_writes_by_hand(bench: Bench) -> None:
    header, rows = bench.rows_csv.read_text().split("\n", 1)
    script = bench.baseline(
        "three_tables", bench.engine_url(), bench.rows_csv, bench.folder / "hand"
    )
    trials = {
        "By hand, whole command": lambda: bench.timed(script),
        "By hand, the writes alone": lambda: float(bench.last_output),
        "dltlab run --full-refresh": lambda: bench.dltlab("run", "--full-refresh"),
    }
    for _ in range(3):
        bench.dltlab("run", "--full-refresh")
    bench.timed(script)
    try:
        for factor in (1, 10, 100):
            print(f" {factor} times the rows")
            bench.rows_csv.write_text(f"{header}\n{rows * factor}")
            bench.compare(trials)
    finally:
        bench.rows_csv.write_text(f"{header}\n{rows}")


def many_tables(bench: Bench) -> None:
    source = bench.folder / "many.py"
    source.write_text(
        "import dlt\n"
        "dlt.table(lambda: spark.range(1000), name='t0')\n"
        "for n in range(1, int(spark.conf.get('tables'))):\n"
        "    dlt.table(lambda n=n: dlt.read(f't{n // 2}').where(f'id <> {n}'), name=f't{n}')\n"
    )

    def run(tables: int) -> float:
        flags = ("--schema", f"s{time.monotonic_ns()}", "--conf", f"tables={tables}")
        return bench.dltlab("run", source, *flags)

    run(10)
    bench.compare({"10 tables": lambda: run(10), "100 tables": lambda: run(100)})


def memory(bench: Bench) -> None:
    """The peak, during an update, of all of dltlab's processes. Shared pages count once."""

    def in_use() -> int:
        total = 0
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                is_ours = process.environ().get("DLTLAB_HOME") == str(home())
                if is_ours and process != psutil.Process():
                    usage = process.memory_full_info()
                    total += getattr(usage, "pss", usage.rss)
        return total

    Engine.warm().stop()
    command = bench.command("run", "--full-refresh")
    for update in range(1, 101):
        peak = 0
        with subprocess.Popen(command, cwd=bench.folder, stdout=DEVNULL, stderr=DEVNULL) as process:
            while update in (2, 10, 25, 50, 75, 100) and process.poll() is None:
                peak = max(peak, in_use())
                time.sleep(0.2)
        if peak:
            stored = sum(f.stat().st_size for f in (bench.folder / "lab/.dltlab/tables").rglob("*"))
            sizes = f"{peak // _MEGABYTE} MB of memory, {stored // 1024} KB of tables"
            print(f"  Update {update:>3}: {sizes}", flush=True)


def change_capture(bench: Bench) -> None:
    """An update that changes ten keys, on top of a short history and a long one."""
    source = bench.folder / "capture.py"
    source.write_text(
        "import dlt\n"
        "feed = spark.readStream.schema('k LONG, n LONG, v LONG')\n"
        "dlt.view(lambda: feed.parquet(spark.conf.get('feed')), name='feed')\n"
        "dlt.create_streaming_table('history')\n"
        "dlt.apply_changes('history', 'feed', ['k'], 'n', stored_as_scd_type=2)\n"
    )

    def update(size: int, keys: list[int]) -> float:
        now, folder = time.time_ns(), bench.folder / f"lab/dbfs/feed{size}"
        folder.mkdir(parents=True, exist_ok=True)
        columns = {"k": keys, "n": [now] * len(keys), "v": [hash((k, now)) for k in keys]}
        pyarrow.parquet.write_table(pyarrow.table(columns), folder / f"{now}.parquet")
        return bench.dltlab("run", source, "--schema", f"c{size}", "--conf", f"feed=/feed{size}")

    def ten_keys(size: int) -> float:
        return update(size, [hash((n, time.time_ns())) % size for n in range(10)])

    for size in (100_000, 3_000_000):
        update(size, [number * 7919 % size for number in range(size)])
        ten_keys(size)
    bench.compare(
        {
            "10 keys of 100,000": lambda: ten_keys(100_000),
            "10 keys of 3,000,000": lambda: ten_keys(3_000_000),
        }
    )
