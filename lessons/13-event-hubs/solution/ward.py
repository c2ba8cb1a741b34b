from blipdataforge import DataPlatform
from blipdataforge.streaming.sources import EventHubSource, StreamingTableSource
from pyspark.sql import functions as F
from pyspark.sql.types import IntegerType, StringType, StructType

BIRTH = (
    StructType()
    .add("id", IntegerType())
    .add("name", StringType())
    .add("county", StringType())
    .add("grams", IntegerType())
)

streaming = DataPlatform().get_streaming_engine()

connection_string = dbutils.secrets.get(scope="ward", key="hub")

streaming.table(
    name="births",
    comment="Every event that the ward's desks have sent.",
    data_source=EventHubSource(
        topic="births", namespace="maternity", connection_string=connection_string, schema=BIRTH
    ),
)


def lighter_than(births, grams):
    return births.where(F.col("grams") < grams)


streaming.table(
    name="low_weight",
    data_source=StreamingTableSource(name="births"),
    transformations=[(lighter_than, [], {"grams": 2500})],
)
