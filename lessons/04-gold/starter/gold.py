import dlt
from pyspark.sql import functions as F


@dlt.table(comment="The ten names given most often in 2021.")
def top_baby_names_2021():
    # TODO: keep 2021, add up each name's Count, and take the ten greatest.
    return dlt.read("baby_names_silver")
