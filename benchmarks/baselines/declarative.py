"""The tutorial for Apache's `spark-pipelines`, which has no expectations."""

from pyspark import pipelines as dp
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.active()
CSV = spark.conf.get("rows.csv")


@dp.materialized_view
def raw():
    rows = spark.read.csv(CSV, header=True, inferSchema=True)
    return rows.withColumnRenamed("First Name", "First_Name")


@dp.materialized_view
def silver():
    return spark.read.table("raw").where("Count > 0").withColumnRenamed("Year", "Year_Of_Birth")


@dp.materialized_view
def gold():
    names = spark.read.table("silver").where("Year_Of_Birth = 2021").groupBy("First_Name")
    return names.agg(F.sum("Count").alias("Total_Count")).sort(F.desc("Total_Count")).limit(10)
