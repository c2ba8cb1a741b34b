import dlt
from pyspark.sql import functions as F

FOLDER = "/Volumes/dbx_dlt_102/expectations/inbox/"
COLUMNS = "Id INT, Year INT, First_Name STRING, County STRING, Sex STRING, Count INT"


@dlt.table(comment="Birth reports that are fit to count.")
@dlt.expect("has_county", "County IS NOT NULL")
@dlt.expect_or_fail("known_sex", "Sex IN ('F', 'M')")
@dlt.expect_all_or_drop({"valid_count": "Count > 0", "valid_year": "Year BETWEEN 2007 AND 2024"})
def reports():
    rows = spark.read.csv(FOLDER, schema=COLUMNS, header=True)
    return rows.withColumn("Sex", F.upper("Sex"))
