"""Downloads that are under way. A tab pulls each in parts.

A hosted seat's proxy holds a whole answer in memory, and gives up at 100 MB or five minutes. With
parts, a fault halfway also reaches the page as a message, and leaves no file that is cut short.
"""

import secrets
import time
from collections.abc import Iterable, Iterator
from threading import Lock

from dltlab.errors import DltlabError

PART_BYTES = 4 * 2**20
_ABANDONED_SECONDS = 600


class Downloads:
    def __init__(self) -> None:
        # By ticket: what is still to come, and when the tab last asked.
        self._waiting: dict[str, tuple[Iterator[bytes], float]] = {}
        self._lock = Lock()

    def begin(self, contents: Iterable[bytes]) -> str:
        """Returns the ticket for its parts."""
        ticket = secrets.token_urlsafe()
        self._keep(ticket, _parts_of(contents))
        return ticket

    def next_part(self, ticket: str) -> bytes:
        """Empty after the last."""
        with self._lock:
            waiting = self._waiting.pop(ticket, None)
        if waiting is None:
            raise DltlabError("DOWNLOAD_ENDED", "The download was interrupted.", "Start it again.")
        if part := next(waiting[0], b""):
            self._keep(ticket, waiting[0])
        return part

    def _keep(self, ticket: str, parts: Iterator[bytes]) -> None:
        now = time.monotonic()
        with self._lock:
            self._waiting = {
                other: (rest, asked)
                for other, (rest, asked) in self._waiting.items()
                if now - asked < _ABANDONED_SECONDS
            } | {ticket: (parts, now)}


def _parts_of(contents: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for piece in contents:
        held += piece
        while len(held) >= PART_BYTES:
            yield bytes(held[:PART_BYTES])
            del held[:PART_BYTES]
    yield bytes(held)
