import dlt

ROWS_CSV = "/Volumes/dbx_dlt_102/baby_names/my_files/rows.csv"


@dlt.table(comment="New York's baby names, as the state publishes them.")
def baby_names_raw():
    # TODO: return the rows of ROWS_CSV, in place of this empty frame.
    return spark.range(0)
