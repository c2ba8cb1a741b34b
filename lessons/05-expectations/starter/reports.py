import dlt
from pyspark.sql import functions as F

FOLDER = "/Volumes/dbx_dlt_102/expectations/inbox/"
COLUMNS = "Id INT, Year INT, First_Name STRING, County STRING, Sex STRING, Count INT"


@dlt.table(comment="Birth reports that are fit to count.")
@dlt.expect("has_county", "County IS NOT NULL")
@dlt.expect_or_fail("known_sex", "Sex IN ('F', 'M')")
# TODO: drop the rows that break valid_count or valid_year.
def reports():
    return spark.read.csv(FOLDER, schema=COLUMNS, header=True)
