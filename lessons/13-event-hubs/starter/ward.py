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

# TODO: get this with dbutils.secrets.get(scope=..., key=...).
connection_string = ""

streaming.table(
    name="births",
    comment="Every event that the ward's desks have sent.",
    data_source=EventHubSource(
        topic="births", namespace="maternity", connection_string=connection_string, schema=BIRTH
    ),
)

# TODO: declare low_weight, from the table above and a transformation of your own.
