"""The room's live class, which the hub starts as root, and starts again if it ends."""

import os
import socket
import sys
from pathlib import Path

from dltlab.classroom.hosted.accounts import account_of
from dltlab.classroom.hosted.record import CLASS_PREFIX, LOOPBACK, Admission, Room, read_room
from dltlab.classroom.live.limits import Limits
from dltlab.classroom.live.register import opened
from dltlab.classroom.live.server import ClassServer, Hosting
from dltlab.records import to_json


def serve(room: Room) -> None:
    with socket.create_server((LOOPBACK, room.ports.live_class), backlog=512) as listener:
        _stop_being_root(room)
        with opened(room.inbox) as register:
            hosting = Hosting(CLASS_PREFIX, room.plan.front.address)
            ClassServer(register, listener, None, Limits(), hosting).run()


def tell_admission(room: Room) -> None:
    _stop_being_root(room)
    with opened(room.inbox) as register:
        register.keep_port(room.ports.live_class)  # which stores a new class's code and token
        sys.stdout.buffer.write(to_json(Admission(register.code, register.token)))


def _stop_being_root(room: Room) -> None:
    account = account_of(room, room.class_user)
    assert account
    os.chdir("/")
    os.umask(0o077)
    os.setgroups([])
    os.setgid(account.gid)
    os.setuid(account.uid)


if __name__ == "__main__":
    _, task, folder = sys.argv
    found = read_room(Path(folder))
    assert found
    {"serve": serve, "admission": tell_admission}[task](found)
