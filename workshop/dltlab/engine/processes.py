"""Naming a process so that a reused process id is never mistaken for it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import psutil


@dataclass(frozen=True)
class ProcessId:
    pid: int
    born: float

    @classmethod
    def of(cls, pid: int | None = None) -> Self:
        process = psutil.Process(pid)
        return cls(process.pid, _birth(process))

    def is_alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            is_same = abs(_birth(process) - self.born) < 1.5
            return is_same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def command_line(self) -> str:
        return " ".join(psutil.Process(self.pid).cmdline())

    def kill_with_children(self) -> None:
        if not self.is_alive():
            return
        with suppress(psutil.Error):
            parent = psutil.Process(self.pid)
            for process in [parent, *parent.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()


def _birth(process: psutil.Process) -> float:
    # Linux derives a creation time from the boot time, which shifts whenever the clock is set,
    # as it is after a laptop's sleep.
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)
