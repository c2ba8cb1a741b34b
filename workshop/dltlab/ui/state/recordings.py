"""Follows the lab's recorded updates as they grow, be they the page's or a terminal's."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from dltlab.catalog.lab import Lab
from dltlab.catalog.redaction import Redactor
from dltlab.events import Event, Status, UpdateStarted, parse_event, redacted
from dltlab.events.history import History, read_events
from dltlab.events.results import DatasetResult, UpdateResult

_EVENTS_KEPT, _LOOKED_BACK = 1000, 200
_PENDING = (Status.QUEUED, Status.RUNNING)


class Recording:
    def __init__(self, file: Path, start: UpdateStarted) -> None:
        self.file, self.start = file, start
        self.result = UpdateResult()
        self.events: deque[Event] = deque(maxlen=_EVENTS_KEPT)
        self.bytes_read = 0
        self._inode = file.stat().st_ino

    @property
    def is_current(self) -> bool:
        """An erasure replaces the file, and a reset removes it."""
        with suppress(FileNotFoundError):
            return self.file.stat().st_ino == self._inode
        return False

    def catch_up(self, redactor: Redactor) -> "Recording":
        if self.result.state:
            return self
        with suppress(FileNotFoundError), self.file.open("rb") as log:
            log.seek(self.bytes_read)
            for line in (line for line in log if line.endswith(b"\n")):
                self.bytes_read += len(line)
                with suppress(msgspec.DecodeError):
                    event = redacted(parse_event(line), redactor)
                    self.result.add(event)
                    self.events.append(event)
        return self


class Recordings:
    """For one thread at a time."""

    def __init__(self, lab: Lab, redactor: Redactor) -> None:
        self._lab, self._redactor = lab, redactor
        self._known: dict[Path, Recording] = {}

    def newest_first(self, pipeline_id: str | None) -> Iterator[Recording]:
        for recording in self._recent():
            if recording.start.pipeline_id == pipeline_id:
                yield recording.catch_up(self._redactor)

    def is_live(self, recording: Recording) -> bool:
        """One that has no end is still running, unless its command was killed."""
        if recording.result.state or recording is not next(self._recent(), None):
            return False
        try:
            with FileLock(self._lab.store / "busy.lock", timeout=0):
                return False
        except Timeout:
            return True

    def graph_for(self, recording: Recording) -> UpdateResult:
        """An update that has no graph, or none yet, borrows the last one, with no results."""
        result, is_live = recording.result, self.is_live(recording)
        datasets = result.datasets
        if not datasets:
            own = self.newest_first(recording.start.pipeline_id)
            graphs = (each.result.datasets for each in own if each.file < recording.file)
            last = next(filter(None, graphs), {})
            datasets = {name: DatasetResult(dataset.info) for name, dataset in last.items()}
        if not is_live:
            datasets = {
                name: replace(each, status=Status.SKIPPED) if each.status in _PENDING else each
                for name, each in datasets.items()
            }
        return replace(result, datasets=datasets)

    def _recent(self) -> Iterator[Recording]:
        files = History(self._lab).files()[-_LOOKED_BACK:]
        known = (self._known[file] for file in files if file in self._known)
        self._known = {recording.file: recording for recording in known if recording.is_current}
        for file in reversed(files):
            if file not in self._known:
                with suppress(FileNotFoundError):
                    if isinstance(start := next(read_events(file), None), UpdateStarted):
                        self._known[file] = Recording(file, start)
            if file in self._known:
                yield self._known[file]
