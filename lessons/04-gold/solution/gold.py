import dlt
from pyspark.sql import functions as F


@dlt.table(comment="The ten names given most often in 2021.")
def top_baby_names_2021():
    return (
        dlt.read("baby_names_silver")
        .where("Year_Of_Birth = 2021")
        .groupBy("First_Name")
        .agg(F.sum("Count").alias("Total_Count"))
        .orderBy(F.desc("Total_Count"))
        .limit(10)
    )
