import dlt
from pyspark.sql import functions as F

OFFICES = "/Volumes/dbx_dlt_102/flows/offices"
COLUMNS = "Id INT, Year INT, First_Name STRING, County STRING"
COUNTIES = ["albany", "erie", "kings"]


def office_stream(county):
    return (
        spark.readStream.format("cloudFiles")
        .option("cloudFiles.format", "csv")
        .option("header", "true")
        .schema(COLUMNS)
        .load(f"{OFFICES}/{county}/")
    )


dlt.create_streaming_table("births")


# TODO: one such flow for each county, named from_albany, from_erie and from_kings.
@dlt.append_flow(target="births", name="from_albany")
def from_office():
    return office_stream("albany")


# TODO: a flow that loads f"{OFFICES}/archive.csv" once. It has the same COLUMNS.


# TODO: these three tables come out the same. Why?
for county in COUNTIES:

    @dlt.table(name=f"births_{county}")
    def births_of_county():
        return dlt.read("births").where(F.lower("County") == county)
