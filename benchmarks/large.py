"""30 million rows through a join, a window, an aggregate and SCD type 2."""

import shutil
import time

import duckdb

from benchmarks.bench import Bench

_ROWS = 30_000_000
_SOURCE = """
CREATE MATERIALIZED VIEW joined AS
SELECT o.*, c.region, sum(amount) OVER (PARTITION BY customer ORDER BY id) AS spent
FROM parquet.`/large/orders` o JOIN parquet.`/large/customers` c USING (customer);

CREATE MATERIALIZED VIEW daily AS
SELECT region, day, count(*) AS orders, sum(amount) AS amount, max(spent) AS most
FROM joined GROUP BY region, day;
"""
_CAPTURE = """
import dlt
orders = spark.readStream.schema("id LONG, customer LONG, day INT, amount LONG, status INT")
dlt.view(lambda: orders.parquet("/large/orders").select("customer", "id", "status"), name="feed")
dlt.create_streaming_table("history")
dlt.apply_changes(
    "history", "feed", ["customer"], "id", stored_as_scd_type=2, except_column_list=["id"]
)
"""


def large_data(bench: Bench) -> None:
    data, customers = bench.folder / "lab/dbfs/large", _ROWS // 30
    data.mkdir(parents=True)
    tables = {
        "orders": f"""
            range id, (hash(range) % {customers})::LONG customer,
            (range * 365 // {_ROWS})::INT AS day, (hash(range, 1) % 500)::LONG amount,
            (hash(range, 2) % 4)::INT status FROM range({_ROWS})""",
        "customers": f"range customer, 'region ' || range % 50 region FROM range({customers})",
    }
    for name, query in tables.items():
        duckdb.sql(
            f"COPY (SELECT {query}) TO '{data / name}' (FORMAT parquet, FILE_SIZE_BYTES '64MB')"
        )
    sources = {bench.folder / "large.sql": _SOURCE, bench.folder / "large.py": _CAPTURE}
    for file, text in sources.items():
        file.write_text(text)

    def by_hand() -> float:
        shutil.rmtree(bench.folder / "tuned", ignore_errors=True)
        return bench.timed(bench.baseline("large", data, bench.folder / "tuned"))

    def ours() -> float:
        bench.dltlab("engine", "stop")
        return bench.dltlab("run", *sources, "--schema", f"l{time.monotonic_ns()}")

    bench.compare(
        {"A tuned script, in a JVM of its own": by_hand, "dltlab run, engine stopped": ours}
    )
