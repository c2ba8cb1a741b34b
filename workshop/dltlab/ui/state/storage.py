"""A cheap summary of all that the lab stores, which differs when any of it does."""

from dataclasses import dataclass

from dltlab.catalog.lab import Lab
from dltlab.lab.stamps import Listing, Stamp, Versions, times_of
from dltlab.lab.upkeep import progress_file
from dltlab.project.source.folders import DATA_FOLDERS


@dataclass(frozen=True)
class Storage:
    tables: Stamp
    # Landed files, schemas, volumes, secrets, backups and the download.
    files: object
    # The updates' logs, which an erasure rewrites.
    history: object

    @property
    def table_names(self) -> list[str]:
        return [name for name, version in self.tables.tables.items() if version]


def storage_of(lab: Lab, versions: Versions) -> Storage:
    landed = versions.stamp(data=DATA_FOLDERS, listings=[Listing.SCHEMAS, Listing.SECRETS])
    return Storage(
        versions.stamp(tables=versions.table_names()),
        (landed, times_of([lab.store / "backups", lab.store / "download"])),
        times_of([lab.store / "updates", progress_file(lab), *lab.store.glob("catalog/*/*")]),
    )
