"""The lab's past updates: a file of events for each, appended to as they happen."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.catalog.secrets import Secrets
from dltlab.errors import DltlabError
from dltlab.events import Event, UpdateStarted, parse_event, redacted
from dltlab.events.results import UpdateResult
from dltlab.records import to_json

UPDATES_KEPT = 1000


class History:
    def __init__(self, lab: Lab) -> None:
        self._secrets = Secrets(lab)
        self._folder = lab.store / "updates"
        self._lock = lab.erasure_lock

    @contextmanager
    def recording(self, start: UpdateStarted) -> Iterator[Callable[[Event], None]]:
        self._folder.mkdir(parents=True, exist_ok=True)
        # Numbered, not dated: a clock can be set back.
        number = int(self.files()[-1].stem.split("-")[0]) + 1 if self.files() else 1
        for old in self.files()[:-UPDATES_KEPT]:
            old.unlink()
        file = self._folder / f"{number:08d}-{start.update_id}.jsonl"

        def record(event: Event) -> None:
            # Opened anew each time, since an erasure may have replaced it.
            with self._lock(), file.open("ab", 0) as log:
                log.write(to_json(event) + b"\n")

        yield record

    def rewrite(self, file: Path, change: Callable[[list[Event]], list[Event]]) -> bool:
        """Also of an update that is running. Says whether anything changed."""
        with self._lock(), suppress(FileNotFoundError):
            lines = file.read_bytes().splitlines()
            before = list(events_in(lines))
            after = change(before)
            if after != before or len(before) < len(lines):  # a torn line may hold anything
                replace_file(file, b"".join(to_json(event) + b"\n" for event in after))
                return True
        return False

    def files(self) -> list[Path]:
        return sorted(self._folder.glob("*.jsonl"))

    def starts(self) -> Iterator[tuple[Path, UpdateStarted]]:
        for file in self.files():
            if isinstance(start := next(read_events(file), None), UpdateStarted):
                yield file, start

    def publisher_of(self, table: TableName) -> str | None:
        """The id of the pipeline whose settings publish its event log under this name."""
        ids = [start.pipeline_id for _, start in self.starts() if start.event_log == table]
        return ids[-1] if ids else None

    def files_mentioning(self, tables: set[TableName]) -> list[Path]:
        return [f for f in self.files() if tables & UpdateResult.of(read_events(f)).datasets.keys()]

    def newest_first(self) -> Iterator[UpdateResult]:
        redactor = self._secrets.redactor()  # a value may have become a secret since
        for file in reversed(self.files()):
            yield UpdateResult.of(redacted(event, redactor) for event in read_events(file))


def latest_of(updates: Iterable[UpdateResult], pipeline_id: str | None) -> UpdateResult | None:
    """Of this pipeline, or else of any. `updates` come newest first."""
    own = (u for u in updates if u.start and pipeline_id in (None, u.start.pipeline_id))
    return next(own, None)


def no_update(pipeline: str | None = None) -> DltlabError:
    """`pipeline` is what the message calls the one that was asked about."""
    subject = f"{pipeline} has not" if pipeline else "No pipeline has"
    return DltlabError("NO_UPDATE", f"{subject} run in this lab yet.", "Run `dltlab run`.")


def read_events(file: Path) -> Iterator[Event]:
    with file.open("rb") as log:
        yield from events_in(log)


def events_in(lines: Iterable[bytes]) -> Iterator[Event]:
    for line in lines:
        with suppress(msgspec.DecodeError):  # a killed command's last line may be torn
            yield parse_event(line)
