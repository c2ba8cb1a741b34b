"""`hub start`, `hub status`, `hub stop` and `hub send`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from dltlab.catalog.redaction import Redactor
from dltlab.cli import terminal
from dltlab.cli.actions.context import find_lab, open_lab
from dltlab.cli.views.rows import show_rows
from dltlab.hub.client import Hub, topic_of, topic_prefix
from dltlab.hub.event_files import LARGEST_FILE_BYTES, events_in
from dltlab.text import piped_lines, read_text
from dltlab.values.text import count_of


def start() -> None:
    hub = Hub(open_lab())
    with terminal.spinner() as waiting:
        hub.broker.start(waiting)
    status("dltlab")


def status(namespace: str) -> None:
    hub = Hub(open_lab())
    state = hub.broker.status()
    address = state.address if state and state.phase == "ready" else None
    counts = hub.event_counts(address) if address else {}
    if state and state.problem:
        terminal.say(f"The hub failed to start. {terminal.with_hint(state.problem)}")
    elif address:
        terminal.say(f"The hub is running at {address.endpoint}.")
    else:
        terminal.say("The hub is not running. It starts when needed, with the events that it had.")
    columns = ("namespace", "topic", "events")
    topics = [[*topic.split(".", 1), count] for topic, count in counts.items() if "." in topic]
    if topics:
        show_rows(columns, topics)
    # Not a secret, even once it has been stored as one: it opens nothing.
    connection = hub.connection_string(topic_prefix(namespace).rstrip("."))
    terminal.say(f"A connection string for the namespace {namespace}:")
    terminal.show_unwrapped(connection)
    terminal.redactor = Redactor()
    terminal.emit_json(
        {
            "running": address is not None,
            "pid": state.server.pid if state and state.server else None,
            "port": address and address.port,
            "connection_string": connection,
            "topics": [dict(zip(columns, row, strict=True)) for row in topics],
        }
    )


def stop() -> None:
    hub = Hub(find_lab())
    was_running = hub.is_used and hub.broker.stop()
    terminal.say(
        "Stopped the hub. Its events are kept." if was_running else "The hub was not running."
    )


def send(namespace: str, topic: str, file: Path | None, rate: float | None) -> None:
    name = topic_of(namespace, topic)
    events: Iterable[bytes]
    if file is None or str(file) == "-":
        events = events_in(piped_lines(), "standard input")
    else:  # checked whole first, so that a bad file sends nothing
        events = list(events_in(read_text(file, LARGEST_FILE_BYTES).split("\n"), str(file)))
    hub = Hub(open_lab())
    with terminal.spinner("Sending") as waiting:
        sent = hub.send(
            name, _noting_misfits(events), lambda step: waiting(step or "Sending"), rate
        )
    terminal.say(f"The hub acknowledged {count_of(sent, 'event')} in `{namespace}`, `{topic}`.")
    terminal.emit_json({"namespace": namespace, "topic": topic, "sent": sent})


def _noting_misfits(events: Iterable[bytes]) -> Iterator[bytes]:
    """A title or a comment among JSON events is sent too, and may not have been meant as one."""
    is_json: Counter[bool] = Counter()
    for event in events:
        yield event
        try:
            msgspec.json.decode(event, type=msgspec.Raw)
            is_json[True] += 1
        except (msgspec.DecodeError, RecursionError):
            is_json[False] += 1
    if is_json[True] and is_json[False]:
        lines = count_of(is_json[False], "line")
        terminal.remark(f"Among the JSON events, sent as written: {lines} of other text.", "yellow")
