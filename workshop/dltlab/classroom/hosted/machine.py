"""Whether this machine can hold a room."""

import os
import re
import shutil
import stat
import sys
from pathlib import Path

from dltlab.engine.sizing import usable_memory
from dltlab.errors import DltlabError

# For a seat beside its engine's heap, and for the hub and the system. See docs/hosted-room.md.
_SEAT_MB, _ROOM_MB = 512, 1024
# A seat's socket lies under it, and a socket's path may have only about 100 bytes.
_LONGEST_FOLDER = 56
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def require_root_on_linux() -> None:
    if sys.platform != "linux":
        message = "A hosted room needs a Linux server."
        raise DltlabError("ROOM_NEEDS_LINUX", message, "Here, use `dltlab class serve`.")
    if os.geteuid() != 0:
        message = "A room makes a user for each seat, which only root can do."
        raise DltlabError("ROOM_NEEDS_ROOT", message, "Run the same command with sudo.")
    for tool in ("useradd", "userdel", "chpasswd", "tar", "find"):
        if not shutil.which(tool, path=SYSTEM_PATH):
            message = f"A room needs the program {tool}, which this system lacks."
            raise DltlabError("ROOM_TOOL_MISSING", message, "Install it, and try again.")


def require_memory(seats: int, heap_mb: int) -> None:
    each, has = heap_mb + _SEAT_MB, usable_memory() // 2**20
    if (needed := seats * each + _ROOM_MB) > has:
        raise DltlabError(
            "TOO_LITTLE_ROOM",
            f"With every seat at work, a room of {seats} needs {needed / 1024:.1f} GB of memory. "
            f"This machine has {has / 1024:.1f} GB, enough for {max(has - _ROOM_MB, 0) // each}.",
            "Use a larger machine or fewer seats. If few will work at once, add --overbook.",
        )


def require_fit_folder(folder: Path) -> None:
    hint = "Name another with --folder, such as /srv/dltlab-room."
    if not re.fullmatch(rf"[\w/.-]{{2,{_LONGEST_FOLDER}}}", str(folder), re.ASCII):
        message = f"A room's path has at most {_LONGEST_FOLDER} letters, digits, and `/._-`."
        raise DltlabError("ROOM_FOLDER_UNUSABLE", message, hint)
    for path in (path for path in (folder, *folder.parents) if path.exists()):
        found = path.stat()
        # In a sticky folder, such as /tmp, others can add but cannot replace.
        is_open = found.st_mode & 0o022 and (path == folder or not found.st_mode & stat.S_ISVTX)
        if found.st_uid != 0 or is_open:
            message = f"Others than root can change {path}, and so what the room runs as root."
            raise DltlabError("ROOM_FOLDER_UNUSABLE", message, hint)
        if path != folder and not found.st_mode & stat.S_IXOTH:
            raise DltlabError("ROOM_FOLDER_UNUSABLE", f"Seats cannot enter {path}.", hint)
