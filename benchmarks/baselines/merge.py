"""SCD type 2 in one MERGE, for changes that come in order. Usage: CONNECT_URL PARQUET TABLE"""

import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

url, file, table = sys.argv[1:]
spark = SparkSession.builder.remote(url).getOrCreate()
started = time.perf_counter()
changes = spark.read.schema("k LONG, n LONG, v LONG").parquet(file)
if Path(table).exists():
    changes.createTempView("changes")
    spark.sql(
        f"""
        MERGE INTO delta.`{table}` t
        USING (SELECT k AS closes, * FROM changes UNION ALL SELECT NULL, * FROM changes) s
        ON t.k = s.closes AND t.until IS NULL
        WHEN MATCHED THEN UPDATE SET until = s.n
        WHEN NOT MATCHED AND s.closes IS NULL THEN INSERT (k, n, v) VALUES (s.k, s.n, s.v)
        """
    ).collect()
else:
    changes.selectExpr("*", "bigint(NULL) AS until").write.save(table, "delta")
print(time.perf_counter() - started)
spark.stop()
