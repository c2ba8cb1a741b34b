import dlt

LANDING = "/Volumes/dbx_dlt_102/streaming/landing/"


@dlt.table(comment="Every file that has landed, each read once.")
def names_raw():
    return (
        spark.readStream.format("cloudFiles")
        .option("cloudFiles.format", "csv")
        .option("cloudFiles.inferColumnTypes", "true")
        .load(LANDING)
        .withColumnRenamed("First Name", "First_Name")
    )


@dlt.table(comment="The rows named OLIVIA.")
def olivias():
    return spark.readStream.table("names_raw").where("First_Name = 'OLIVIA'")
