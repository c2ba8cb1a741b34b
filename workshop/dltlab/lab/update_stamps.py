"""What each update was made from, kept beside its log for whoever shows the update later."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.catalog.redaction import Redactor
from dltlab.catalog.tables import Kind
from dltlab.errors import Problem
from dltlab.events import Counted, DatasetInfo, Event, Finished, GraphResolved, UpdateStarted
from dltlab.events.history import UPDATES_KEPT
from dltlab.lab.stamps import Listing, Stamp, Versions
from dltlab.project.pipeline_files import files_of
from dltlab.project.settings import Pipeline
from dltlab.records import from_json, to_json


class UpdateStamper:
    """Inputs are stamped before they are read, and the update's own tables once written."""

    def __init__(
        self, lab: Lab, pipeline: Pipeline, mounts: Mapping[str, Path], start: UpdateStarted
    ) -> None:
        self._lab, self._pipeline, self._mounts, self._start = lab, pipeline, mounts, start
        self._versions, self._stamp = Versions(lab), Stamp()
        self._datasets: dict[TableName, DatasetInfo] = {}

    def note(self, event: Event) -> None:
        """Call it before the event is recorded, so that a reader of the log finds the stamp."""
        # An update is worth more than its stamp. Without one, it is judged by its files' times.
        with suppress(Exception):
            self._note(event)

    def _note(self, event: Event) -> None:
        match event:
            case UpdateStarted():
                self._stamp = self._versions.stamp(files_of(self._pipeline))
                self._save()
                _prune(_file(self._lab, event.update_id).parent)
            case GraphResolved() if not self._start.dry_run:
                stamped = self._inputs_of(self._datasets)
                self._datasets = {info.name: info for info in event.datasets}
                # A file that came while the queries were planned may not be among those read.
                began = event.time.timestamp() - event.planning_seconds
                new = self._inputs_of(self._datasets) - stamped
                self._stamp |= Versions(self._lab, ignoring_since=began).of_inputs(
                    new, self._mounts
                )
            case Counted() if self._start.continuous:
                inputs = self._inputs_of([event.dataset])
                self._stamp |= self._versions.of_inputs(inputs, self._mounts)
            case Finished():
                infos = self._datasets.values()
                # A sink may have sent events to the hub that the update reads.
                sent = self._stamp.listings if any(i.kind == Kind.SINK for i in infos) else {}
                self._stamp |= self._versions.stamp(
                    tables=[info.name for info in infos if has_table(info)],
                    listings=[*sent, *listings_behind(event.problem)],
                )
                self._save()

    def _inputs_of(self, names: Iterable[TableName]) -> set[str]:
        """What these datasets read from outside the pipeline, directly or through views."""
        found, unread, datasets = set[str](), list(names), dict(self._datasets)
        while unread:
            if info := datasets.pop(unread.pop(), None):
                found.update(info.outside_inputs)
                unread += [n for n in info.inputs if n in datasets and not has_table(datasets[n])]
        return found

    def _save(self) -> None:
        replace_file(_file(self._lab, self._start.update_id), to_json(self._stamp))


def stamp_of_update(lab: Lab, update_id: str) -> Stamp | None:
    """None if it could not be kept, or the update is from a release that kept none."""
    with suppress(OSError, msgspec.DecodeError):
        return from_json(_file(lab, update_id).read_bytes(), Stamp)
    return None


def redact(lab: Lab, redactor: Redactor) -> None:
    """A stamp whose paths hold a secret goes, and so does such a record of a check."""
    for pattern in ("stamps/*.json", "checks/*.json", "backups/*/.dltlab/checks/*.json"):
        for file in lab.store.glob(pattern):
            with suppress(FileNotFoundError, msgspec.DecodeError):
                record = msgspec.json.decode(file.read_bytes())
                stamp = msgspec.convert(record.get("stamp", record), Stamp)
                if any(redactor.text(path) != path for path in stamp.data):
                    file.unlink()


def has_table(info: DatasetInfo) -> bool:
    return info.kind not in (Kind.VIEW, Kind.SINK)


def listings_behind(problem: Problem | None) -> list[Listing]:
    """Where something could turn up that this problem found missing."""
    by_word = {
        "TABLE": Listing.TABLES,
        "DATASET": Listing.TABLES,
        "SCHEMA": Listing.SCHEMAS,
        "VOLUME": Listing.SCHEMAS,
        "SECRET": Listing.SECRETS,
    }
    code = problem.code if problem and "NOT_FOUND" in problem.code else ""
    return [listing for word, listing in by_word.items() if word in code]


def _file(lab: Lab, update_id: str) -> Path:
    return lab.store / "stamps" / f"{update_id}.json"


def _prune(folder: Path) -> None:
    files = list(folder.glob("*.json"))
    if len(files) > 2 * UPDATES_KEPT:
        for file in sorted(files, key=lambda file: file.stat().st_mtime)[:-UPDATES_KEPT]:
            file.unlink()
