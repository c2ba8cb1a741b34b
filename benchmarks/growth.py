"""How time and memory grow: with rows, with tables, with updates and with history."""

import time

from benchmarks.bench import Bench
from dltlab.engine.control import Engine


def against_writes_by_hand(bench: Bench) -> None:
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
    for factor in (1, 10, 100):
        with bench.rows_multiplied(factor):
            bench.compare(trials)


def many_tables(bench: Bench) -> None:
    source = bench.folder / "many.py"

    def run(tables: int, schema: str | None = None) -> float:
        source.write_text(
            "import dlt\n"
            "dlt.table(lambda: spark.range(1000), name='t0')\n"
            f"for n in range(1, {tables - 1}):\n"
            "    dlt.table(lambda n=n: dlt.read(f't{n // 2}').where(f'id <> {n}'), name=f't{n}')\n"
            f"dlt.table(lambda: dlt.read('t4').where('id <> {time.time_ns()}'), name='edited')\n"
        )
        return bench.dltlab("run", source, "--schema", schema or f"s{time.monotonic_ns()}")

    run(100, "kept")
    bench.compare(
        {
            "100 tables": lambda: run(100),
            "The same, with one changed": lambda: run(100, "kept"),
            "10 tables": lambda: run(10),
        }
    )


def memory(bench: Bench) -> None:
    Engine.warm().stop()
    for update in range(1, 101):
        if update not in (2, 10, 25, 50, 75, 100):
            bench.dltlab("run", "--full-refresh")
            continue
        peak = bench.peak_megabytes("run", "--full-refresh")
        stored = sum(f.stat().st_size for f in (bench.folder / "lab/.dltlab/tables").rglob("*"))
        print(
            f"  Update {update:>3}: {peak} MB of memory, {stored // 1024} KB of tables", flush=True
        )
