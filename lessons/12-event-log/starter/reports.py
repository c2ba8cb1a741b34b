import dlt

INBOX = "/Volumes/dbx_dlt_102/event_log/inbox"
COLUMNS = "Id INT, Year INT, First_Name STRING, County STRING, Sex STRING, Count INT"

dlt.create_streaming_table(
    "reports",
    expect_all={"has_county": "County IS NOT NULL"},
    expect_all_or_drop={"valid_count": "Count > 0"},
)


def declare_desk(desk):
    @dlt.append_flow(target="reports", name=f"from_{desk}")
    def from_desk():
        return spark.readStream.csv(f"{INBOX}/{desk}", schema=COLUMNS, header=True)


declare_desk("day")
declare_desk("night")
