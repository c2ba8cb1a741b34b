"""What a room is made of, and where it keeps each part."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct, field

from dltlab.atomic import replace_file
from dltlab.errors import DltlabError
from dltlab.records import from_json, to_json

CLASS_PREFIX = "/services/class/"
LOOPBACK = "127.0.0.1"
_PRIVATE, _RECORD = "hub", "room.json"


class Front(Struct, kw_only=True):
    """Where browsers reach the room."""

    host: str = LOOPBACK
    port: int = 8000
    cert: Path | None = None
    key: Path | None = None
    proxy: str | None = None
    # As a learner types it, with no last slash.
    address: str = ""
    # So that a renewed certificate counts as a change.
    cert_digest: str = ""


class Plan(Struct, kw_only=True):
    """All that a running room depends on. A change to it takes a restart."""

    names: str = "seat"
    passwords: dict[str, str] = {}
    front: Front = field(default_factory=Front)
    own_environment: Path | None = None
    own_shared: Path | None = None
    # The digest of the dltlab that is installed in the room's folder.
    release: str = ""
    variables: dict[str, str] = {}


class Ports(Struct):
    hub: int = 0
    proxy_api: int = 0
    live_class: int = 0


class Admission(Struct):
    code: str = ""
    token: str = ""


class Room(Struct, kw_only=True):
    folder: Path
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    has_made_folder: bool = False
    plan: Plan = field(default_factory=Plan)
    ports: Ports = field(default_factory=Ports)
    admission: Admission = field(default_factory=Admission)
    # Each is written once its stage is complete, so that an interrupted command resumes.
    installed_release: str = ""
    prepared_for: str = ""
    has_data: bool = False
    is_open: bool = False
    archive: Path | None = None

    @property
    def private(self) -> Path:
        """Root's alone: this record, the hub's secrets, and the logs."""
        return self.folder / _PRIVATE

    @property
    def homes(self) -> Path:
        return self.folder / "homes"

    @property
    def environment(self) -> Path:
        return self.plan.own_environment or self.folder / "env"

    @property
    def shared(self) -> Path:
        return self.plan.own_shared or self.folder / "shared"

    @property
    def parts(self) -> list[Path]:
        """All that it puts in its folder. The record goes last."""
        return [self.homes, self.folder / "env", self.folder / "shared", self.private]

    @property
    def seats(self) -> list[str]:
        return list(self.plan.passwords)

    @property
    def class_user(self) -> str:
        """Runs the live class, which reads what seats send, and so is not root."""
        return f"{self.plan.names}-class"

    @property
    def users(self) -> list[str]:
        return [*self.seats, self.class_user]

    @property
    def inbox(self) -> Path:
        return self.homes / self.class_user / "inbox"

    @property
    def class_page(self) -> str:
        return f"{self.plan.front.address}{CLASS_PREFIX}?token={self.admission.token}"

    def python(self, module: str, *arguments: object) -> list[str]:
        """Isolated, so that nothing in a home or the current folder is ever imported."""
        return [str(self.environment / "bin/python"), "-I", "-m", module, *map(str, arguments)]

    def log(self, name: str) -> Path:
        return self.private / f"{name}.log"

    def save(self) -> None:
        replace_file(self.private / _RECORD, to_json(self, indent=2))


def read_room(folder: Path) -> Room | None:
    file = folder / _PRIVATE / _RECORD
    if not file.exists():
        return None
    # It names programs that root will run, and users that root will remove.
    if any(path.lstat().st_uid != 0 for path in (folder, file.parent, file)):
        raise DltlabError("ROOM_FOLDER_UNUSABLE", f"The room in {folder} is not root's.")
    try:
        room = from_json(file.read_bytes(), Room)
    except msgspec.DecodeError as error:
        raise DltlabError("ROOM_DAMAGED", f"The room's record {file} is damaged.") from error
    if room.folder != folder:
        message = f"This room was made in {room.folder}, where its users have their homes."
        raise DltlabError("ROOM_DAMAGED", message, "Move it back.")
    return room


def new_room(folder: Path) -> Room:
    """Writes nothing yet."""
    if folder.exists() and {path.name for path in folder.iterdir()} - {"lost+found"}:
        # An interruption may have come before the first record.
        left = [path.relative_to(folder).as_posix() for path in folder.glob("*/*")]
        if list(folder.iterdir()) != [folder / _PRIVATE] or left not in ([], [f"{_PRIVATE}/lock"]):
            message = f"{folder} holds other files, and no room."
            raise DltlabError("ROOM_FOLDER_UNUSABLE", message, "Name a new one with --folder.")
    return Room(folder=folder, has_made_folder=not folder.exists())


@contextmanager
def changing(room: Room) -> Iterator[None]:
    """One command at a time. What it makes is readable by seats, whatever root's umask was."""
    usual = os.umask(0o022)
    lock = FileLock(room.private / "lock", blocking=False)
    try:
        room.folder.mkdir(parents=True, exist_ok=True)
        room.folder.chmod(0o755)
        room.private.mkdir(0o700, exist_ok=True)
        with suppress(Timeout):
            lock.acquire()
        if not lock.is_locked or read_room(room.folder) not in (None, room):
            message = f"Another command is changing the room in {room.folder}."
            raise DltlabError("ROOM_BUSY", message, "Wait for it to end.")
        yield
    finally:
        lock.release()
        os.umask(usual)
