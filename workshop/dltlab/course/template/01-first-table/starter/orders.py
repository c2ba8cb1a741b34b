import dlt


@dlt.table
# TODO: add the expectation.
def orders():
    return spark.read.csv("/Volumes/my_course/orders/inbox", header=True, inferSchema=True)
