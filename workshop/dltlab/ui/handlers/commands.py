"""Runs one of dltlab's own commands, for somebody who has no terminal."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from dltlab.errors import DltlabError, quoted
from dltlab.operations.subjects import SHOWN_LESSON_VARIABLE
from dltlab.ui.handlers.base import Handlers
from dltlab.ui.parts.steps import NOT_IN_PAGE
from dltlab.ui.state.jobs import Job


class CommandHandlers(Handlers):
    def command(self, text: str, given: str = "") -> None:
        arguments = list(map(self._on_disk, arguments_of(text)))
        work = partial(run_command, arguments=arguments, given=given)
        self._start("command", "Running the command", work)

    def _on_disk(self, word: str) -> str:
        """Lessons and the Files tab name a file `lab/...` or `source/...`, wherever it is."""
        folders = {"lab": self._context.lab.root}
        if self._context.sources:
            folders["source"] = self._state.editable.access.base
        top, slash, rest = word.partition("/")
        return f"{folders[top]}/{rest}" if slash and top in folders else word


def arguments_of(typed: str) -> list[str]:
    """No shell reads it, so a pipe or a wildcard is only text."""
    try:
        words = shlex.split(typed.replace("\\\n", " ").replace(" \\ ", " "))
    except ValueError as error:
        raise DltlabError("INVALID_COMMAND", f"{error}.", "Mind the quotes.") from error
    program = next((n for n, word in enumerate(words[:3]) if Path(word).name == "dltlab"), -1)
    arguments = words[program + 1 :]
    if not arguments or arguments[0] in NOT_IN_PAGE:
        message = f"This tab runs any command of dltlab's except {quoted(NOT_IN_PAGE)}."
        raise DltlabError("INVALID_COMMAND", message, "For the list, run `dltlab --help`.")
    return arguments


def run_command(job: Job, arguments: list[str], given: str) -> int:
    """Returns its exit status."""
    environment = os.environ | {"DLTLAB_LAB": str(job.context.lab.root), "COLUMNS": "100"}
    # Without it, each command that the output names is spelled one way, which the page can find.
    environment.pop("DLTLAB_LAUNCHER", None)
    if job.context.named_lesson is not None:  # another may be opened while the process starts
        environment[SHOWN_LESSON_VARIABLE] = str(job.context.named_lesson)
    with tempfile.TemporaryFile("w+") as piped:
        piped.write(given)
        piped.seek(0)
        with subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "dltlab", *arguments],
            env=environment,
            stdin=piped,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            job.on_stop = lambda: process.send_signal(signal.SIGINT)
            for line in process.stdout or ():
                job.printed.append(line.rstrip("\n"))
    return process.returncode
