import dlt

VOLUME = "/Volumes/dbx_dlt_102/capstone/clinics"


@dlt.table
def changes():
    return (
        spark.readStream.format("cloudFiles")
        .option("cloudFiles.format", "csv")
        .option("cloudFiles.schemaHints", "id INT, grams INT")
        .load(f"{VOLUME}/changes/")
    )


@dlt.view
@dlt.expect_or_drop("plausible", "grams BETWEEN 300 AND 7000")
def valid_changes():
    return dlt.read("changes")


dlt.create_streaming_table("registrations")

dlt.create_auto_cdc_flow(
    target="registrations",
    source="valid_changes",
    keys=["id"],
    sequence_by="version",
    apply_as_deletes="action = 'cancelled'",
    column_list=["id", "county", "grams"],
)
