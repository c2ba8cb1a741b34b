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


@dlt.append_flow(target="births", once=True)
def from_archive():
    return spark.read.csv(f"{OFFICES}/archive.csv", schema=COLUMNS, header=True)


# Each call of this function has a `county` of its own.
def declare_county(county):
    @dlt.append_flow(target="births", name=f"from_{county}")
    def from_office():
        return office_stream(county)

    @dlt.table(name=f"births_{county}")
    def births_of_county():
        return dlt.read("births").where(F.lower("County") == county)


for each in COUNTIES:
    declare_county(each)
