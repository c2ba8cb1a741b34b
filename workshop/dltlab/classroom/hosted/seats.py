"""A seat's name, password and settings, and its place in the live class."""

import os
import secrets
from pathlib import Path

from dltlab.classroom.hosted.accounts import PLAIN_ENVIRONMENT, Account
from dltlab.classroom.hosted.record import LOOPBACK, Room
from dltlab.classroom.hosted.sharing import DATA
from dltlab.engine.control import idle_seconds
from dltlab.engine.sizing import Size

# All that seats are given of the instructor's environment.
_PASSED_ON = {
    "DLTLAB_ENGINE_MEMORY": "1g",
    "DLTLAB_ENGINE_CORES": "2",
    "DLTLAB_IDLE_MINUTES": "20",
    "DLTLAB_URL": None,
    "JAVA_HOME": None,
}
# Without those that look alike on paper.
_PASSWORD_LETTERS = "acdefghjkmnpqrtuvwxy34679"
_JOIN_SECONDS = 90


def passwords_for(names: str, count: int, earlier: dict[str, str]) -> dict[str, str]:
    added = [f"{names}{number:02}" for number in range(len(earlier) + 1, count + 1)]
    return earlier | {name: _new_password() for name in added}


def chosen_variables(earlier: dict[str, str]) -> dict[str, str]:
    """One that is set to nothing goes back to its default."""
    given = {name: os.environ.get(name, earlier.get(name)) for name in _PASSED_ON}
    return {name: text for name, usual in _PASSED_ON.items() if (text := given[name] or usual)}


def checked_heap_mb(variables: dict[str, str]) -> int:
    """Reads them as a seat will, so that a bad one is refused now."""
    usual = dict(os.environ)
    os.environ.update(variables)
    try:
        idle_seconds()
        return Size.here().heap_mb
    finally:
        os.environ.clear()
        os.environ.update(usual)


def environment_of(room: Room, home: Path) -> dict[str, str]:
    scratch = home / ".cache/tmp"
    variables = PLAIN_ENVIRONMENT | room.plan.variables
    if (room.shared / DATA).exists():  # or each seat would download its own
        variables.pop("DLTLAB_URL", None)
    return variables | {
        "PATH": f"{room.environment}/bin:{variables['PATH']}",
        "HOME": str(home),
        "TMPDIR": str(scratch),
        "JAVA_TOOL_OPTIONS": f"-Djava.io.tmpdir={scratch}",  # Java ignores TMPDIR
        "DLTLAB_HOME": str(home / ".cache/dltlab"),
        "DLTLAB_LAB": str(home / "lab"),
        "DLTLAB_SHARED": str(room.shared),
    }


def join_class(room: Room, seat: Account) -> str | None:
    """Returns what went wrong. A seat may have broken its lab, which must not stop the room."""
    address = f"http://{LOOPBACK}:{room.ports.live_class}"
    ran = seat.run(
        room.python("dltlab.classroom.hosted.joining", address, seat.name),
        room.admission.code.encode(),
        _JOIN_SECONDS,
        env=environment_of(room, seat.home),
    )
    cause = (ran.stderr.strip().splitlines() or ["It was stopped."])[-1][:300]
    return f"{seat.name} is not in the live class. {cause}" if ran.returncode else None


def _new_password() -> str:
    return "-".join("".join(secrets.choice(_PASSWORD_LETTERS) for _ in range(4)) for _ in range(3))
