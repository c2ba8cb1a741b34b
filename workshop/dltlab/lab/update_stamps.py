"""What each update was made from, kept beside its log for whoever shows the update later."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.catalog.redaction import Redactor
from dltlab.catalog.tables import Kind
from dltlab.errors import Problem
from dltlab.events import DatasetInfo, Event, Finished, GraphResolved, UpdateStarted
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
        self._lab, self._mounts, self._start = lab, mounts, start
        self._versions = Versions(lab)
        self._sources, self._inputs = self._versions.stamp(files_of(pipeline)), Stamp()
        self._datasets: tuple[DatasetInfo, ...] = ()

    def note(self, event: Event) -> None:
        """Call it before the event is recorded, so that a reader of the log finds the stamp."""
        match event:
            case UpdateStarted():
                self._save(self._sources)
                _prune(_file(self._lab, event.update_id).parent)
            case GraphResolved() if not self._start.dry_run:
                self._datasets = event.datasets
                inputs = {text for info in event.datasets for text in info.outside_inputs}
                self._inputs = self._versions.of_inputs(inputs, self._mounts) | self._inputs
            case Finished():
                if self._start.continuous:  # it has read what came meanwhile
                    self._inputs = self._versions.renewed(self._inputs)
                own = self._versions.stamp(
                    tables=[info.name for info in self._datasets if has_table(info)],
                    listings=listings_behind(event.problem),
                )
                self._save(self._sources | self._inputs | own)

    def _save(self, stamp: Stamp) -> None:
        replace_file(_file(self._lab, self._start.update_id), to_json(stamp))


def stamp_of_update(lab: Lab, update_id: str) -> Stamp | None:
    """None for an update by a release that kept none."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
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
