"""A lab's place in a live class. A change is only counted here: another process sends it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from filelock import BaseFileLock, FileLock
from msgspec import Meta, Struct

from dltlab.atomic import replace_private_file
from dltlab.catalog.lab import Lab
from dltlab.course.identity import IdentityFile, tag_of
from dltlab.errors import DltlabError
from dltlab.records import from_json, to_json

_SENDER = "dltlab.classroom.live.sender"

# "leaving" until the class has heard of it, and "paused" in a lab that is not the one that joined.
State = Literal["arrived", "waiting", "leaving", "left", "paused"]


class Setback(Struct, kw_only=True):
    """A check that has stopped each attempt at a lesson for some time."""

    lesson: int
    check: str
    # The course's words for what went wrong, or an error's code. Never the learner's data.
    mistake: str
    since: Annotated[datetime, Meta(tz=True)]
    attempts: int = 1


class Membership(Struct, kw_only=True):
    address: str
    code: str
    name: str
    key: str
    # Whom the key was given to. An earlier release did not record it.
    learner_id: str | None = None
    has_left: bool = False
    is_leave_due: bool = False
    # How often the progress has changed, and how many of those changes the class has.
    changes: int = 1
    changes_arrived: int = 0
    arrived_at: datetime | None = None
    # Why the last hand-in did not arrive whole.
    trouble: str | None = None


@dataclass(frozen=True)
class Delivery:
    """How things stand between a lab and its class."""

    state: State
    membership: Membership

    @property
    def is_joined(self) -> bool:
        return self.state in ("arrived", "waiting")

    @property
    def is_due(self) -> bool:
        return self.state in ("waiting", "leaving")

    @property
    def tag(self) -> str:
        return tag_of(self.membership.learner_id or "")


class MembershipFile:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self.path = lab.store / "class" / "membership.json"

    def read(self) -> Membership | None:
        """A damaged record counts as none, and joining again mends it."""
        try:
            return from_json(self.path.read_bytes(), Membership)
        except (OSError, msgspec.DecodeError):
            return None

    def delivery(self) -> Delivery | None:
        """None if the lab has never joined a class."""
        membership = self.read()
        return Delivery(self._state_of(membership), membership) if membership else None

    def write(self, membership: Membership) -> None:
        with self._lock("editing"):
            replace_private_file(self.path, to_json(membership))

    @contextmanager
    def editing(self) -> Iterator[Membership]:
        # Taking the lock would make the folder of a deleted lab again.
        with self._lock("editing") if self.path.exists() else nullcontext():
            if (membership := self.read()) is None:
                raise DltlabError("NOT_IN_CLASS", "This lab is in no class.")
            before = to_json(membership)
            yield membership
            if to_json(membership) != before:
                self.write(membership)

    def delivering(self) -> BaseFileLock:
        """Held by whoever talks to the class, so that it hears things in their order."""
        return self._lock("delivering")

    def note_change(self) -> None:
        """Has the lab's progress sent. It neither waits for the network nor fails."""
        if self.path.exists():
            with suppress(OSError, DltlabError), self.editing() as membership:
                membership.changes += 1
            self.wake_sender()

    def wake_sender(self) -> None:
        """Starts one, if something is due and the lab has none."""
        delivery = self.delivery()
        if delivery is None or not delivery.is_due:
            return
        with suppress(OSError), self.path.with_name("sender.lock").open("a") as lock:
            # The sender inherits the lock, so no second one starts while it loads.
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            from dltlab.engine.control import spawn_detached  # slow to import

            arguments = ["-m", _SENDER, str(self._lab.root), str(lock.fileno())]
            spawn_detached(arguments, self._lab.root, dict(os.environ), inherited=[lock.fileno()])

    def _state_of(self, membership: Membership) -> State:
        if membership.has_left and not membership.is_leave_due:
            return "left"
        if not self._is_ours(membership):
            return "left" if membership.has_left else "paused"
        if membership.has_left:
            return "leaving"
        return "arrived" if membership.changes_arrived == membership.changes else "waiting"

    def _is_ours(self, membership: Membership) -> bool:
        """False in a copy of the lab that joined, and for the lab's next learner."""
        if membership.learner_id is None:
            return True
        file = IdentityFile(self._lab)
        return (
            (identity := file.read()) is not None
            and membership.learner_id in (identity.id, *identity.continues)
            and file.whereabouts(identity) in ("in place", "moved")
        )

    def _lock(self, purpose: str) -> BaseFileLock:
        return FileLock(self.path.with_name(f"{purpose}.lock"), is_singleton=True)
