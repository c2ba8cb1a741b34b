"""Kafka to Delta by hand. Usage: CONNECT_URL BROKER LOGIN TOPIC FOLDER triggered|continuous"""

import signal
import sys
import time

from pyspark.sql import SparkSession

url, broker, login, topic, folder, mode = sys.argv[1:]
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
spark = SparkSession.builder.remote(url).getOrCreate()
started = time.perf_counter()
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
writer = rows.writeStream.format("delta").option("checkpointLocation", f"{folder}/_checkpoint")
try:
    query = (writer.trigger(availableNow=True) if mode == "triggered" else writer).start(folder)
    while not query.awaitTermination(1):
        pass
    print(time.perf_counter() - started)
finally:
    spark.stop()
