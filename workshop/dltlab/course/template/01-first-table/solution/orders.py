import dlt


@dlt.table
@dlt.expect_or_drop("paid", "total > 0")
def orders():
    return spark.read.csv("/Volumes/my_course/orders/inbox", header=True, inferSchema=True)
