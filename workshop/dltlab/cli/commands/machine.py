from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dltlab.cli.commands.options import Json

app = Typer()
engine_app = Typer(
    help="Start, inspect or stop the warm Spark engine.",
    epilog="Example: dltlab engine status",
    no_args_is_help=True,
)
app.add_typer(engine_app, name="engine")


@app.command(epilog="Example: dltlab doctor --prepare")
def doctor(
    prepare: Annotated[
        bool, Option("--prepare", help="Also fetch all that a class needs, and write one table.")
    ] = False,
    json: Json = False,
) -> None:
    """Check that this machine has all that dltlab needs."""
    from dltlab.cli.actions import doctor

    doctor.examine(prepare, json)


@app.command(hidden=True)
def setup(path: Annotated[bool, Option(help="Offer to put dltlab on the PATH.")] = True) -> None:
    """What the checkout's scripts run on first use."""
    from dltlab.cli.actions import setup

    setup.first_use(offer_path=path)


@engine_app.command("start", epilog="Example: dltlab engine start")
def start_engine(json: Json = False) -> None:
    """Start it now. Any command that needs it does so too."""
    from dltlab.cli.actions import engine

    engine.start(json)


@engine_app.command("status", epilog="Example: dltlab engine status --json")
def engine_status(json: Json = False) -> None:
    """Say whether it runs, and where."""
    from dltlab.cli.actions import engine

    engine.status(json)


@engine_app.command("stop", epilog="Example: dltlab engine stop")
def stop_engine() -> None:
    """Stop it, with whatever it is running."""
    from dltlab.cli.actions import engine

    engine.stop()


hub_app = Typer(
    help="The lab's stand-in for Azure Event Hubs: a real Kafka broker.",
    epilog="Example: dltlab hub status",
    no_args_is_help=True,
)
app.add_typer(hub_app, name="hub")


@hub_app.command("start", epilog="Example: dltlab hub start")
def start_hub(json: Json = False) -> None:
    """Start it now. Any command that needs it does so too."""
    from dltlab.cli.actions import hub

    hub.start(json)


@hub_app.command("status", epilog="Example: dltlab hub status my-namespace")
def hub_status(namespace: Annotated[str, Argument()] = "dltlab", json: Json = False) -> None:
    """List its topics, and print a connection string for a namespace."""
    from dltlab.cli.actions import hub

    hub.status(namespace, json)


@hub_app.command("stop", epilog="Example: dltlab hub stop")
def stop_hub() -> None:
    """Stop it. Its events are kept."""
    from dltlab.cli.actions import hub

    hub.stop()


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
    from dltlab.cli.actions import hub

    hub.send(namespace, topic, file, rate, json)
