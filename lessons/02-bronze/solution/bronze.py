import dlt

ROWS_CSV = "/Volumes/dbx_dlt_102/baby_names/my_files/rows.csv"


@dlt.table(comment="New York's baby names, as the state publishes them.")
def baby_names_raw():
    rows = spark.read.csv(ROWS_CSV, header=True, inferSchema=True)
    return rows.withColumnRenamed("First Name", "First_Name")
