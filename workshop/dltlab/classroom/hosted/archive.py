"""All the work of a room, in one file. Each user packs its own home, and root only copies."""

import copy
import hashlib
import os
import subprocess
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from dltlab.atomic import replacing
from dltlab.classroom.hosted.accounts import Account
from dltlab.classroom.hosted.stages import Report
from dltlab.errors import DltlabError

# A sparse file costs a seat nothing, and would be unpacked whole.
LARGEST_HOME_BYTES = 10 * 2**30
_PACK = ("tar", "--create", "--hard-dereference", "--exclude=./.cache", "--file=-", "--directory")
_NOTHING_REMOVED = "The room is stopped, and nothing was removed."

# For each name, a file's digest or a link's target.
Contents = dict[str, str]


def write_archive(file: Path, owners: Sequence[Account], report: Report) -> None:
    """Reads it back, and leaves no file unless all is in it."""
    written: Contents = {}
    with replacing(file) as stream:
        os.fchmod(stream.fileno(), 0o600)  # it holds the labs' secrets
        with tarfile.open(fileobj=stream, mode="w:gz", compresslevel=3) as archive:
            for number, owner in enumerate(owners, start=1):
                report(f"Archiving {owner.name}, {number} of {len(owners)}")
                written |= _add_home(archive, owner)
        stream.flush()
        os.fsync(stream.fileno())
        report("Reading the archive back")
        if _contents_of(Path(f"/proc/self/fd/{stream.fileno()}")) != written:
            message = f"The archive {file} does not read back as it was written."
            raise DltlabError("ARCHIVE_FAILED", message, f"{_NOTHING_REMOVED} Try another disk.")
        if "SUDO_UID" in os.environ:
            os.fchown(stream.fileno(), int(os.environ["SUDO_UID"]), -1)


def _add_home(archive: tarfile.TarFile, owner: Account) -> Contents:
    owner.run(["chmod", "-R", "u+rwX", str(owner.home)])  # which follows no link
    with tempfile.TemporaryFile() as complaints:
        command = [*_PACK, str(owner.home), "."]
        with owner.start(command, stdout=subprocess.PIPE, stderr=complaints) as packer:
            assert packer.stdout
            try:
                contents = _copy(packer.stdout, archive, owner)
                packer.stdout.read()
            except tarfile.TarError:
                contents = None
        if contents is None or packer.returncode:
            complaints.seek(0)
            cause = complaints.read(500).decode(errors="replace").strip()
            message = f"The home of {owner.name} could not be packed: {cause}"
            raise DltlabError("ARCHIVE_FAILED", message, _NOTHING_REMOVED)
    return contents


def _copy(packed: IO[bytes], archive: tarfile.TarFile, owner: Account) -> Contents:
    contents, total = {}, 0
    with tarfile.open(fileobj=packed, mode="r|") as home:
        for found in home:
            if (member := _tamed(found, owner.name)) is None:
                continue
            if (total := total + member.size) > LARGEST_HOME_BYTES:
                raise DltlabError(
                    "ARCHIVE_FAILED",
                    f"{owner.name} holds more than {LARGEST_HOME_BYTES // 2**30} GB, "
                    f"counted as far as {owner.home / found.name}.",
                    f"{_NOTHING_REMOVED} Move or delete its largest files, and try again.",
                )
            if member.isfile() and (data := home.extractfile(found)):
                reader = _Digesting(data.read)
                archive.addfile(member, reader)
                contents[member.name] = reader.digest.hexdigest()
            else:
                archive.addfile(member)
                contents[member.name] = member.linkname
    return contents


def _tamed(found: tarfile.TarInfo, top: str) -> tarfile.TarInfo | None:
    """Fit for root to unpack: under the seat's name, with no pipe, owner or set-id bit."""
    path = PurePosixPath(found.name)
    is_inside = not path.is_absolute() and ".." not in path.parts
    if not is_inside or not (found.isfile() or found.isdir() or found.issym()):
        return None
    member = copy.copy(found)
    member.name, member.mode, member.pax_headers = str(top / path), found.mode & 0o700, {}
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def _contents_of(file: Path) -> Contents | None:
    contents = {}
    try:
        with tarfile.open(file, "r:gz") as archive:
            for member in archive:
                contents[member.name] = member.linkname
                if member.isfile() and (data := archive.extractfile(member)):
                    reader = _Digesting(data.read)
                    while reader.read(2**20):
                        pass
                    contents[member.name] = reader.digest.hexdigest()
    except (tarfile.TarError, EOFError, zlib.error):
        return None
    return contents


class _Digesting:
    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read, self.digest = read, hashlib.sha256()

    def read(self, size: int = -1, /) -> bytes:
        self.digest.update(data := self._read(size))
        return data
