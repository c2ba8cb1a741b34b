import dlt


@dlt.view
def corrections():
    return (
        spark.readStream.format("cloudFiles")
        .option("cloudFiles.format", "csv")
        .option("header", "true")
        .schema("revision INT, action STRING, First_Name STRING, County STRING, Count INT")
        .load("/Volumes/dbx_dlt_102/change_capture/feed/")
    )


dlt.create_streaming_table("counts", comment="Each count, as it stands now.")
# TODO: apply the corrections to counts.

dlt.create_streaming_table("counts_history", comment="Each count, as it has ever stood.")
# TODO: apply the corrections to counts_history.
