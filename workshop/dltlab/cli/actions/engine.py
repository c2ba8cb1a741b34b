"""`engine start`, `engine status` and `engine stop`."""

from dltlab.cli import terminal
from dltlab.cli.views import documents
from dltlab.engine.control import Engine


def start() -> None:
    with terminal.spinner() as waiting:
        Engine.warm().start(waiting)
    status()


def status() -> None:
    engine = Engine.warm()
    state = engine.status()
    if state is None:
        terminal.say("The engine is stopped. It starts by itself when a command needs it.")
    elif state.problem:
        terminal.say(f"The engine failed to start. {terminal.with_hint(state.problem)}")
    elif state.phase == "ready" and state.address and state.server:
        terminal.say(
            f"The engine is running at {state.address.endpoint}, as process {state.server.pid}. "
            f"It stops after {engine.idle_seconds / 60:g} idle minutes."
        )
    else:
        terminal.say(f"The engine is starting. {state.detail} ...")
    terminal.emit_json(
        {
            "state": state.phase if state else "stopped",
            "running": state is not None and state.phase == "ready",
            "pid": state.server.pid if state and state.server else None,
            "port": state.address.port if state and state.address else None,
            "log": engine.folder.log,
            "error": documents.problem(state.problem if state else None),
        }
    )


def stop() -> None:
    terminal.say("Stopped the engine." if Engine.warm().stop() else "The engine was not running.")
