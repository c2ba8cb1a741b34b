"""The same pipeline on a standalone cluster: a master, two workers and a Connect server."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from dltlab.engine import jars
from dltlab.engine.installation import clean_environment, spark_home
from dltlab.engine.processes import ProcessId
from dltlab.engine.service import Address, free_port
from dltlab.engine.spark import SparkService
from support.project import VOLUME, wait_until

pytestmark = pytest.mark.jvm


@pytest.fixture
def cluster(tmp_path):
    folder, address = tmp_path / "cluster", Address.new()
    folder.mkdir()
    jars.fetch(jars.pinned_jars("delta"), print)
    class_path = ":".join(str(jar.path) for jar in jars.pinned_jars("delta"))
    master, quick = f"spark://127.0.0.1:{free_port()}", "-XX:TieredStopAtLevel=1"
    environment = clean_environment() | {
        "SPARK_HOME": str(spark_home()),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_JAVA_OPTS": quick,
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_CONNECT_AUTHENTICATE_TOKEN": address.token,
    }
    settings = {
        "spark.master": master,
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": address.port,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.cores.max": 2,
        "spark.sql.shuffle.partitions": 2,
        "spark.databricks.delta.snapshotPartitions": 1,
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    }
    for side in ("driver", "executor"):
        settings |= {
            f"spark.{side}.extraClassPath": class_path,
            f"spark.{side}.extraJavaOptions": quick,
        }
    daemon = [spark_home() / "bin/spark-class"]
    local = ["--host", "127.0.0.1", "--webui-port", "0"]
    commands = [
        [
            *daemon,
            "org.apache.spark.deploy.master.Master",
            *local,
            "--port",
            master.rsplit(":")[-1],
        ],
        *(
            [
                *daemon,
                "org.apache.spark.deploy.worker.Worker",
                *local,
                "-c",
                "1",
                "-d",
                folder / name,
                master,
            ]
            for name in "ab"
        ),
        [
            spark_home() / "bin/spark-submit",
            *(word for pair in settings.items() for word in ("--conf", "{}={}".format(*pair))),
            *(
                "--class",
                "org.apache.spark.sql.connect.service.SparkConnectServer",
                "spark-internal",
            ),
        ],
    ]
    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("wb"))
        for command in commands:
            process = stack.enter_context(
                subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
            )
            stack.callback(ProcessId.of(process.pid).kill_with_children)
            if command is commands[0]:
                wait_until(lambda: b"ALIVE" in (folder / "log").read_bytes())
        wait_until(lambda: SparkService().answers(address, 5))
        yield f"sc://{address.endpoint}/;token={address.token}"


def test_a_pipeline_runs_on_two_workers(project, cluster):
    project.land("a.csv", "n\n1\n-1\n")
    project.source(f"""
        @dlt.table
        @dlt.expect_or_drop("positive", "n::int > 0")
        def bronze():
            return spark.readStream.format("cloudFiles").option("cloudFiles.format", "csv").load("{VOLUME}")
        @dlt.table
        def places():
            where = F.udf(lambda _: __import__("time").sleep(1) or __import__("os").getcwd())
            return spark.range(4, numPartitions=4).join(F.broadcast(dlt.read("bronze"))).select(where("id").alias("folder"))
        """)
    ran = project.cli("run", "pipeline.py", "--json", env={"DLTLAB_SPARK_REMOTE": cluster})
    assert ran.status == 0, ran.text
    assert ran.json["datasets"][0]["rows_dropped"] == 1
    workers = {
        Path(folder).relative_to(project.folder / "cluster").parts[0]
        for (folder,) in project.rows("places")
    }
    assert workers == {"a", "b"}
