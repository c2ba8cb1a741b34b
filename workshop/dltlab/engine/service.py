"""What the supervisor needs to know of a Java server: Spark, or the Kafka broker."""

import secrets
import socket
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Self

from dltlab.engine.java import Java

LOOPBACK = "127.0.0.1"
# A command, and its environment.
Launch = tuple[list[str], dict[str, str]]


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


class Service(ABC):
    name: ClassVar[str]
    jar_group: ClassVar[str]
    # A client's first bytes, which the server answers before any login.
    greeting: ClassVar[bytes]

    @abstractmethod
    def identity(self) -> str:
        """Differs when a running server is out of date."""

    @abstractmethod
    def prepare(self, java: Java, address: Address, scratch: Path) -> Launch:
        """Readies `scratch`, in which the server will run."""

    def arguments(self) -> list[str]:
        """From which the supervisor's process builds the same service."""
        return []

    def choose_address(self, folder: Path) -> Address:
        return Address.new()

    def answers(self, address: Address, patience: float) -> bool:
        """Whether the server speaks. A frozen one still accepts connections."""
        place = (address.host, address.port)
        with suppress(OSError), socket.create_connection(place, patience) as connection:
            connection.sendall(self.greeting)
            return bool(connection.recv(1))
        return False

    def release(self, address: Address, session_id: str) -> None:  # noqa: B027
        """Ends whatever a client has left running. A broker runs nothing on a client's behalf."""

    def use_idle_time(self, server_pid: int, scratch: Path) -> None:  # noqa: B027
        """To make the next start quicker."""


def free_port(wanted: int = 0) -> int:
    try:
        with socket.create_server((LOOPBACK, wanted)) as listener:
            return int(listener.getsockname()[1])
    except OSError:
        if not wanted:
            raise
        return free_port()


def write_hosts_file(folder: Path) -> str:
    """Java asks the network for this machine's name, which can take minutes or fail on a VPN."""
    (folder / "hosts").write_text(f"{LOOPBACK} localhost {socket.gethostname()}\n")
    return "-Djdk.net.hosts.file=hosts"
