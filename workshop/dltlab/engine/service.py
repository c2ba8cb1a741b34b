"""What the supervisor needs to know of a Java server: Spark, or the Kafka broker."""

import secrets
import socket
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, Self

from dltlab.engine.java import Java

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Address:
    port: int
    token: str = field(repr=False)
    host: str = LOOPBACK
    uses_tls: bool = False

    @classmethod
    def new(cls) -> Self:
        return cls(free_port(), secrets.token_hex(24))

    @property
    def endpoint(self) -> str:
        return f"{self.host}:{self.port}"


class Service(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def jar_group(self) -> str: ...

    def arguments(self) -> list[str]:
        """From which the supervisor's process builds the same service."""

    def identity(self) -> str:
        """Differs when a running server is out of date."""

    def choose_address(self, folder: Path) -> Address: ...

    def launch(self, java: Java, address: Address, scratch: Path) -> subprocess.Popen[bytes]:
        """Starts the server, with its output on a pipe."""

    def answers(self, address: Address, patience: float) -> bool:
        """Whether the server speaks. A frozen one still accepts connections."""

    def release(self, address: Address, session_id: str) -> None:
        """Ends whatever a client has left running."""

    def use_idle_time(self, java: Java, server_pid: int, scratch: Path) -> None: ...


def free_port(wanted: int = 0) -> int:
    try:
        with socket.create_server((LOOPBACK, wanted)) as listener:
            return int(listener.getsockname()[1])
    except OSError:
        if not wanted:
            raise
        return free_port()


def replies_to(greeting: bytes, address: Address, patience: float) -> bool:
    try:
        with socket.create_connection((address.host, address.port), timeout=patience) as connection:
            connection.sendall(greeting)
            return bool(connection.recv(1))
    except OSError:
        return False


def write_hosts_file(folder: Path) -> str:
    """Java asks the network for this machine's name, which can take minutes or fail on a VPN."""
    (folder / "hosts").write_text(f"{LOOPBACK} localhost {socket.gethostname()}\n")
    return "-Djdk.net.hosts.file=hosts"
