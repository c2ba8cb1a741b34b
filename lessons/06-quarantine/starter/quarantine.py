import dlt
from pyspark.sql import functions as F

FOLDER = "/Volumes/dbx_dlt_102/quarantine/inbox"

rule_rows = spark.read.csv(f"{FOLDER}/rules.csv", header=True).collect()
RULES = {rule["name"]: rule["condition"] for rule in rule_rows}


@dlt.view
def incoming():
    return spark.read.csv(f"{FOLDER}/reports.csv", header=True, inferSchema=True)


# TODO: make this table private, and have it warn of every rule in RULES.
@dlt.table
def checked():
    # TODO: add the column is_quarantined.
    return dlt.read("incoming")


@dlt.table
def accepted():
    # TODO: only the rows that break no rule.
    return dlt.read("checked")


@dlt.table
def quarantined():
    # TODO: all the others.
    return dlt.read("checked")
