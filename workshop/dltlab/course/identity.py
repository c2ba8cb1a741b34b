"""Who a lab's learner is. Names may be shared and may change, so each learner has an id.

A copy of a lab must not pass for the original. So the id holds only on one machine, and while an
empty file of the lab, its anchor, keeps its inode and time of change. Renaming the lab keeps
both, and no copy has both. Otherwise the learner gets a new id, which may continue the old one.
"""

import hashlib
import os
import secrets
import socket
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from dltlab.atomic import replace_file, replace_private_file
from dltlab.catalog.lab import Lab
from dltlab.records import from_json, to_json

# "moved" is also a lab whose files were restored or given a new mode, or whose machine was renamed.
# From another machine, a move and a copy look the same.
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
    """Where the lab was when it last handed in or joined."""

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
    # That of the lab's progress, when the learner last gave a name.
    full_resets: int = 0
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
        then, now = identity.origin, self._origin()
        if (then.machine, then.anchor) == (now.machine, now.anchor):
            return "in place"
        if then.anchor != now.anchor and self._has_original(identity):
            return "copied"
        is_on_same_disk = then.machine == now.machine or then.anchor[0] == now.anchor[0]
        return "moved" if is_on_same_disk else "from another machine"

    def claim(self, name: str, full_resets: int) -> Identity:
        """The learner who gives this name. After a full reset, a new name is a new learner."""
        identity = self.read()
        whereabouts = identity and self.whereabouts(identity)
        is_known = identity and plain_name(name) in map(plain_name, identity.names)
        if identity and whereabouts == "in place":
            if not is_known and full_resets != identity.full_resets:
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
        identity.full_resets = full_resets
        self._write(identity)
        return identity

    def take_serial(self, identity: Identity) -> int:
        identity.serial += 1
        self._write(identity)
        return identity.serial

    def _write(self, identity: Identity) -> None:
        self._anchor.touch()  # so that an older record, put back from a backup, does not fit it
        identity.origin = self._origin()
        replace_private_file(self._file, to_json(identity))

    def _origin(self) -> Origin:
        return Origin(socket.gethostname(), self._lab.root, _mark_of(self._anchor))

    def _has_original(self, identity: Identity) -> bool:
        """Whether another lab is where this one came from, or has only been renamed there."""
        folder = identity.origin.folder
        try:
            if folder.resolve() != self._lab.root and (folder / _ANCHOR).stat():
                return True
        except FileNotFoundError:
            pass
        except OSError:  # such as another user's home
            return True
        with suppress(OSError):
            labs = (each for each in folder.parent.iterdir() if os.path.lexists(each / _ANCHOR))
            others = {each.resolve() for each in labs} - {self._lab.root}
            return any(IdentityFile(Lab(each))._is_original_of(identity) for each in others)
        return False

    def _is_original_of(self, identity: Identity) -> bool:
        own = self.read()
        return bool(own and own.id == identity.id and own.origin.anchor == _mark_of(self._anchor))


def _mark_of(anchor: Path) -> tuple[int, int]:
    try:
        found = anchor.stat()
    except FileNotFoundError:
        return (0, 0)
    return (found.st_ino, found.st_ctime_ns)
