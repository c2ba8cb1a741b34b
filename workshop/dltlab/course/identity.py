"""Who a lab's learner is. Names may be shared and may change, so each learner has an id.

A copy of a lab must not pass for the original. So the id holds only for as long as one file of
the lab is the very file that it was, which survives a rename and no kind of copying. Anywhere
else the learner gets a new id, which can say that it continues the old one.
"""

import hashlib
import os
import secrets
import socket
import unicodedata
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from dltlab.atomic import replace_file, replacing
from dltlab.catalog.lab import Lab
from dltlab.records import from_json, to_json

# "moved" is within this machine. From another machine, a move and a copy look the same.
Whereabouts = Literal["in place", "moved", "from another machine", "copied"]

MOST_EARLIER_IDS = 20
_TAG_LETTERS = 6
_ANCHOR = Path(".dltlab/class/anchor")


def id_of(secret: str) -> str:
    """Hand-ins show the id. Only the lab knows the secret, which proves the id to a class."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:32]


def tag_of(learner_id: str) -> str:
    """What tells two learners of one name apart, on a page and in a file's name."""
    return learner_id[:_TAG_LETTERS]


def plain_name(name: str) -> str:
    """The same for names that differ only in case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold())) or name


class Origin(Struct, frozen=True):
    """Where the lab was last known to be itself."""

    machine: str
    folder: Path
    anchor: tuple[int, int]


class Identity(Struct, kw_only=True):
    secret: str = field(default_factory=lambda: secrets.token_urlsafe(24))
    # All that this learner has used, the latest last.
    names: list[str] = []
    # That of the latest hand-in. It orders them, since clocks may be wrong.
    serial: int = 0
    # The secrets that the lab had before it moved, each with its last serial.
    earlier: dict[str, int] = {}
    # The lab's count when the learner last gave a name.
    fresh_starts: int = 0
    origin: Origin

    @property
    def id(self) -> str:
        return id_of(self.secret)

    @property
    def continues(self) -> dict[str, int]:
        return {id_of(secret): serial for secret, serial in self.earlier.items()}


class IdentityFile:
    """Whoever changes it holds the lock of the lab's progress."""

    def __init__(self, lab: Lab) -> None:
        self._lab, self._anchor = lab, lab.root / _ANCHOR
        self._file = self._anchor.with_name("identity.json")

    def read(self) -> Identity | None:
        """A damaged record counts as none. The learner is then listed twice, and loses nothing."""
        try:
            return from_json(self._file.read_bytes(), Identity)
        except (OSError, msgspec.DecodeError):
            return None

    def last_name(self) -> str:
        identity = self.read()
        return identity.names[-1] if identity and self.whereabouts(identity) != "copied" else ""

    def whereabouts(self, identity: Identity) -> Whereabouts:
        origin = identity.origin
        if origin.anchor == self._anchor_mark():
            return "in place"
        if origin.machine != socket.gethostname():
            return "from another machine"
        try:
            is_still_there = (origin.folder / _ANCHOR).stat() and origin.folder != self._lab.root
        except FileNotFoundError:
            return "moved"
        except OSError:  # such as another user's home
            return "copied"
        return "copied" if is_still_there else "moved"

    def claim(self, name: str, fresh_starts: int) -> Identity:
        """The learner who gives this name. After a fresh start, a new name is a new learner."""
        identity = self.read()
        whereabouts = identity and self.whereabouts(identity)
        is_known = identity and plain_name(name) in map(plain_name, identity.names)
        if identity and whereabouts == "in place":
            if not is_known and fresh_starts != identity.fresh_starts:
                identity = Identity(origin=identity.origin)
        else:
            before = identity
            replace_file(self._anchor, "")
            identity = Identity(origin=self._origin())
            if before and is_known and whereabouts != "copied":
                earlier = [*before.earlier.items(), (before.secret, before.serial)]
                identity.earlier = dict(earlier[-MOST_EARLIER_IDS:])
                identity.names, identity.serial = before.names, before.serial
        identity.names = [*(each for each in identity.names if each != name), name]
        identity.fresh_starts = fresh_starts
        self._write(identity)
        return identity

    def take_serial(self, identity: Identity) -> int:
        identity.serial += 1
        self._write(identity)
        return identity.serial

    def _write(self, identity: Identity) -> None:
        identity.origin = self._origin()
        with replacing(self._file) as stream:
            os.fchmod(stream.fileno(), 0o600)
            stream.write(to_json(identity))

    def _origin(self) -> Origin:
        return Origin(socket.gethostname(), self._lab.root, self._anchor_mark())

    def _anchor_mark(self) -> tuple[int, int]:
        """No program can give a copy the time of change that its original has."""
        try:
            found = self._anchor.stat()
        except FileNotFoundError:
            return (0, 0)
        return (found.st_ino, found.st_ctime_ns)
