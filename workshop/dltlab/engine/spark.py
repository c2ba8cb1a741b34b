"""How the Spark Connect server is configured, launched and probed."""

import hashlib
import socket
import subprocess
import sys
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from dltlab.engine.installation import clean_environment, spark_home
from dltlab.engine.jars import pinned_jars
from dltlab.engine.java import Java

LOOPBACK = "127.0.0.1"
SESSION_USER = "dltlab"

_SETTINGS = {
    "spark.master": "local[*]",
    "spark.app.name": "dltlab",
    "spark.log.level": "WARN",
    # Whoever reaches a port runs code as this user.
    "spark.authenticate": "true",
    "spark.connect.grpc.binding.address": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.driver.host": LOOPBACK,
    "spark.ui.enabled": "false",
    # Delta Lake, with Databricks' defaults. The catalog is the lab's, so there is no metastore.
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.sources.default": "delta",
    "spark.sql.session.timeZone": "UTC",
    # The seam cannot read a compressed plan.
    "spark.connect.session.planCompression.threshold": "-1",
    # Spark 4.2.0 hangs on a Python UDF over a Parquet scan when this is on.
    "spark.sql.execution.arrow.pythonUDF.columnarInput.enabled": "false",
    # A stream's counts are read from its progress when it ends, so none may be forgotten.
    "spark.sql.streaming.numRecentProgressUpdates": "100000",
    # A laptop's sleep must not look like a lost executor.
    "spark.network.timeout": "30d",
    "spark.executor.heartbeat.maxFailures": "1000000",
    # Small data on few cores: fixed costs outweigh parallelism.
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.shuffle.partitions": "2",
    # Change capture sorts its files by key; small ones let an update open only a few.
    "spark.databricks.delta.optimize.maxFileSize": str(2**20),
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "2",
    "spark.sql.codegen.cache.maxEntries": "1000",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.ui.retainedJobs": "20",
    "spark.ui.retainedStages": "20",
    "spark.sql.ui.retainedExecutions": "20",
}
_JVM_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -Duser.timezone=UTC"
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


@dataclass(frozen=True)
class Address:
    port: int
    token: str = field(repr=False)

    @property
    def endpoint(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    @property
    def authorization(self) -> tuple[str, str]:
        return ("authorization", f"Bearer {self.token}")


# gRPC would otherwise send even loopback traffic to `http_proxy`.
CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0)]


def build_identity() -> str:
    """Differs when dltlab was upgraded or moved, so that a running engine is out of date."""
    parts = (metadata.version("dltlab"), sys.prefix, pinned_jars("delta"), _SETTINGS, _JVM_OPTIONS)
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def launch(java: Java, address: Address, folder: Path, memory: str) -> subprocess.Popen[bytes]:
    """Starts the server, with `folder` as its scratch space and its output on a pipe."""
    # Java asks the network for this machine's name, which can take minutes or fail under a VPN.
    (folder / "hosts").write_text(f"{LOOPBACK} localhost {socket.gethostname()}\n")
    settings = _SETTINGS | {
        "spark.connect.grpc.binding.port": str(address.port),
        "spark.driver.memory": memory,
        "spark.driver.extraClassPath": ":".join(str(jar.path) for jar in pinned_jars("delta")),
        "spark.driver.extraJavaOptions": f"{_JVM_OPTIONS} -Djdk.net.hosts.file=hosts",
        "spark.local.dir": str(folder),
    }
    command = [str(spark_home() / "bin" / "spark-submit")]
    for key, value in settings.items():
        command += ["--conf", f"{key}={value}"]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    environment = clean_environment() | {
        "JAVA_HOME": str(java.home),
        "SPARK_HOME": str(spark_home()),
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        # In the environment, because any user can read a command line.
        "SPARK_CONNECT_AUTHENTICATE_TOKEN": address.token,
    }
    return subprocess.Popen(
        [*command, "spark-internal"],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def answers(address: Address, patience: float) -> bool:
    """Whether the server speaks. A frozen one still accepts connections."""
    try:
        with socket.create_connection((LOOPBACK, address.port), timeout=patience) as connection:
            connection.sendall(_HTTP2_GREETING)
            return bool(connection.recv(1))
    except OSError:
        return False


def release_session(address: Address, session_id: str) -> None:
    """Ends a session with its jobs and streams, which outlive a client that was killed."""
    import grpc

    def field_of(number: int, value: bytes) -> bytes:
        return bytes([number << 3 | 2, len(value)]) + value

    # A ReleaseSessionRequest. Its generated class would cost an import of all pyspark.
    request = field_of(1, session_id.encode()) + field_of(2, field_of(1, SESSION_USER.encode()))
    with grpc.insecure_channel(address.endpoint, CHANNEL_OPTIONS) as channel:
        release = channel.unary_unary("/spark.connect.SparkConnectService/ReleaseSession")
        try:
            release(request, metadata=[address.authorization], timeout=60)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE:  # a dead engine runs nothing
                raise
