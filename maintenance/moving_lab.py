"""A lab whose pipeline never runs out of events, and what its tables must then hold."""

import itertools
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event as Flag
from threading import Thread
from typing import Any

from dltlab.engine.control import Engine
from dltlab.errors import DltlabError
from dltlab.hub.client import Hub, topic_of
from dltlab.runner.runner import ensure_kafka_connector
from dltlab.testing import Workspace

_KEYS = 20
_PRELUDE = f"""
import os
import dlt
with open(os.environ["WORKER_PID_FILE"], "w") as file:
    file.write(str(os.getpid()))

@dlt.table
def bronze():
    options = {{"kafka.bootstrap.servers": "faults:9092", "startingOffsets": "earliest"}}
    events = spark.readStream.format("kafka").options(**options, subscribe="events").load()
    return events.selectExpr("int(string(value)) AS n").selectExpr("n", "n % {_KEYS} AS k")
"""
SOURCES = {
    "streams": _PRELUDE
    + """
@dlt.table
@dlt.expect_or_drop("no_sevens", "n % 7 <> 0")
def silver():
    return dlt.read_stream("bronze")

@dlt.table
def totals():
    return dlt.read_stream("silver").groupBy("k").count()
""",
    "capture": _PRELUDE
    + """
dlt.create_streaming_table("history")
dlt.apply_changes("history", "bronze", ["k"], "n", stored_as_scd_type=2)
""",
}


class MovingLab:
    def __init__(self, folder: Path) -> None:
        self.folder, self.workspace = folder, Workspace(folder / "lab")
        self.hub, self.log = Hub(self.workspace.lab), folder / "log"
        self.pid_file, self.sent = folder / "worker.pid", 0
        ensure_kafka_connector(Engine.warm(), print)
        for name, text in SOURCES.items():
            (folder / f"{name}.py").write_text(text)

    @contextmanager
    def sending(self, per_second: float) -> Iterator[None]:
        """Then `sent` is how many events, numbered from 0, the broker has acknowledged."""
        is_over = Flag()

        def send() -> None:
            numbers = itertools.takewhile(lambda _: not is_over.is_set(), itertools.count())
            events = (b"%d" % number for number in numbers)
            self.sent = self.hub.send(
                topic_of("faults", "events"), events, lambda _: None, per_second
            )

        self.hub.broker.start(lambda _: None)
        sender = Thread(target=send)
        sender.start()
        try:
            yield
        finally:
            is_over.set()
            sender.join()

    def flags(self, source: str, schema: str) -> list[str]:
        return [f"{source}.py", "--schema", schema, "--conf", "dltlab.kafka.brokers=local"]

    def start(self, *arguments: str, **streams: Any) -> subprocess.Popen[str]:
        self.pid_file.unlink(missing_ok=True)
        with self.log.open("w") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "dltlab", *arguments],
                cwd=self.folder,
                env=os.environ | {"WORKER_PID_FILE": str(self.pid_file)},
                text=True,
                **{"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | streams,
            )

    def finish(self, *arguments: str) -> None:
        assert self.start(*arguments).wait() == 0, self.log.read_text()

    def check_whole(self, schema: str) -> dict[str, int]:
        """Each table holds exactly what the first so many events make. Gives those numbers."""
        found = {}
        for table in ("bronze", "silver", "totals", "history"):
            with suppress(DltlabError):
                found[table] = self.workspace.rows(f"{schema}.{table}")
        reached = {}
        for table, rows in found.items():
            count = sum(row["count"] for row in rows) if table == "totals" else len(rows)
            passing = (n for n in itertools.count() if n % 7 or table in ("bronze", "history"))
            numbers = list(itertools.islice(passing, count))
            assert Counter(tuple(row.values()) for row in rows) == _rows_of(table, numbers), (
                schema,
                table,
            )
            reached[table] = count
        return reached

    def check_complete(self, source: str, schema: str) -> None:
        self.finish("run", *self.flags(source, schema))
        kept = sum(1 for number in range(self.sent) if number % 7)
        after = {"silver": kept, "totals": kept} if source == "streams" else {"history": self.sent}
        assert self.check_whole(schema) == {"bronze": self.sent, **after}


def _rows_of(table: str, numbers: list[int]) -> Counter[tuple[int | None, ...]]:
    if table == "totals":
        return Counter(Counter(n % _KEYS for n in numbers).items())
    if table == "history":
        return Counter(
            (n, n % _KEYS, n, n + _KEYS if n + _KEYS < len(numbers) else None) for n in numbers
        )
    return Counter((n, n % _KEYS) for n in numbers)
