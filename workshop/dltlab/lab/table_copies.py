"""Removes whole copies of tables: earlier and half-built folders, and those in backups."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from dltlab.catalog.lab import Lab
from dltlab.catalog.tables import Catalog, Kind
from dltlab.errors import DltlabError
from dltlab.lab.reach import Erasure, Reach
from dltlab.lab.removals import Cause

# After the other causes, Delta too keeps the earlier rows until a VACUUM.
_ASKED_FOR = (Cause.EDIT, Cause.DROP, Cause.VACUUM)


def erase_earlier_folders(reach: Reach, erasures: Sequence[Erasure]) -> None:
    catalog = Catalog(reach.lab)
    for erasure in asked_for(erasures):
        if erasure.removal.table:
            catalog.forget_folder_before(erasure.removal.table)


def erase_abandoned_work(reach: Reach, erasures: Sequence[Erasure]) -> None:
    """What a failed or killed update had begun. One that is running clears it by itself."""
    lab = reach.lab
    if any(asked_for(erasures)):
        with lab.if_idle() as is_idle:
            if is_idle:
                Catalog(lab).remove_unreferenced_data()
                for folder in lab.store.glob("tables/*/_batches"):
                    shutil.rmtree(folder, ignore_errors=True)
                for name in ("violations", "updates"):
                    for draft in (lab.store / name).rglob(".*.part"):
                        draft.unlink(missing_ok=True)


def erase_probes(reach: Reach, erasures: Sequence[Erasure]) -> None:
    """The next check makes them anew."""
    for erasure in asked_for(erasures):
        names = {name.rpartition(".")[2] for name in erasure.datasets}
        for folder in reach.lab.store.glob("probes/*"):
            results = {file.stem.removesuffix("_judged") for file in folder.glob("*.parquet")}
            if names & results and (finished := _end_of_probe(folder)):
                # A check has yet to read the probe that ran beside its update.
                earlier = replace(erasure, time=reach.start_of_update_at(erasure.time))
                if earlier.covers(finished):
                    shutil.rmtree(folder, ignore_errors=True)


def _end_of_probe(folder: Path) -> datetime | None:
    """It ends by writing the one file that has no suffix."""
    with suppress(FileNotFoundError):
        for file in folder.glob("[!.]*"):
            if not file.suffix:
                return datetime.fromtimestamp(file.stat().st_mtime, UTC)
    return None


def erase_in_backups(reach: Reach, erasures: Sequence[Erasure]) -> None:
    """A pipeline can build its tables again. A table made by hand goes only if it is the same."""
    for backup, made in backups_of(reach.lab):
        saved, saved_reach = Catalog(backup), Reach(backup)
        for erasure in [each for each in asked_for(erasures) if each.covers(made)]:
            source, changed = erasure.removal.source, erasure.removal.table
            with suppress(DltlabError):  # a damaged backup cannot be restored either
                names = erasure.datasets | saved_reach.related(source)
                for table in saved.entries():
                    is_same = changed is not None and changed.folder == table.folder
                    is_derived = table.kind not in (Kind.TABLE, Kind.SINK) and not table.query
                    if str(table.name) in names and (is_same or is_derived):
                        saved.drop(table)


def backups_of(lab: Lab) -> Iterator[tuple[Lab, datetime | None]]:
    """Each is laid out as a lab is, and named for the time of its making."""
    for folder in sorted(lab.store.glob("backups/*/.dltlab")):
        made = None
        with suppress(ValueError):
            stamp = folder.parent.name.partition("-")[2]
            made = datetime.strptime(stamp, "%Y%m%d-%H%M%S").astimezone()
        yield Lab(folder.parent), made


def asked_for(erasures: Sequence[Erasure]) -> Iterator[Erasure]:
    return (erasure for erasure in erasures if erasure.cause in _ASKED_FOR)
