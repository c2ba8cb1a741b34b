import dlt
from pyspark.sql import functions as F

FOLDER = "/Volumes/dbx_dlt_102/quarantine/inbox"

rule_rows = spark.read.csv(f"{FOLDER}/rules.csv", header=True).collect()
RULES = {rule["name"]: rule["condition"] for rule in rule_rows}


@dlt.view
def incoming():
    return spark.read.csv(f"{FOLDER}/reports.csv", header=True, inferSchema=True)


@dlt.table(private=True)
@dlt.expect_all(RULES)
def checked():
    passes_all = " AND ".join(f"({condition})" for condition in RULES.values())
    is_quarantined = F.expr(f"({passes_all}) IS NOT TRUE")
    return dlt.read("incoming").withColumn("is_quarantined", is_quarantined)


@dlt.table
def accepted():
    return dlt.read("checked").where("NOT is_quarantined")


@dlt.table
def quarantined():
    return dlt.read("checked").where("is_quarantined")
