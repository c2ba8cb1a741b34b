"""Running one long stage of the set-up, with its progress shown and its output kept."""

import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dltlab.classroom.hosted.record import Room
from dltlab.errors import DltlabError

Report = Callable[[str], None]

_TICK_SECONDS = 3


def run_stage(
    room: Room, title: str, command: Sequence[str], environment: Mapping[str, str], report: Report
) -> None:
    log, began = room.log("set-up"), time.monotonic()
    report(title)
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command,
            cwd=room.private,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ) as process,
    ):
        try:
            while process.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TICK_SECONDS)
                    break
                report(
                    f"{title}, {time.monotonic() - began:.0f} s: {last_lines(log, 1).strip()[:36]}"
                )
        finally:
            process.kill()
    if process.returncode:
        raise DltlabError(
            "ROOM_SET_UP_FAILED",
            f"{title} failed:\n{last_lines(log, 14)}",
            f"The whole log is {log}. Mend the cause, and run the command again; it resumes.",
        )


def last_lines(log: Path, count: int) -> str:
    return "\n".join(log.read_text(errors="replace").strip().splitlines()[-count:])
