"""`room down`: nothing is removed until all work is in an archive that reads back."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from dltlab.classroom.hosted import accounts, hub_process, machine
from dltlab.classroom.hosted.archive import write_archive
from dltlab.classroom.hosted.record import Room, changing, read_room
from dltlab.classroom.hosted.stages import Report
from dltlab.errors import DltlabError


def existing_room(folder: Path) -> Room:
    machine.require_root_on_linux()
    if room := read_room(folder.resolve()):
        return room
    raise DltlabError("NO_ROOM", f"There is no room in {folder}.", "Name its folder with --folder.")


def archive_for(room: Room, wished: Path) -> Path:
    """That of an interrupted `down` stands, since the homes may be half removed."""
    if room.archive and room.archive.exists():
        return room.archive
    file = wished.parent.resolve() / wished.name
    if os.path.lexists(file) or file.is_relative_to(room.folder) or not file.parent.is_dir():
        message = f"The archive cannot be {file}. It is a new file, in a folder outside the room."
        raise DltlabError("INVALID_FLAGS", message, "Name another with --archive.")
    return file


def close_room(room: Room, archive: Path, report: Report) -> None:
    with changing(room):
        report("Stopping the room")
        hub_process.stop(room)
        owners = [owner for name in room.users if (owner := accounts.owner_of_home(room, name))]
        if not (room.archive == archive and archive.exists()):
            write_archive(archive, owners, report)
            room.archive = archive
            room.save()
        for owner in owners:
            report(f"Removing the files of {owner.name}")
            owner.run(["find", str(owner.home), "-mindepth", "1", "-delete"])
        for account in accounts.accounts_of(room):
            report(f"Removing the user {account.name}")
            accounts.remove_account(account)
        report("Removing the room's folder")
        for part in room.parts:
            with suppress(FileNotFoundError):
                shutil.rmtree(part)
    if room.has_made_folder:
        with suppress(OSError):  # somebody has put files of their own there
            room.folder.rmdir()
