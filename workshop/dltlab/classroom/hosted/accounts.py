"""The Unix users of a room. Root never works in their homes: it has them do it."""

import grp
import os
import pwd
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from dltlab.classroom.hosted.machine import SYSTEM_PATH
from dltlab.classroom.hosted.record import Room
from dltlab.errors import DltlabError

PLAIN_ENVIRONMENT = {"PATH": SYSTEM_PATH, "LANG": "C.UTF-8"}
_KILL_SECONDS = 20


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    gid: int
    home: Path

    def __post_init__(self) -> None:
        if self.uid == 0:
            raise DltlabError("ROOM_DAMAGED", f"The room's user {self.name} has root's id.")

    def start(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        """In a session of its own, so that it cannot type into root's terminal."""
        usual: dict[str, Any] = {"env": PLAIN_ENVIRONMENT, "stdin": subprocess.DEVNULL, "cwd": "/"}
        return subprocess.Popen(
            command,
            user=self.uid,
            group=self.gid,
            extra_groups=[],
            umask=0o077,
            start_new_session=True,
            **usual | options,
        )

    def run(
        self, command: Sequence[str], given: bytes = b"", seconds: float = 600, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with self.start(command, **pipes | options) as process:
            try:
                said = process.communicate(given, seconds)
            except subprocess.TimeoutExpired:
                said = (b"", b"It took too long.")
            finally:
                process.kill()
        out, err = (each.decode(errors="replace") for each in said)
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def end_processes(self) -> None:
        kill_all(lambda process: process.uids().real == self.uid, f"of {self.name}")


# Stands for a seat that does not exist yet, to learn what seats will be able to read.
NOBODY = Account("nobody", 65534, 65534, Path("/"))


def kill_all(is_meant: Callable[[psutil.Process], bool], whose: str) -> None:
    """Until none is left, since one may start another meanwhile."""
    deadline, has_found = time.monotonic() + _KILL_SECONDS, True
    while has_found:
        if time.monotonic() > deadline:
            message = f"The processes {whose} do not end."
            raise DltlabError("ROOM_BUSY", message, "Restart the machine, and try again.")
        has_found = False
        for pid in psutil.pids():
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if is_meant(process) and _is_running(process):
                    process.kill()
                    has_found = True
        time.sleep(0.05 * has_found)


def account_of(room: Room, name: str) -> Account | None:
    """None unless this room made it, which the account itself records."""
    with suppress(KeyError):
        entry = pwd.getpwnam(name)
        # A user may change the other parts of that field.
        if entry.pw_gecos.split(",")[0] == _mark(room) and entry.pw_dir == str(room.homes / name):
            return Account(name, entry.pw_uid, entry.pw_gid, room.homes / name)
    return None


def accounts_of(room: Room) -> list[Account]:
    return [account for name in room.users if (account := account_of(room, name))]


def owner_of_home(room: Room, name: str) -> Account | None:
    """Also where somebody has deleted the account, and left its work."""
    with suppress(FileNotFoundError):
        if (found := (room.homes / name).lstat()).st_uid != 0:
            return Account(name, found.st_uid, found.st_gid, room.homes / name)
    return None


def require_free_names(room: Room, names: Iterable[str]) -> None:
    for name in names:
        if account_of(room, name) is None and _exists(name):
            raise DltlabError(
                "ACCOUNT_EXISTS",
                f"This machine has a user or group {name}, which the room did not make.",
                "It is left as it is. For a new room, choose other names with --names.",
            )


def ensure_account(room: Room, name: str) -> Account:
    home = room.homes / name
    if account_of(room, name) is None:
        shell = shutil.which("nologin", path=SYSTEM_PATH) or "/bin/false"
        earlier = owner_of_home(room, name)
        _administer(
            *("useradd", "--user-group", "--no-create-home", "--home-dir", str(home)),
            *("--shell", shell, "--comment", _mark(room)),
            *(("--uid", str(earlier.uid)) if earlier else ()),
            name,
        )
    account = account_of(room, name)
    assert account
    # Only root can change the folder above, so a home is never a seat's link.
    room.homes.mkdir(0o711, exist_ok=True)
    home.mkdir(0o700, exist_ok=True)
    os.chown(home, account.uid, account.gid)
    home.chmod(0o700)
    return account


def set_passwords(passwords: dict[str, str]) -> None:
    _administer("chpasswd", given="".join(f"{n}:{word}\n" for n, word in passwords.items()))


def remove_account(account: Account) -> None:
    """With what it left in public places, which the next user of its id would inherit."""
    places = ["/tmp", "/var/tmp", "/dev/shm"]
    account.run(["find", *places, "-xdev", "-uid", str(account.uid), "-delete"])
    if shutil.which("crontab", path=SYSTEM_PATH):
        account.run(["crontab", "-r"])
    account.end_processes()
    # Forced, since an ended process that nobody has waited for counts as a running one.
    _administer("userdel", "--force", account.name)
    with suppress(KeyError):  # some systems have removed it with the user
        if grp.getgrnam(account.name).gr_gid == account.gid:
            _administer("groupdel", account.name)


def _is_running(process: psutil.Process) -> bool:
    """One whose first thread has ended is shown as a zombie, while its others go on."""
    return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1


def _mark(room: Room) -> str:
    return f"dltlab room {room.id}"


def _exists(name: str) -> bool:
    for find in (pwd.getpwnam, grp.getgrnam):
        with suppress(KeyError):
            return bool(find(name))
    return False


def _administer(*command: str, given: str = "") -> None:
    ran = subprocess.run(
        command, input=given, capture_output=True, text=True, env=PLAIN_ENVIRONMENT
    )
    if ran.returncode:
        message = f"{command[0]} failed: {ran.stderr.strip()}"
        raise DltlabError("ACCOUNT_FAILED", message, "Mend that, and run the command again.")
