"""Events from the hub into a table: dltlab beside a hand-written stream, on the same engine."""

import itertools
import json
import signal
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet
from maintenance.scratch_home import own_processes

from benchmarks.bench import Bench
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Catalog
from dltlab.engine.control import Engine
from dltlab.engine.kafka import login_line
from dltlab.hub.client import Hub, topic_of
from dltlab.runner.runner import ensure_kafka_connector

_BACKLOG, _LIVE_EVENTS, _LIVE_RATE = 2_000_000, 1500, 50
_SETTLING_SECONDS, _IDLE_SECONDS = 8, 15

_SOURCE = """
import dlt
@dlt.table
def t0():
    options = {"kafka.bootstrap.servers": "bench:9092", "startingOffsets": "earliest"}
    stream = spark.readStream.format("kafka").options(**options, subscribe=spark.conf.get("topic"))
    return stream.load().selectExpr("inline(array(from_json(string(value), 'n INT, sent DOUBLE')))")
for n in range(1, int(spark.conf.get("tables"))):
    dlt.table(lambda n=n: dlt.read_stream(f"t{n - 1}").where("n >= 0"), name=f"t{n}")
"""

_Run = tuple[list[str], Callable[[], Path | None]]


class _Streams:
    """Each way gives its command, and what finds the last table once it is there."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.lab = bench, Lab(bench.folder / "lab")
        self.hub, self._source = Hub(self.lab), bench.folder / "events.py"
        self._source.write_text(_SOURCE)
        ensure_kafka_connector(Engine.warm(), print)

    def send(self, topic: str, count: int, rate: float | None = None) -> None:
        events = (b'{"n": %d, "sent": %f}' % (number, time.time()) for number in range(count))
        self.hub.send(topic_of("bench", topic), events, lambda _: None, rate)

    def ours(self, topic: str, tables: int, mode: str) -> _Run:
        schema = f"s{time.monotonic_ns()}"
        settings = (f"topic={topic}", f"tables={tables}", "dltlab.kafka.brokers=local")
        flags = [f"--conf={each}" for each in settings] + ["--continuous"] * (mode == "continuous")

        def last_table() -> Path | None:
            table = Catalog(self.lab).get(TableName("main", schema, f"t{tables - 1}"))
            return table and Catalog(self.lab).data_folder(table)

        return self.bench.command("run", self._source, "--schema", schema, *flags), last_table

    def by_hand(self, topic: str, tables: int, mode: str) -> _Run:
        address, folder = (
            self.hub.broker.start(print),
            self.bench.folder / f"s{time.monotonic_ns()}",
        )
        broker = (address.endpoint, login_line(address), topic_of("bench", topic))
        command = self.bench.baseline(
            "stream", self.bench.engine_url(), *broker, folder, tables, mode
        )
        return command, lambda: folder / f"t{tables - 1}"


def events(bench: Bench) -> None:
    streams = _Streams(bench)
    try:
        streams.send("backlog", _BACKLOG)
        trials = {
            "By hand": lambda: bench.timed(streams.by_hand("backlog", 1, "triggered")[0]),
            "dltlab run": lambda: bench.timed(streams.ours("backlog", 1, "triggered")[0]),
        }
        trials["dltlab run"]()
        for name, seconds in bench.compare(trials).items():
            print(f"  {name:<44} {_BACKLOG / seconds:9,.0f} events a second")
    finally:
        streams.hub.broker.stop()


def continuous(bench: Bench) -> None:
    streams = _Streams(bench)
    try:
        _follow(streams, streams.ours, 3, _LIVE_EVENTS // 3)  # so that neither meets a cold engine
        for tables, _ in itertools.product((1, 3), range(bench.rounds)):
            for name, way in (("By hand", streams.by_hand), ("dltlab", streams.ours)):
                print(
                    f"  {name:<8} {tables} tables: {_follow(streams, way, tables, _LIVE_EVENTS)}",
                    flush=True,
                )
    finally:
        streams.hub.broker.stop()


def _follow(
    streams: _Streams, way: Callable[[str, int, str], _Run], tables: int, count: int
) -> str:
    topic = f"live{time.monotonic_ns()}"
    streams.send(topic, 1)
    command, last_table = way(topic, tables, "continuous")
    with streams.bench.start(command) as process:

        def wait_for_rows(rows: int) -> None:
            while not (table := last_table()) or len(_delays(table)) < rows:
                assert process.poll() is None, f"{command} has ended"
                time.sleep(1)

        wait_for_rows(1)
        time.sleep(_SETTLING_SECONDS)
        streams.send(topic, count, _LIVE_RATE)
        wait_for_rows(count + 1)
        time.sleep(2)
        before = _processor_seconds()
        time.sleep(_IDLE_SECONDS)
        idle = (_processor_seconds() - before) / _IDLE_SECONDS
        process.send_signal(signal.SIGTERM)
    delays = _delays(last_table())[1:]
    middle, late = statistics.median(delays), statistics.quantiles(delays, n=20)[-1]
    return f"delay {middle:.2f} s, 95% within {late:.2f} s; with no events {idle:.0%} of a core"


def _processor_seconds() -> float:
    return sum(sum(process.cpu_times()[:4]) for process in own_processes())


def _delays(table: Path) -> list[float]:
    """From each event's sending to the Delta commit that made it visible."""
    return [
        commit.stat().st_mtime - sent
        for commit in sorted((table / "_delta_log").glob("[0-9]" * 20 + ".json"))
        for action in map(json.loads, commit.read_text().splitlines())
        if "add" in action
        for sent in pyarrow.parquet.read_table(table / action["add"]["path"])["sent"].to_pylist()
    ]
