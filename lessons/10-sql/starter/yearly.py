import dlt
from pyspark.sql import functions as F


@dlt.table(comment="Declared in Python, from a table that is declared in SQL.")
def births_by_year():
    return (
        dlt.read("baby_names_silver").groupBy("Year_Of_Birth").agg(F.sum("Count").alias("Births"))
    )
