"""What a result was made from, so that it can be compared with the lab as it is later."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice
from pathlib import Path

from msgspec import Struct

from dltlab.catalog.delta.commits import commit_file
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.catalog.paths import Paths, StoragePath
from dltlab.catalog.secrets import Secrets
from dltlab.catalog.tables import Catalog, delta_version
from dltlab.errors import DltlabError
from dltlab.events.history import History
from dltlab.text import content_digest, version_of

# The version of what does not exist.
ABSENT = ""
# A shared folder's clock is this coarse, so a file that is newer may change again unnoticed.
_SETTLING_SECONDS = 3
# Past this many files under one path, a file that is edited in place goes unnoticed.
_MOST_FILES_MEASURED = 5000
_MOST_CACHED = 8192
_WILDCARDS = re.compile(r"[*?[]")


class Listing(StrEnum):
    """Which of these the lab has."""

    SCHEMAS = "schemas"  # with catalogs and volumes
    TABLES = "tables"
    UPDATES = "updates"
    SECRETS = "secrets"
    EVENTS = "events"  # in the hub


class Stamp(Struct, frozen=True):
    """The version of each thing that a result was made from. Paths are portable."""

    # Code and settings.
    sources: dict[str, str] = {}
    # A file, a folder or a pattern of files.
    data: dict[str, str] = {}
    # By full name.
    tables: dict[str, str] = {}
    listings: dict[Listing, str] = {}

    def __or__(self, later: "Stamp") -> "Stamp":
        return Stamp(
            self.sources | later.sources,
            self.data | later.data,
            self.tables | later.tables,
            self.listings | later.listings,
        )


@dataclass
class _Stored:
    entry: Path
    entry_status: tuple[int, int]
    version: str
    # The file that would end this version. None for a view, which has no files.
    next_commit: Path | None = None


class Versions:
    """Reads versions as they are now. One that is kept reads them faster, a thread at a time."""

    def __init__(self, lab: Lab) -> None:
        self._lab, self._catalog = lab, Catalog(lab)
        self._stored: dict[str, _Stored] = {}

    def stamp(
        self,
        sources: Iterable[Path | str] = (),
        data: Iterable[Path | str] = (),
        tables: Iterable[TableName | str] = (),
        listings: Iterable[Listing] = (),
    ) -> Stamp:
        lab = self._lab
        return Stamp(
            {portable(lab, file): file_version(_local(lab, file)) for file in sources},
            {portable(lab, path): _data_version(_local(lab, path)) for path in data},
            {str(name): self._table(str(name)) for name in tables},
            {each: version_of(repr(self._listed(each)).encode()) for each in listings},
        )

    def renewed(self, stamp: Stamp) -> Stamp:
        return self.stamp(stamp.sources, stamp.data, stamp.tables, stamp.listings)

    def of_inputs(self, inputs: Iterable[str], mounts: Mapping[str, Path]) -> Stamp:
        """Each is a table's full name or a path, as source writes it. Others are passed over."""
        paths, data, tables = Paths(self._lab, mounts), [], []
        for text in inputs:
            if "/" in text:
                with suppress(DltlabError):
                    path = StoragePath.parse(text)
                    data.append(paths.local(path.before_glob() if "{" in text else path))
            elif text.count(".") == 2:
                tables.append(text)
        return self.stamp(data=data, tables=tables)

    def table_names(self) -> list[str]:
        entries = self._lab.store.glob("catalog/*/*/*.json")
        return sorted(".".join(entry.parts[-3:]).removesuffix(".json") for entry in entries)

    def _table(self, name: str) -> str:
        """Its log is listed only if it has grown, since a stream's has a file for each batch."""
        with suppress(OSError, DltlabError):
            known = self._stored.get(name)
            is_known = known and known.entry_status == _status(known.entry)
            if not (known and is_known) or (known.next_commit and known.next_commit.exists()):
                known = self._stored[name] = self._read(TableName(*name.split(".", 2)))
            return known.version
        return ABSENT

    def _read(self, name: TableName) -> _Stored:
        entry = self._catalog.entry_file(name)
        status, table = _status(entry), self._catalog.entry(name)
        if table is None:
            return _Stored(entry, status, ABSENT)
        if table.query:
            return _Stored(entry, status, version_of(table.query.text.encode()))
        folder = self._catalog.data_folder(table)
        commit = delta_version(folder)
        version = ABSENT if commit < 0 else f"{table.folder}@{commit}"
        return _Stored(entry, status, version, commit_file(folder, commit + 1))

    def _listed(self, listing: Listing) -> object:
        match listing:
            case Listing.SCHEMAS:
                return self._catalog.catalogs(), self._catalog.namespaces(), self._catalog.volumes()
            case Listing.TABLES:
                return self.table_names()
            case Listing.UPDATES:
                return [file.name for file in History(self._lab).files()[-1:]]
            case Listing.SECRETS:
                return Secrets(self._lab).time_of_change()
            case Listing.EVENTS:
                logs = self._lab.store.glob("hub/events/[!_]*/*.log")
                return sum(size for log in logs for _, size, _ in _measured([str(log)]))


# The page asks for these five times a second, and pathlib is slow.
portable = lru_cache(maxsize=_MOST_CACHED)(Lab.portable)


@lru_cache(maxsize=_MOST_CACHED)
def _local(lab: Lab, path: Path | str) -> Path:
    return lab.root / path


def file_version(file: Path) -> str:
    """The digest of its contents, which are read again only if they may have changed."""
    try:
        status = file.stat()
        if time.time() - status.st_ctime < _SETTLING_SECONDS:
            return content_digest(file)
        return _settled_digest(file, status.st_ctime_ns, status.st_size, status.st_ino)
    except OSError:
        return ABSENT


@lru_cache(maxsize=_MOST_CACHED)
def _settled_digest(file: Path, *_status: int) -> str:
    return content_digest(file)


def _status(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_ino, status.st_ctime_ns


def _data_version(path: Path) -> str:
    """By names, sizes and times, so a file that is removed and put back counts as the same."""
    top = path
    while not top.exists() and _WILDCARDS.search(str(top)) and top != top.parent:
        top = top.parent
    if not top.exists():
        return ABSENT
    files = _files_under(str(top)) if top.is_dir() else iter([str(top)])
    if top != path:
        pattern = str(path.relative_to(top))
        files = (file for file in files if fnmatchcase(file, f"*/{pattern}*"))
    measured = list(_measured(islice(files, _MOST_FILES_MEASURED)))
    start = len(str(top))  # the lab may move
    listed = [(file[start:], *status) for file, *status in measured], [f[start:] for f in files]
    return version_of(repr(listed).encode())


def _files_under(folder: str) -> Iterator[str]:
    """Without the hidden ones, as Spark reads a folder."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (f"{parent}/{name}" for name in sorted(names) if not name.startswith("."))


def _measured(files: Iterable[str]) -> Iterator[tuple[str, int, int]]:
    for file in files:
        with suppress(OSError):
            status = os.stat(file)  # noqa: PTH116 (making a Path takes longer than the call)
            yield file, status.st_size, status.st_mtime_ns
