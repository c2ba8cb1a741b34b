"""Listens on loopback or on a Unix socket, and opens the user's browser."""

import errno
import html
import os
import re
import secrets
import socket
import sys
import tempfile
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

import uvicorn

from dltlab.engine.home import home, private_folder
from dltlab.errors import DltlabError
from dltlab.ui.handlers.lessons import LessonHandlers
from dltlab.ui.handlers.updates import UpdateHandlers
from dltlab.ui.page_state import PageState
from dltlab.ui.server.app import build_app
from dltlab.ui.server.guard import ANY_HOST, Guard
from dltlab.ui.state.context import PageContext

TOKEN_VARIABLE = "DLTLAB_UI_TOKEN"
_FIRST_PORT, _PORTS = 8600, 200
_SHORTEST_TOKEN = 32


@dataclass(frozen=True)
class Place:
    port: int | None = None
    socket: Path | None = None
    prefix: str = "/"
    hosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.socket and self.port is not None:
            raise DltlabError("INVALID_FLAGS", "Give only one of --port and --socket.")
        if ANY_HOST in self.hosts and not self.socket:
            message = "--allow-host * needs --socket, which no browser can reach by itself."
            raise DltlabError("INVALID_FLAGS", message, "Name the proxy's host instead.")


def valid_prefix(typed: str) -> str:
    prefix = "/" + "".join(f"{part}/" for part in typed.split("/") if part)
    if not re.fullmatch(r"[\w/@%.~+-]+", prefix, re.ASCII) or "/../" in prefix:
        raise DltlabError("INVALID_FLAGS", "--prefix takes a path, such as /user/ada/dltlab/.")
    return prefix


def serve(
    context: PageContext, place: Place, announce: Callable[[str], None], *, opens: bool
) -> None:
    """Until Ctrl-C, which also ends whatever the page has running."""
    token, state = _token(), PageState(context)
    app = Guard(build_app(state), token, place.prefix, place.hosts)
    config = uvicorn.Config(
        app,
        loop="asyncio",
        http="h11",
        lifespan="off",
        log_level="warning",
        access_log=False,  # it would hold the token
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    with ExitStack() as stack:
        listener = stack.enter_context(_listening(context, place))
        stack.callback(state.results.close)
        for lane in (state.main, state.queries):
            stack.callback(lane.close, 5)
        if place.socket:
            announce(f"unix:{place.socket}:{place.prefix}?token={token}")
        else:
            address = f"http://127.0.0.1:{listener.getsockname()[1]}{place.prefix}?token={token}"
            announce(address)
            if opens and _has_browser():
                door = stack.enter_context(_door_to(address))
                Thread(target=webbrowser.open, args=(door.as_uri(),), daemon=True).start()
        if context.course:
            LessonHandlers(state).lesson()
        Thread(target=UpdateHandlers(state).warm, daemon=True).start()
        uvicorn.Server(config).run([listener])


def _token() -> str:
    """A proxy that starts us chooses its own. The pipeline's code is not to inherit it."""
    chosen = os.environ.pop(TOKEN_VARIABLE, None)
    if chosen is not None and not re.fullmatch(rf"[\w-]{{{_SHORTEST_TOKEN},}}", chosen, re.ASCII):
        message = f"{TOKEN_VARIABLE} needs {_SHORTEST_TOKEN} or more letters and digits."
        raise DltlabError("INVALID_SETTINGS", message, "Unset it, to have one made.")
    return chosen or secrets.token_hex(20)


@contextmanager
def _listening(context: PageContext, place: Place) -> Iterator[socket.socket]:
    with ExitStack() as stack:
        listener = stack.enter_context(socket.socket(socket.AF_UNIX if place.socket else -1))
        if place.socket:
            _remove_if_abandoned(place.socket)
            listener.bind(str(place.socket))
            stack.callback(place.socket.unlink, missing_ok=True)
            place.socket.chmod(0o600)  # before anybody can connect
        else:
            _bind(listener, context, place.port)
        listener.listen()
        yield listener


def _remove_if_abandoned(file: Path) -> None:
    """A server that was killed has left its socket behind."""
    with socket.socket(socket.AF_UNIX) as probe:
        if file.is_socket() and probe.connect_ex(str(file)) == errno.ECONNREFUSED:
            file.unlink()


def _bind(listener: socket.socket, context: PageContext, chosen: int | None) -> None:
    """A lab has its usual port, so that a tab left open finds the next server."""
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    usual = _FIRST_PORT + int(context.id, 16) % _PORTS
    try:
        listener.bind(("127.0.0.1", usual if chosen is None else chosen))
    except OSError as error:
        if chosen is None:
            listener.bind(("127.0.0.1", 0))
        elif error.errno in (errno.EADDRINUSE, errno.EACCES):
            hint = "Choose another, or leave out --port."
            raise DltlabError("PORT_IN_USE", f"The port {chosen} is taken.", hint) from error
        else:
            raise


def _has_browser() -> bool:
    """Without a display, Python would start a text browser in this terminal."""
    return sys.platform == "darwin" or any(
        os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    )


@contextmanager
def _door_to(address: str) -> Iterator[Path]:
    """A private file that leads there. `ps` shows a browser's arguments to every user."""
    folder = private_folder(home() / "pages")
    with tempfile.NamedTemporaryFile("w", suffix=".html", dir=folder) as file:
        link = html.escape(address)
        file.write(
            "<!doctype html><title>dltlab</title>"
            f'<meta http-equiv="refresh" content="0;url={link}">'
            f'<a href="{link}">Open the lab</a>'
        )
        file.flush()
        yield Path(file.name)
