"""The tables of `benchmarks/large.py` by hand, tuned for this machine. Usage: DATA FOLDER"""

import os
import sys

from pyspark.sql import SparkSession

from dltlab.engine.jars import pinned_jars

data, folder = sys.argv[1:]
settings = {
    "spark.driver.extraClassPath": ":".join(str(jar.path) for jar in pinned_jars("delta")),
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.driver.memory": "6g",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
    "spark.sql.shuffle.partitions": str(8 * os.cpu_count()),
    "spark.sql.autoBroadcastJoinThreshold": "64m",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.ui.enabled": "false",
}
spark = SparkSession.builder.config(map=settings).getOrCreate()
tables = {
    "joined": f"""
        SELECT o.*, c.region, sum(amount) OVER (PARTITION BY customer ORDER BY id) AS spent
        FROM parquet.`{data}/orders` o JOIN parquet.`{data}/customers` c USING (customer)""",
    "daily": f"""
        SELECT region, day, count(*) AS orders, sum(amount) AS amount, max(spent) AS most
        FROM delta.`{folder}/joined` GROUP BY region, day""",
    # A first load, which leaves nothing from which a late change could be placed.
    "history": f"""
        SELECT customer, status, id AS since, lead(id) OVER by_id AS until
        FROM (SELECT *, lag(status) OVER (PARTITION BY customer ORDER BY id) AS before
              FROM parquet.`{data}/orders`)
        WHERE NOT status <=> before WINDOW by_id AS (PARTITION BY customer ORDER BY id)""",
}
for name, query in tables.items():
    spark.sql(query).write.save(f"{folder}/{name}", "delta")
spark.stop()
