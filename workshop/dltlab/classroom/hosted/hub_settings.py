"""JupyterHub's configuration. It runs inside the hub, with the stock login and spawner."""

import asyncio
import socket
import subprocess
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from msgspec.structs import astuple

from dltlab.classroom.hosted.accounts import Account, account_of
from dltlab.classroom.hosted.hub_process import PROXY_PID_FILE, marked
from dltlab.classroom.hosted.installation import find_proxy
from dltlab.classroom.hosted.network import in_address, roots_listener
from dltlab.classroom.hosted.record import LOOPBACK, Room, read_room
from dltlab.classroom.hosted.seats import environment_of

_IDLE_SEAT_SECONDS = 3600


def configure(config: Any, folder: str) -> None:
    room = read_room(Path(folder))
    assert room
    _listen(config, room)
    _seat_learners(config, room)
    _run_services(config, room)


def _listen(config: Any, room: Room) -> None:
    hub, proxy, front = config.JupyterHub, config.ConfigurableHTTPProxy, room.plan.front
    hub.bind_url = f"{'https' if front.cert else 'http'}://{in_address(front.host)}:{front.port}"
    if front.cert:
        hub.ssl_cert, hub.ssl_key = str(front.cert), str(front.key)
    if front.proxy:
        hub.public_url = front.proxy
    hub.hub_bind_url = f"http://{LOOPBACK}:{room.ports.hub}"
    proxy.api_url = f"http://{LOOPBACK}:{room.ports.proxy_api}"
    proxy.command, proxy.pid_file = [find_proxy()], PROXY_PID_FILE


def _seat_learners(config: Any, room: Room) -> None:
    def seat_of(spawner: Any) -> Account:
        seat = account_of(room, spawner.user.name)
        assert seat, "the room did not make this user"
        return seat

    @cache
    def kept_for(name: str) -> tuple[socket.socket, BinaryIO]:
        """The port stays ours while the seat is stopped, so that no other seat can take it."""
        return roots_listener(astuple(room.ports)), room.log(name).open("ab")

    async def clear(spawner: Any) -> None:
        """An engine outlives its page, and what is left of a seat could seize its new door."""
        await asyncio.to_thread(seat_of(spawner).end_processes)

    async def prepare(spawner: Any) -> None:
        await clear(spawner)
        listener, log = kept_for(spawner.user.name)
        spawner.port = listener.getsockname()[1]
        spawner.cmd = room.python("dltlab.classroom.hosted.door", listener.fileno())
        spawner.environment = environment_of(room, seat_of(spawner).home)
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        spawner.popen_kwargs = streams | {"pass_fds": [listener.fileno()], "umask": 0o077}

    hub, spawner = config.JupyterHub, config.Spawner
    hub.authenticator_class, hub.spawner_class = "pam", "localprocess"
    config.Authenticator.allowed_users = set(room.seats)
    config.Authenticator.allow_existing_users = False
    hub.template_vars = {
        "announcement_login": "dltlab: sign in with your seat's name and password."
    }
    # A seat that was stopped starts again when its page is loaded.
    hub.implicit_spawn_seconds = 0.5
    spawner.pre_spawn_hook, spawner.post_stop_hook = prepare, clear
    spawner.ip, spawner.env_keep, spawner.poll_interval = LOOPBACK, [], 2
    # A whole class signs in within a minute.
    spawner.start_timeout = spawner.http_timeout = 180
    hub.concurrent_spawn_limit = 0


def _run_services(config: Any, room: Room) -> None:
    hub_api = f"http://{LOOPBACK}:{room.ports.hub}/hub/api"
    culling = (f"--timeout={_IDLE_SEAT_SECONDS}", "--cull-every=300", f"--url={hub_api}")
    config.JupyterHub.services = [
        {
            "name": "class",
            "url": f"http://{LOOPBACK}:{room.ports.live_class}",
            "command": room.python("dltlab.classroom.hosted.live_class", "serve", room.folder),
            "environment": marked(room),
            "display": False,
        },
        {
            "name": "culler",
            "command": room.python("jupyterhub_idle_culler", *culling),
            "environment": marked(room),
        },
    ]
    scopes = ["list:users", "read:users:activity", "read:servers", "delete:servers"]
    config.JupyterHub.load_roles = [{"name": "culler", "scopes": scopes, "services": ["culler"]}]
