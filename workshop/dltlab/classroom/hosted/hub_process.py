"""Starting JupyterHub in the background, and stopping all that a room runs."""

import socket
import subprocess
import time
import warnings
from contextlib import ExitStack, suppress

import psutil

from dltlab.atomic import replace_file
from dltlab.classroom.hosted.accounts import accounts_of, kill_all
from dltlab.classroom.hosted.installation import NODE_ENVIRONMENT
from dltlab.classroom.hosted.network import roots_listener
from dltlab.classroom.hosted.record import LOOPBACK, Admission, Ports, Room
from dltlab.classroom.hosted.stages import Report, last_lines
from dltlab.errors import DltlabError
from dltlab.records import from_json

PROXY_PID_FILE = "proxy.pid"
_MARK = "DLTLAB_ROOM_PROCESS"
_START_SECONDS = 180
_READY = "JupyterHub is now running"
_SETTINGS = """from dltlab.classroom.hosted.hub_settings import configure

configure(get_config(), {folder!r})
"""


def marked(room: Room) -> dict[str, str]:
    """By this, root's processes are known as the room's. A stored id would not survive a reboot."""
    return {_MARK: room.id}


def is_running(room: Room) -> bool:
    with suppress(OSError):
        for port in (room.ports.hub, room.ports.proxy_api, room.ports.live_class):
            socket.create_connection((LOOPBACK, port), 5).close()
        return any(is_roots_part(room, process) for process in psutil.process_iter())
    return False


def start(room: Room, report: Report) -> None:
    report("Starting JupyterHub")
    with ExitStack() as stack:
        held = [stack.enter_context(roots_listener([room.plan.front.port])) for _ in range(3)]
        room.ports = Ports(*(listener.getsockname()[1] for listener in held))
    room.save()
    room.admission = _admission(room)
    settings, log = room.private / "jupyterhub_config.py", room.log("hub")
    replace_file(settings, _SETTINGS.format(folder=str(room.folder)))
    # The hub would kill whatever has that id by now.
    (room.private / PROXY_PID_FILE).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        log.replace(room.log("hub-before"))
    with log.open("ab") as output, warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)  # of a child that nobody waits for
        hub = subprocess.Popen(
            room.python("jupyterhub", f"--config={settings}", "--upgrade-db"),
            cwd=room.private,
            env=NODE_ENVIRONMENT | marked(room),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            umask=0o077,
            start_new_session=True,
        )
        began = time.monotonic()
        while _READY not in log.read_text(errors="replace") or not is_running(room):
            if hub.poll() is not None or (waited := time.monotonic() - began) > _START_SECONDS:
                stop(room)
                message = f"JupyterHub did not start:\n{last_lines(log, 8)}"
                raise DltlabError("ROOM_START_FAILED", message, f"The whole log is {log}.")
            if waited > 4:
                report(f"Starting JupyterHub, {waited // 4 * 4:.0f} s")
            time.sleep(0.2)
        del hub


def stop(room: Room) -> None:
    """At once, since a kill harms no lab. The hub goes first, or it would start others again."""
    kill_all(lambda process: is_roots_part(room, process), "of the hub")
    for account in accounts_of(room):
        account.end_processes()


def is_roots_part(room: Room, process: psutil.Process) -> bool:
    try:
        return process.uids().real == 0 and process.environ().get(_MARK) == room.id
    except psutil.Error:
        return False


def _admission(room: Room) -> Admission:
    command = room.python("dltlab.classroom.hosted.live_class", "admission", room.folder)
    ran = subprocess.run(
        command,
        env=NODE_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    if ran.returncode:
        cause = ran.stderr.strip().rpartition("\n")[2]
        raise DltlabError("ROOM_START_FAILED", f"The live class did not start: {cause}")
    return from_json(ran.stdout, Admission)
