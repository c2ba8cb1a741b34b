"""`room up`: brings a room to what is wished, from nothing or from wherever it has got to."""

import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dltlab.classroom.hosted import (
    accounts,
    hub_process,
    installation,
    machine,
    network,
    seats,
    sharing,
)
from dltlab.classroom.hosted.record import Front, Plan, Room, changing, new_room, read_room
from dltlab.classroom.hosted.stages import Report
from dltlab.course.download import Download
from dltlab.errors import DltlabError


class Wishes(Struct, kw_only=True):
    """What is None stays as it was."""

    seats: int | None = None
    names: str | None = None
    host: str | None = None
    port: int | None = None
    cert: Path | None = None
    key: Path | None = None
    proxy: str | None = None
    environment: Path | None = None
    shared: Path | None = None
    overbook: bool = False


def open_room(
    folder: Path, wishes: Wishes, obtain: Callable[[bool], Download | None], report: Report
) -> tuple[Room, list[str]]:
    """Also what went wrong for single seats. `obtain` is told whether the room lacks its data."""
    machine.require_root_on_linux()
    machine.require_fit_folder(folder := folder.resolve())
    room = read_room(folder) or new_room(folder)
    report("Looking at this machine")
    plan = _planned(room, wishes)
    _require_possible(room, plan, wishes)
    download = obtain(not (room.has_data or plan.own_shared))
    if download and plan.own_shared:
        message = "With --shared, the data is that folder's. Drop --url, --file and --practice."
        raise DltlabError("INVALID_FLAGS", message)

    with changing(room):
        is_as_wished = room.is_open and plan == room.plan and hub_process.is_running(room)
        if not is_as_wished:
            if room.is_open:
                report("Stopping what is left running")
            hub_process.stop(room)
            network.require_free(plan.front)
            room.plan, room.is_open = plan, False
        room.save()
        if download:
            sharing.share_data(room, download)
            room.has_data = True
            room.save()
        if not is_as_wished:
            _install(room, report)
            _make_users(room, report)
            hub_process.start(room, report)
        troubles = [] if is_as_wished else _join_class(room, report)
        room.is_open = True
        room.save()
    return room, troubles


def _planned(room: Room, wishes: Wishes) -> Plan:
    earlier = room.plan
    if room.archive:
        message = f"The room in {room.folder} is half taken down."
        raise DltlabError("ROOM_CLOSING", message, "Finish that with `dltlab room down`.")
    if not (wishes.seats or room.seats):
        raise DltlabError("INVALID_FLAGS", "A new room needs --seats.", "For example, --seats 30.")
    names = wishes.names or earlier.names
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,15}", names):
        message = "--names takes up to 16 small letters, digits and dashes, with a letter first."
        raise DltlabError("INVALID_FLAGS", message)
    if room.seats and (names != earlier.names or 0 < (wishes.seats or 0) < len(room.seats)):
        message = f"The room has {room.seats[0]} to {room.seats[-1]}, and seats can only be added."
        raise DltlabError("INVALID_FLAGS", message, "To start anew, run `dltlab room down`.")
    environment = _absolute(wishes.environment) or earlier.own_environment
    return Plan(
        names=names,
        passwords=seats.passwords_for(names, wishes.seats or 0, earlier.passwords),
        front=_front(earlier.front, wishes),
        own_environment=environment,
        own_shared=_absolute(wishes.shared) or earlier.own_shared,
        release="" if environment else installation.running_release(),
        variables=seats.chosen_variables(earlier.variables),
    )


def _front(earlier: Front, wishes: Wishes) -> Front:
    secured = wishes if wishes.cert or wishes.key or wishes.proxy else earlier
    return network.checked_front(
        wishes.host or earlier.host,
        wishes.port or earlier.port,
        _absolute(secured.cert),
        _absolute(secured.key),
        secured.proxy,
    )


def _require_possible(room: Room, plan: Plan, wishes: Wishes) -> None:
    """Before anything is made or stopped."""
    accounts.require_free_names(room, replace(room, plan=plan).users)
    heap_mb = seats.checked_heap_mb(plan.variables)
    if len(plan.passwords) > len(room.seats) and not wishes.overbook:
        machine.require_memory(len(plan.passwords), heap_mb)
    if not room.seats or plan.front.port != room.plan.front.port:
        network.require_free(plan.front)
    if plan.own_environment:
        installation.require_usable(plan.own_environment)
    else:
        installation.python_for_seats()
    if plan.own_shared:
        sharing.require_readable(plan.own_shared)
    java = Path(plan.variables.get("JAVA_HOME", "/"), "bin/java")
    is_named = "JAVA_HOME" in plan.variables and java.exists()
    if is_named and accounts.NOBODY.run(["test", "-x", str(java)]).returncode:
        hint = "Set JAVA_HOME to nothing, and they use the Java that comes with dltlab."
        raise DltlabError("JAVA_HOME_UNUSABLE", f"Seats cannot run {java}.", hint)


def _install(room: Room, report: Report) -> None:
    plan = room.plan
    installation.ensure_proxy(room, report)
    if not plan.own_environment and room.installed_release != plan.release:
        room.installed_release = room.prepared_for = ""
        room.save()
        installation.install(room, report)
        installation.require_usable(room.environment)
        room.installed_release = plan.release
        room.save()
    purpose = f"{room.environment} {plan.release} {plan.variables.get('JAVA_HOME')}"
    if not plan.own_shared and room.prepared_for != purpose:
        sharing.prepare(room, report)
        room.prepared_for = purpose
        room.save()


def _make_users(room: Room, report: Report) -> None:
    for number, name in enumerate(room.users, start=1):
        report(f"Making user {number} of {len(room.users)}")
        accounts.ensure_account(room, name)
    accounts.set_passwords(room.plan.passwords)


def _join_class(room: Room, report: Report) -> list[str]:
    joining = [each for each in accounts.accounts_of(room) if each.name in room.seats]
    troubles = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = [pool.submit(seats.join_class, room, seat) for seat in joining]
        for number, result in enumerate(results, start=1):
            report(f"Joining seat {number} of {len(joining)} to the live class")
            troubles.append(result.result())
    return [trouble for trouble in troubles if trouble]


def _absolute(path: Path | None) -> Path | None:
    """Links stay, since a renewal points a certificate's link at a new file."""
    return path.absolute() if path else None
