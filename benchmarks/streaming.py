"""Events from the hub into a table: dltlab beside a hand-written stream, on the same engine."""

import itertools
import json
import shutil
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet

from benchmarks.bench import Bench
from dltlab.catalog.lab import Lab
from dltlab.catalog.tables import Catalog
from dltlab.engine import jars
from dltlab.engine.control import Engine
from dltlab.engine.kafka import login_line
from dltlab.hub.client import Hub, topic_of

_BACKLOG, _LIVE_EVENTS, _LIVE_RATE = 2_000_000, 1500, 50

_SOURCE = """
import dlt
@dlt.table
def events():
    options = {"kafka.bootstrap.servers": "bench:9092", "startingOffsets": "earliest"}
    stream = spark.readStream.format("kafka").options(**options, subscribe=spark.conf.get("topic"))
    return stream.load().selectExpr("inline(array(from_json(string(value), 'n INT, sent DOUBLE')))")
"""


def events(bench: Bench) -> None:
    lab = Lab(bench.folder / "lab")
    hub, source = Hub(lab), bench.folder / "events.py"
    source.write_text(_SOURCE)
    jars.fetch(jars.pinned_jars("connector"), print)
    Engine.warm().stop()
    runs = itertools.count()

    def ours(topic: str, *flags: str) -> list[str]:
        conf = ("--conf", f"topic={topic}", "--conf", "dltlab.kafka.brokers=local")
        return bench.command("run", source, "--schema", f"{topic}{next(runs)}", *conf, *flags)

    def by_hand(topic: str, mode: str) -> list[str]:
        shutil.rmtree(bench.folder / "streamed", ignore_errors=True)
        address, table = hub.broker.start(print), bench.folder / f"streamed/{next(runs)}"
        broker = (address.endpoint, login_line(address), topic_of("bench", topic))
        return bench.baseline("stream", bench.engine_url(), *broker, table, mode)

    try:
        hub.send(topic_of("bench", "backlog"), _events(_BACKLOG), lambda _: None)
        trials = {
            "By hand, whole command": lambda: bench.timed(by_hand("backlog", "triggered")),
            "By hand, the stream alone": lambda: float(bench.last_output),
            "dltlab run": lambda: bench.timed(ours("backlog")),
        }
        trials["dltlab run"]()
        for name, seconds in bench.compare(trials).items():
            print(f"  {name:<44} {_BACKLOG / seconds:9,.0f} events a second")

        _send_while(by_hand("hand", "continuous"), "hand", hub, bench)
        _report_delay("By hand", next((bench.folder / "streamed").iterdir()))
        _send_while(ours("live", "--continuous"), "live", hub, bench)
        [table] = [t for t in Catalog(lab).tables() if t.name.schema.startswith("live")]
        _report_delay("dltlab run --continuous", Catalog(lab).data_folder(table))
    finally:
        hub.broker.stop()


def _events(count: int) -> Iterator[bytes]:
    return (b'{"n": %d, "sent": %f}' % (number, time.time()) for number in range(count))


def _send_while(command: list[str], topic: str, hub: Hub, bench: Bench) -> None:
    hub.send(topic_of("bench", topic), [], lambda _: None)
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=bench.folder, stdout=quiet, stderr=quiet) as process:
        time.sleep(6)
        hub.send(topic_of("bench", topic), _events(_LIVE_EVENTS), lambda _: None, _LIVE_RATE)
        time.sleep(6)
        process.send_signal(signal.SIGTERM)


def _report_delay(name: str, table: Path) -> None:
    """From each event's sending to the Delta commit that made it visible."""
    delays = [
        commit.stat().st_mtime - sent
        for commit in (table / "_delta_log").glob("*.json")
        for action in map(json.loads, commit.read_text().splitlines())
        if "add" in action
        for sent in pyarrow.parquet.read_table(table / action["add"]["path"])["sent"].to_pylist()
    ]
    middle, late = statistics.median(delays), statistics.quantiles(delays, n=20)[-1]
    print(f"  {name:<44} delay {middle:.1f} s, 95% within {late:.1f} s, {len(delays):,} events")
