"""Kafka to Delta by hand. Usage: URL BROKER LOGIN TOPIC FOLDER TABLES triggered|continuous"""

import signal
import sys

from pyspark.sql import SparkSession

url, broker, login, topic, folder, tables, mode = sys.argv[1:]
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
spark = SparkSession.builder.remote(url).getOrCreate()
options = {
    "kafka.bootstrap.servers": broker,
    "kafka.security.protocol": "SASL_PLAINTEXT",
    "kafka.sasl.mechanism": "PLAIN",
    "kafka.sasl.jaas.config": login,
}
events = spark.readStream.load(
    format="kafka", subscribe=topic, startingOffsets="earliest", **options
)
rows = events.selectExpr("inline(array(from_json(string(value), 'n INT, sent DOUBLE')))")
try:
    for number in range(int(tables)):
        table = f"{folder}/t{number}"
        spark.createDataFrame([], rows.schema).write.save(table, "delta")
        writer = rows.writeStream.format("delta").option("checkpointLocation", f"{table}/_state")
        query = (writer.trigger(availableNow=True) if mode == "triggered" else writer).start(table)
        rows = spark.readStream.load(table, "delta").where("n >= 0")
    while not query.awaitTermination(1):
        pass
finally:
    spark.stop()
