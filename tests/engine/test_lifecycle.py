"""The engine's life. These tests start engines of their own."""

import os
import signal
import socket
import stat
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from dltlab.engine.control import Engine
from dltlab.engine.spark import release_session
from dltlab.errors import DltlabError
from support.project import wait_until

pytestmark = pytest.mark.jvm

SPARKS_USUAL_PORT = 15002


@pytest.fixture
def engine(tmp_path, own_home, monkeypatch):
    (tmp_path / "my home").mkdir()
    (tmp_path / "my home/jars").symlink_to(own_home / "jars")
    monkeypatch.setenv("DLTLAB_HOME", str(tmp_path / "my home"))
    yield Engine.warm()
    Engine.warm().stop()


def test_it_starts_amid_leftovers_and_admits_only_its_user(project, engine):
    project.write("conf/spark-defaults.conf", "spark.sql.caseSensitive true")
    project.write("bin/python3", "#!/bin/sh\nexit 9").chmod(0o755)
    project.write("site/dlt/__init__.py", "raise SystemExit('this is dltHub')")
    project.source("""
        import sys
        @dlt.table
        def t():
            python = F.udf(lambda: __import__("sys").prefix)() == sys.prefix
            return spark.range(1).select(F.lit(spark.conf.get("spark.sql.caseSensitive")).alias("case")).withColumn("ours", python)
        """)
    closed = "127.0.0.1:9"
    leftovers = dict.fromkeys(("SPARK_HOME", "PYSPARK_PYTHON", "HADOOP_CONF_DIR"), "/nowhere") | {
        "SPARK_CONF_DIR": str(project.folder / "conf"),
        "SPARK_REMOTE": f"sc://{closed}",
        "http_proxy": f"http://{closed}",
        "https_proxy": f"http://{closed}",
        "DLTLAB_MAVEN_MIRROR": f"http://{closed}",
        # For Java, this machine's own name then does not resolve.
        "JAVA_TOOL_OPTIONS": f"-Djdk.net.hosts.file={project.write('hosts', '127.0.0.1 localhost')}",
        "PYTHONPATH": str(project.folder / "site"),
        "PATH": f"{project.folder / 'bin'}:{os.environ['PATH']}",
    }
    with socket.socket() as squatter:
        with suppress(OSError):  # then something else has it
            squatter.bind(("127.0.0.1", SPARKS_USUAL_PORT))
        ran = project.cli("run", "pipeline.py", env=leftovers)
    assert ran.status == 0, ran.text
    assert project.rows("t") == [("false", True)]

    state = engine.status()
    server = psutil.Process(state.server.pid)
    [daemon] = server.children()
    wait_until(lambda: not [c for c in daemon.children() if c.status() != "zombie"])  # of the UDF
    listening = [c.laddr.ip for c in server.net_connections() if c.status == "LISTEN"]
    assert listening
    assert all(address.endswith("127.0.0.1") for address in listening)
    assert state.address.token not in " ".join(server.cmdline()) + engine.folder.log.read_text()
    assert stat.S_IMODE(engine.folder.path.stat().st_mode) == 0o700
    with pytest.raises(DltlabError, match="UNAUTHENTICATED"):
        release_session(replace(state.address, token="a guess"), "any")

    project.source("""
        @dlt.table
        def t():
            import os, signal
            os.kill(int(spark.conf.get("engine")), signal.SIGKILL)
            return spark.range(1)
        """)
    ran = project.cli("run", "pipeline.py", "--conf", f"engine={server.pid}", "--json")
    assert (ran.status, ran.json["error"]["code"]) == (2, "ENGINE_LOST")
    successor = project.cli("engine", "start", "--json").json["pid"]
    assert successor not in (None, server.pid)

    project.write(
        "test_it.py",
        f"""
        import os, signal
        from pyspark.pipelines.testing import test_spark

        def test_first(test_spark):
            os.kill({successor}, signal.SIGKILL)
            test_spark.range(1).collect()

        def test_second(test_spark):
            pass
        """,
    )
    tested = project.cli("test", "test_it.py", "--json")
    assert (tested.status, tested.json["error"]["code"]) == (2, "ENGINE_LOST")
    assert [test["outcome"] for test in tested.json["tests"]] == ["failed"]
    assert "Traceback" not in tested.text


def test_an_outdated_engine_is_replaced_and_an_idle_one_leaves(engine):
    engine.start_in_background()
    old = wait_until(lambda: (state := engine.status()) and state.server and state)
    os.kill(old.supervisor.pid, signal.SIGSTOP)  # so that it does not write its state again
    engine.folder.write(replace(old, identity="an older dltlab"))

    engine.idle_seconds = 1
    address = engine.start(print)

    assert not old.server.is_alive()
    wait_until(lambda: engine.status() is None)
    wait_until(lambda: not engine.service.answers(address, 1))


def test_production_mode_leaves_no_engine(project, engine):
    project.source("@dlt.table\ndef t(): return spark.range(2)")
    assert "in Production mode" in project.cli("run", "pipeline.py", "--production").text
    assert project.rows("t") == [(0,), (1,)]
    assert engine.status() is None
    home = str(engine.folder.path.parent)
    assert not [
        p for p in psutil.process_iter(["cmdline"]) if home in " ".join(p.info["cmdline"] or [])
    ]
