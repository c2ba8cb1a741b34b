"""Listens for a class, and says where."""

import asyncio
import ipaddress
import os
import resource
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from dltlab.classroom.live.limits import Limits
from dltlab.classroom.live.register import Register, opened
from dltlab.classroom.live.routes import BUNDLE, Routes
from dltlab.errors import DltlabError

USUAL_PORT = 8642
_LIMITS = Limits()
_HEADERS = [
    ("Connection", "close"),  # so a connection's first headers are its only ones to be timed
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-Frame-Options", "DENY"),
]


class Hosting(NamedTuple):
    """In a hosted room, the page is behind the room's proxy, and learners join by signing in."""

    page_prefix: str
    room_address: str


class ClassServer:
    def __init__(
        self,
        register: Register,
        listener: socket.socket,
        bundle: Path | None,
        limits: Limits,
        hosting: Hosting | None = None,
    ) -> None:
        self.code, self.token, self._listener = register.code, register.token, listener
        host, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(host)
        self.is_loopback = bound.is_loopback
        hosts = _own_hosts() if bound.is_unspecified else [host]
        # The likeliest first.
        self.addresses = [f"http://{f'[{h}]' if ':' in h else h}:{port}" for h in hosts]
        self.address = self.addresses[0]
        # Where it can, the token stays off the network.
        here = f"http://127.0.0.1:{port}" if bound.is_unspecified else self.address
        self.page = f"{here}/?token={self.token}"
        self.projector_page = f"{self.page}&projector"
        self.bundle_address = self.address + BUNDLE if bundle else None
        typed = f"'{self.address}'" if "[" in self.address else self.address
        self.join_arguments = f'class join {typed} --code {self.code} --name "Your Name"'
        prefix, invitation = hosting or ("/", f"dltlab {self.join_arguments}")
        routes = Routes(register, invitation, bundle, limits)
        self._server = uvicorn.Server(
            uvicorn.Config(
                routes.application(prefix),
                http=_guarded(limits),
                ws="none",
                lifespan="off",
                log_config=None,
                log_level="error",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                headers=_HEADERS,
                timeout_graceful_shutdown=2,
            )
        )

    def run(self) -> None:
        """Until a signal, or `stop`."""
        self._server.run([self._listener])

    def stop(self) -> None:
        self._server.should_exit = True


@contextmanager
def listening(
    folder: Path,
    host: str = "127.0.0.1",
    port: int | None = None,
    bundle: Path | None = None,
    limits: Limits = _LIMITS,
) -> Iterator[ClassServer]:
    """Without a port, the one that this class had last."""
    if bundle and not bundle.is_file():
        message = f"There is no bundle {bundle}."
        raise DltlabError("FILE_NOT_FOUND", message, "Make one with `dltlab bundle`.")
    _allow_open_files(2 * limits.connections + 100)
    with opened(folder) as register:
        port = (register.port or USUAL_PORT) if port is None else port
        with _listener(host, port) as listener:
            register.keep_port(listener.getsockname()[1])
            yield ClassServer(register, listener, bundle, limits)


def _listener(host: str, port: int) -> socket.socket:
    try:
        family, *_, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(place, family=family, backlog=512, dualstack_ipv6=host == "::")
    except (OSError, ValueError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else error
        raise DltlabError(
            "CANNOT_LISTEN",
            f"Cannot listen on {host!r}, port {port}: {cause}.",
            "Name another port with --port, or one of this machine's addresses with --host.",
        ) from error


def _guarded(limits: Limits) -> type[H11Protocol]:
    class Guarded(H11Protocol):
        """uvicorn waits for headers for ever, and lets one address take every connection."""

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            peers = [c.client and c.client[0] for c in self.connections if isinstance(c, Guarded)]
            is_greedy = (
                peers.count(self.client and self.client[0]) > limits.connections_of_an_address
            )
            if is_greedy or len(peers) > limits.connections:
                transport.abort()
            else:
                self.loop.call_later(limits.header_seconds, self._end_if_silent)

        def _end_if_silent(self) -> None:
            if self.cycle is None:
                self.transport.abort()

    return Guarded


def _own_hosts() -> list[str]:
    """Read from the interfaces, with no packet sent. Those of containers and tunnels go last."""
    is_up = {name: stats.isup for name, stats in psutil.net_if_stats().items()}
    found = [
        (not name.startswith(("wl", "en", "eth")), each.address)
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if each.family == socket.AF_INET and is_up.get(name)
        if not each.address.startswith(("127.", "169.254."))
    ]
    return [host for _, host in sorted(found, key=lambda pair: pair[0])] or ["127.0.0.1"]


def _allow_open_files(wanted: int) -> None:
    """macOS starts a process with 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
