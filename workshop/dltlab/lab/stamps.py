"""What a result was made from, so that it can be compared with the lab as it is later."""

import math
import os
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache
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
# A folder with more entries is listed again only when an entry has come or gone, or else at this
# pace. So an edit in place, among 20,000 files, is noticed within ten seconds.
_SMALL_FOLDER, _ENTRIES_PER_SECOND = 200, 2000
_MOST_CACHED = 8192
_WILDCARDS = re.compile(r"[*?]")


class Listing(StrEnum):
    """A list that the lab keeps, to which anything may be added."""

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
class _KnownTable:
    entry: Path
    entry_status: tuple[int, int]
    version: str
    # The file that would end this version. None for a view, which has no files.
    next_commit: Path | None = None


@dataclass
class _KnownFolder:
    version: str
    # Those of the folders in it, which change when an entry comes or goes.
    times: dict[str, int]
    expires: float


class Versions:
    """Reads versions as they are now. It is faster when used again, and is for one thread."""

    def __init__(self, lab: Lab, *, ignoring_since: float = math.inf) -> None:
        """It overlooks data files that were written between `ignoring_since` and now."""
        self._lab, self._catalog, self._ignoring_since = lab, Catalog(lab), ignoring_since
        self._tables: dict[str, _KnownTable] = {}
        self._large_folders: dict[Path, _KnownFolder] = {}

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
            {portable(lab, path): self._data(_local(lab, path)) for path in data},
            {str(name): self._table(str(name)) for name in tables},
            {each: version_of(repr(self._listed(each)).encode()) for each in listings},
        )

    def renewed(self, stamp: Stamp) -> Stamp:
        return self.stamp(stamp.sources, stamp.data, stamp.tables, stamp.listings)

    def of_inputs(self, inputs: Iterable[str], mounts: Mapping[str, Path]) -> Stamp:
        """Each is a path, `TOPIC at BROKER` or a table's full name. Others are passed over."""
        paths, data, tables, listings = Paths(self._lab, mounts), [], [], set()
        for text in inputs:
            if "/" in text:
                with suppress(DltlabError, OSError):
                    path = StoragePath.parse(text)
                    # Python reads these two otherwise than Spark does.
                    is_plain = "{" not in text and "[" not in text
                    data.append(paths.local(path if is_plain else path.before_glob()))
            elif " at " in text:
                listings.add(Listing.EVENTS)
            elif text.count(".") == 2:
                tables.append(text)
        return self.stamp(data=data, tables=tables, listings=listings)

    def table_names(self) -> list[str]:
        entries = self._lab.store.glob("catalog/*/*/*.json")
        return sorted(".".join(entry.parts[-3:]).removesuffix(".json") for entry in entries)

    def _data(self, path: Path) -> str:
        """By names, sizes and times, so a file that is removed and put back counts as the same."""
        known = self._large_folders.get(path)
        if known and time.monotonic() < known.expires and times_of(known.times) == known.times:
            return known.version
        top = str(path)
        while _WILDCARDS.search(top) and not os.path.lexists(top):
            top = top.rpartition("/")[0]
        files, folders = _walk(top)
        if not (files or folders):
            return ABSENT
        pattern, now = str(path).removeprefix(top), time.time()
        listed = sorted(
            f"{name} {status.st_size} {status.st_mtime_ns}"
            for name, status in files.items()
            if (not pattern or fnmatchcase(name, f"*{pattern}*"))
            and not self._ignoring_since <= status.st_mtime <= now
        )
        version = version_of(os.fsencode("\0".join(listed)))
        if (entries := len(files) + len(folders)) > _SMALL_FOLDER:
            outermost = dict(list(folders.items())[:_SMALL_FOLDER])
            expires = time.monotonic() + entries / _ENTRIES_PER_SECOND
            self._large_folders[path] = _KnownFolder(version, outermost, expires)
        return version

    def _table(self, name: str) -> str:
        """Its log is listed only if it has grown, since a stream's has a file for each batch."""
        with suppress(OSError, DltlabError):
            known = self._tables.get(name)
            is_known = known and known.entry_status == _status(known.entry)
            if not (known and is_known) or (known.next_commit and known.next_commit.exists()):
                known = self._tables[name] = self._read(TableName(*name.split(".", 2)))
            return known.version
        return ABSENT

    def _read(self, name: TableName) -> _KnownTable:
        entry = self._catalog.entry_file(name)
        status, table = _status(entry), self._catalog.entry(name)
        if table is None:
            return _KnownTable(entry, status, ABSENT)
        if table.query:
            return _KnownTable(entry, status, version_of(table.query.text.encode()))
        folder = self._catalog.data_folder(table)
        commit = delta_version(folder)
        version = ABSENT if commit < 0 else f"{table.folder}@{commit}"
        return _KnownTable(entry, status, version, commit_file(folder, commit + 1))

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
                return sum(status.st_size for log in logs for status in _walk(str(log))[0].values())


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


def times_of(paths: Iterable[Path | str]) -> dict[str, int]:
    """When each that exists was last modified."""
    times = {}
    for path in paths:
        with suppress(OSError):
            times[str(path)] = os.stat(path).st_mtime_ns  # noqa: PTH116 (a Path is slow to make)
    return times


def _walk(top: str) -> tuple[dict[str, os.stat_result], dict[str, int]]:
    """The files, by their path below `top`, and each folder's time, from the outermost inwards.

    Hidden entries are left out, as when Spark reads a folder.
    """
    files, times, folders = {}, dict[str, int](), [top]
    with suppress(OSError):
        if not Path(top).is_dir():
            return {"": Path(top).stat()}, {}
    for folder in folders:
        times |= times_of([folder])  # first, so that an entry which comes meanwhile changes it
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                try:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    else:
                        files[entry.path[len(top) :]] = entry.stat()
                except OSError:  # it has just been removed
                    continue
    return files, times
