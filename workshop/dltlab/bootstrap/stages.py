"""Commands that run side by side, and say how far they are."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread

_LOG_SECONDS = 3
_LINES_OF_A_FAILURE = 15


@dataclass
class Stage:
    name: str
    command: Sequence[str]
    # Says how far it is, given what the command has printed.
    measure: Callable[[list[str]], str]
    environment: Mapping[str, str] = field(default_factory=dict)
    is_needed: bool = True


class StageError(Exception):
    def __init__(self, stage: Stage, printed: list[str]) -> None:
        super().__init__("\n".join([*printed[-_LINES_OF_A_FAILURE:], f"{stage.name}: failed."]))


class _Running:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.printed: list[str] = []
        self.process = subprocess.Popen(
            stage.command,
            env={**os.environ, "PYTHONUNBUFFERED": "1", **stage.environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        self.reader = Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self) -> None:
        with self.process:
            for line in self.process.stdout or ():
                self.printed.append(line.rstrip())

    def end(self) -> None:
        self.process.terminate()
        self.process.wait()

    def __str__(self) -> str:
        return f"{self.stage.name}: {self.stage.measure(self.printed)}"


def run_stages(stages: Sequence[Stage]) -> None:
    """One's failure does not end the others, whose work the next attempt keeps."""
    began, failures = time.monotonic(), []
    with ExitStack() as stack:
        running = []
        for stage in stages:
            running.append(started := _Running(stage))
            stack.callback(started.end)
        logged = -float(_LOG_SECONDS)
        while running:
            seconds = time.monotonic() - began
            if sys.stderr.isatty() or seconds - logged >= _LOG_SECONDS:
                _show(f"{' | '.join(map(str, running))} ({seconds:.0f} s)", stays=False)
                logged = seconds
            running[0].reader.join(0.25)
            for ended in [each for each in running if not each.reader.is_alive()]:
                running.remove(ended)
                if not ended.process.returncode:
                    _show(f"{ended.stage.name}: done ({time.monotonic() - began:.0f} s)")
                elif ended.stage.is_needed:
                    failures.append(StageError(ended.stage, ended.printed))
                else:
                    _show(" ".join([f"{ended.stage.name}: left for later.", *ended.printed[-1:]]))
    if failures:
        _show("")
        raise failures[0]


def _show(line: str, *, stays: bool = True) -> None:
    if sys.stderr.isatty():
        line = "\r\x1b[K" + (line if stays else line[: shutil.get_terminal_size().columns - 1])
    end = "\n" if stays or not sys.stderr.isatty() else ""
    print(line, end=end, file=sys.stderr, flush=True)


def compile_in_background(python: str) -> None:
    """What pip would make the user wait for. Meanwhile, Python compiles what it imports."""
    packages = Path(python).parents[1] / "lib"
    subprocess.Popen(
        ["nice", "-n", "19", python, "-I", "-m", "compileall", "-qq", str(packages)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def megabytes_in(*folders: Path) -> int:
    total = 0
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(OSError):  # an installer is at work there
                    total += Path(parent, name).stat().st_size
    return total >> 20


def packages_in(environment: Path) -> list[Path]:
    return list(environment.glob("lib/python*/site-packages/*.dist-info"))
