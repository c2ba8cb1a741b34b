"""Follows the lab's recorded updates as they grow, be they the page's or a terminal's."""

from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.catalog.redaction import Redactor
from dltlab.catalog.tables import Catalog
from dltlab.errors import DltlabError
from dltlab.events import Event, Status, UpdateStarted, parse_event, redacted
from dltlab.events.history import History, read_events
from dltlab.events.results import DatasetResult, UpdateResult
from dltlab.lab.stamps import Stamp, Versions
from dltlab.lab.update_stamps import has_table, stamp_of_update

_EVENTS_KEPT, _LOOKED_BACK, _SEARCHED_FOR_BUILDERS = 1000, 200, 30
_WRITTEN = (Status.RUNNING, Status.COMPLETED)
_PENDING = (Status.QUEUED, Status.RUNNING)


class _Dropped(DatasetResult):
    @property
    def outcome(self) -> str:
        return "no longer exists"


class _Borrowed(DatasetResult):
    """From the last graph. The update may yet leave it out, so it is not said to be queued."""

    @property
    def outcome(self) -> str:
        return "not known yet" if self.status == Status.QUEUED else super().outcome


class Recording:
    def __init__(self, file: Path, start: UpdateStarted) -> None:
        self.file, self.start = file, start
        self.result = UpdateResult()
        self.events: deque[Event] = deque(maxlen=_EVENTS_KEPT)
        self.bytes_read = 0
        self.stamp: Stamp | None = None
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

    def latest(self, pipeline_id: str | None) -> Recording | None:
        return next(self.newest_first(pipeline_id), None)

    def named(self, pipeline_id: str | None, update_id: str) -> Recording:
        for recording in self.newest_first(pipeline_id):
            if recording.start.update_id == update_id:
                return recording
        raise DltlabError("NO_UPDATE", "This pipeline has no such update any more.")

    def builders(self, latest: Recording) -> dict[Recording, list[str]]:
        """The datasets that each update was the last to complete. `latest` has all others."""
        left, builders = set(self._last_datasets(latest)), {}
        for each in islice(self.newest_first(latest.start.pipeline_id), _SEARCHED_FOR_BUILDERS):
            datasets = {} if each.start.dry_run else each.result.datasets
            if built := {n for n in left & datasets.keys() if datasets[n].status in _WRITTEN}:
                builders[each] = sorted(map(str, built))
                left -= built
            if not left:
                return builders
        return builders | {latest: [*builders.get(latest, ()), *sorted(map(str, left))]}

    def stamp_of(self, recording: Recording, sources: Collection[Path]) -> Stamp:
        """`sources` are the pipeline's files as they are now."""
        stamp = recording.stamp or stamp_of_update(self._lab, recording.start.update_id)
        stamp = stamp or self._likely_stamp(recording, sources)
        recording.stamp = stamp if recording.result.state else None
        return stamp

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
        datasets = result.datasets or {
            name: _Borrowed(each.info) for name, each in self._last_datasets(recording).items()
        }
        if not is_live:
            datasets = {
                name: replace(each, status=Status.SKIPPED) if each.status in _PENDING else each
                for name, each in datasets.items()
            }
            if recording is self.latest(recording.start.pipeline_id):
                datasets |= self._dropped(recording)
        return replace(result, datasets=datasets)

    def _last_datasets(self, recording: Recording) -> dict[TableName, DatasetResult]:
        own = self.newest_first(recording.start.pipeline_id)
        graphs = (each.result.datasets for each in own if each.file <= recording.file)
        return next(filter(None, graphs), {})

    def _dropped(self, recording: Recording) -> dict[TableName, DatasetResult]:
        """The tables that the update wrote, and that have left the lab since."""
        catalog = Catalog(self._lab)
        return {
            name: _Dropped(each.info, Status.SKIPPED)
            for name, each in ({} if recording.start.dry_run else recording.result.datasets).items()
            if each.status == Status.COMPLETED
            and has_table(each.info)
            and not catalog.entry_file(name).exists()
        }

    def _likely_stamp(self, recording: Recording, sources: Collection[Path]) -> Stamp:
        """For an update that has none: the lab as it is, but for files written since it began."""
        datasets = () if recording.start.dry_run else recording.result.datasets.values()
        began = recording.start.time.timestamp()
        versions = Versions(self._lab, ignoring_since=began)
        inputs = [text for each in datasets for text in each.info.outside_inputs]
        tables = [each.info.name for each in datasets if has_table(each.info)]
        edited = [file for file in sources if file.exists() and file.stat().st_mtime > began]
        unknown = Stamp(dict.fromkeys(map(self._lab.portable, edited), "unknown"))
        return versions.stamp(sources, tables=tables) | versions.of_inputs(inputs, {}) | unknown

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
