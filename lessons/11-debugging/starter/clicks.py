from pyspark.sql import functions as F

from dlt_with_debug import dltwithdebug, pipeline_id, showoutput

if pipeline_id:
    import dlt
else:
    from dlt_with_debug import dlt

CLICKS = "/databricks-datasets/wikipedia-datasets/data-001/clickstream/raw-uncompressed-json"


@dlt.table
@dltwithdebug(globals())
def clicks_raw():
    return spark.read.json(CLICKS)


showoutput(clicks_raw)


@dlt.table
@dlt.expect_or_drop("has_page_id", "page_id IS NOT NULL")
@dlt.expect("came_from_a_page", "referrer NOT LIKE 'other-%'")
@dltwithdebug(globals())
def clicks_clean():
    return dlt.read("clicks_raw").select(
        F.col("curr_id").cast("int").alias("page_id"),
        F.col("curr_title").alias("page"),
        F.col("prev_title").alias("referrer"),
        F.col("n").alias("clicks"),
    )


# TODO: look at clicks_clean.


@dlt.table
@dltwithdebug(globals())
def top_referrers():
    to_spark = dlt.read("clicks_clean").where("page = 'Apache Spark'")
    return to_spark.select("referrer", "clicks").orderBy(F.desc("clicks")).limit(5)


# TODO: look at top_referrers.
