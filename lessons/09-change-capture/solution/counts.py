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
dlt.create_streaming_table("counts_history", comment="Each count, as it has ever stood.")

for target, scd_type in [("counts", 1), ("counts_history", 2)]:
    dlt.create_auto_cdc_flow(
        target=target,
        source="corrections",
        keys=["First_Name", "County"],
        sequence_by="revision",
        apply_as_deletes="action = 'withdraw'",
        except_column_list=["action", "revision"],
        stored_as_scd_type=scd_type,
    )
