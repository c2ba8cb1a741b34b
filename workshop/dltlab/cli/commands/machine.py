from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dltlab.cli import actions
from dltlab.cli.commands.options import File, Json, Practice, Url, group

app = Typer()
engine_app = group(app, "engine", "Start, inspect or stop the warm Spark engine.", "status")


@app.command(epilog="Example: dltlab doctor --prepare")
def doctor(
    prepare: Annotated[
        bool, Option("--prepare", help="Also fetch all that a class needs, and write one table.")
    ] = False,
    url: Url = None,
    file: File = None,
    practice: Practice = False,
    json: Json = False,
) -> None:
    """Check that this machine has all that dltlab needs."""
    actions.doctor.examine(prepare, url, file, practice)


@app.command(hidden=True)
def setup() -> None:
    """What the checkout's script runs on first use."""
    actions.setup.offer_path()


@engine_app.command("start", epilog="Example: dltlab engine start")
def start_engine(json: Json = False) -> None:
    """Start it now. Any command that needs it does so too."""
    actions.engine.start()


@engine_app.command("status", epilog="Example: dltlab engine status --json")
def engine_status(json: Json = False) -> None:
    """Say whether it runs, and where."""
    actions.engine.status()


@engine_app.command("stop", epilog="Example: dltlab engine stop")
def stop_engine() -> None:
    """Stop it, with whatever it is running."""
    actions.engine.stop()


hub_app = group(
    app, "hub", "The lab's stand-in for Azure Event Hubs: a real Kafka broker.", "status"
)


@hub_app.command("start", epilog="Example: dltlab hub start")
def start_hub(json: Json = False) -> None:
    """Start it now. Any command that needs it does so too."""
    actions.hub.start()


@hub_app.command("status", epilog="Example: dltlab hub status my-namespace")
def hub_status(namespace: Annotated[str, Argument()] = "dltlab", json: Json = False) -> None:
    """List its topics, and print a connection string for a namespace."""
    actions.hub.status(namespace)


@hub_app.command("stop", epilog="Example: dltlab hub stop")
def stop_hub() -> None:
    """Stop it. Its events are kept."""
    actions.hub.stop()


@hub_app.command(
    "send", epilog="Example: dltlab hub send my-namespace orders orders.jsonl --rate 5"
)
def send_events(
    namespace: str,
    topic: str,
    file: Annotated[Path | None, Argument(help="By default, standard input.")] = None,
    rate: Annotated[float | None, Option(min=0.01, metavar="N", help="Events a second.")] = None,
    json: Json = False,
) -> None:
    """Send each line of a file as an event."""
    actions.hub.send(namespace, topic, file, rate)
