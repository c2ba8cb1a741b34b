"""The lab: one movable folder with a user's files, volumes, tables and progress."""

import os
import tomllib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock, Timeout

from dltlab.atomic import replace_file
from dltlab.errors import DltlabError

FORMAT = 3
MARKER = "dltlab.toml"
_MARKER_TEXT = f"# This folder is a dltlab lab.\nformat = {FORMAT}\n"


@dataclass(frozen=True)
class Lab:
    root: Path
    # A test's: there a schema or volume comes into being when it is first written to.
    is_scratch: bool = False

    @classmethod
    def locate(cls, chosen: Path | None = None) -> Self:
        """The chosen lab, else the nearest enclosing one, else `./lab`. It need not exist yet."""
        if chosen is None and (named := os.environ.get("DLTLAB_LAB")):
            chosen = Path(named)
        if chosen is None:
            here = Path.cwd()
            enclosing = (folder for folder in [here, *here.parents] if (folder / MARKER).is_file())
            chosen = next(enclosing, here / "lab")
        lab = cls(chosen.expanduser().resolve())
        if lab.exists:
            lab._format()
        return lab

    @property
    def exists(self) -> bool:
        return (self.root / MARKER).is_file()

    @property
    def store(self) -> Path:
        """The hidden folder: all that dltlab writes and users do not edit."""
        return self.root / ".dltlab"

    @property
    def volumes(self) -> Path:
        return self.root / "Volumes"

    def create(self) -> Self:
        if not self.exists:
            self.volumes.mkdir(parents=True, exist_ok=True)
            replace_file(self.store / ".gitignore", "*\n")
            self.mark_as_current()
        return self

    @property
    def is_outdated(self) -> bool:
        return self._format() < FORMAT

    def mark_as_current(self) -> None:
        replace_file(self.root / MARKER, _MARKER_TEXT)

    def portable(self, path: Path | str) -> str:
        """How to store a path so that it holds when the lab moves. `root / result` undoes it."""
        path = Path(path)
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    @contextmanager
    def exclusive(self, activity: str, on_wait: Callable[[str], None]) -> Iterator[None]:
        """Lets one command at a time change the lab. The others say who is busy, and wait."""
        lock = self._lock()
        holder = self.store / "busy.txt"
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            on_wait(f"Waiting for {holder.read_text() if holder.exists() else 'another command'}")
            lock.acquire()
        try:
            if lock.lock_counter == 1:
                holder.write_text(f"{activity} (process {os.getpid()})")
            yield
        finally:
            lock.release()

    @contextmanager
    def if_idle(self) -> Iterator[bool]:
        """Holds the lab if nobody does, and says whether it was so. It never waits."""
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.store / "busy.lock", timeout=0))
            except Timeout:
                yield False
            else:
                yield True

    @property
    def is_held(self) -> bool:
        """By this thread."""
        return self._lock().is_locked

    def erasure_lock(self) -> BaseFileLock:
        """Held while copies of values are erased, and by whoever adds to one of them."""
        return FileLock(self.store / "erasure" / "busy.lock", is_singleton=True)

    def editing_lock(self) -> BaseFileLock:
        """Held to change a user's file, so that no save falls between a backup and a rewrite."""
        return FileLock(self.store / "editing.lock", is_singleton=True)

    def _lock(self) -> BaseFileLock:
        return FileLock(self.store / "busy.lock", is_singleton=True)

    def _format(self) -> int:
        marker = self.root / MARKER
        try:
            found = tomllib.loads(marker.read_text(encoding="utf-8-sig")).get("format")
        except ValueError:
            found = None
        if not isinstance(found, int):
            raise DltlabError(
                "LAB_DAMAGED",
                f"{marker} does not say which format this lab has.",
                f"Make it the single line `format = {FORMAT}`.",
            )
        if found > FORMAT:
            raise DltlabError(
                "LAB_TOO_NEW",
                f"The lab {self.root} has format {found}, and this dltlab reads up to {FORMAT}.",
                "Upgrade dltlab.",
            )
        return found
