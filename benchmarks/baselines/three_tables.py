"""The tutorial's three tables by hand. Usage: default|tuned|sail|CONNECT_URL CSV FOLDER"""

import sys
import time

from pyspark.sql import Observation, SparkSession
from pyspark.sql import functions as F

from dltlab.engine.jars import pinned_jars

way, csv, folder = sys.argv[1:]
if way == "sail":
    from pysail.spark import SparkConnectServer

    server = SparkConnectServer("127.0.0.1")
    server.start()
    builder = SparkSession.builder.remote(f"sc://127.0.0.1:{server.listening_address[1]}")
elif way.startswith("sc://"):
    builder = SparkSession.builder.remote(way)
else:
    settings = {
        "spark.driver.extraClassPath": ":".join(str(jar.path) for jar in pinned_jars("delta")),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    }
    if way == "tuned":
        settings["spark.databricks.delta.snapshotPartitions"] = "1"
        settings["spark.sql.shuffle.partitions"] = "2"
    builder = SparkSession.builder.config(map=settings)
spark = builder.getOrCreate()
started = time.perf_counter()

raw = spark.read.csv(csv, header=True, inferSchema=True)
raw.withColumnRenamed("First Name", "First_Name").write.save(f"{folder}/raw", "delta", "overwrite")

silver = spark.read.load(f"{folder}/raw", "delta").withColumnRenamed("Year", "Year_Of_Birth")
if way != "sail":  # which lacks `observe`
    rules = ("First_Name <> 'OLIVIA'", "Count > 0", "First_Name IS NOT NULL")
    counts = (F.count_if(F.expr(rule)).alias(f"rule{n}") for n, rule in enumerate(rules))
    silver = silver.observe(Observation(), *counts)
silver.where("Count > 0").write.save(f"{folder}/silver", "delta", "overwrite")

names = spark.read.load(f"{folder}/silver", "delta").where("Year_Of_Birth = 2021")
totals = names.groupBy("First_Name").agg(F.sum("Count").alias("Total_Count"))
totals.sort(F.desc("Total_Count")).limit(10).write.save(f"{folder}/gold", "delta", "overwrite")

print(time.perf_counter() - started)
spark.stop()
