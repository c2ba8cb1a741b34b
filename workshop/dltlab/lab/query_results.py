"""The folders in which a server keeps whole results, for as long as it shows them."""

import json
import os
import shutil
import tempfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from dltlab.catalog.lab import Lab
from dltlab.lab.reach import Erasure, Reach
from dltlab.lab.table_copies import asked_for

_TABLES_READ = "tables.json"


def new_folder(lab: Lab, tables_read: Collection[str] = ()) -> Path:
    """Only its user can read it. Its name tells which process it belongs to.

    Without `tables_read`, its rows may come from any table.
    """
    remove_abandoned(lab)
    (lab.store / "results").mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=lab.store / "results"))
    (folder / _TABLES_READ).write_text(json.dumps(list(tables_read)))
    return folder


def remove_abandoned(lab: Lab) -> None:
    """What a server that was killed has left."""
    for folder in lab.store.glob("results/*"):
        owner = folder.name.partition("-")[0]
        if not (owner.isdecimal() and psutil.pid_exists(int(owner))):
            shutil.rmtree(folder, ignore_errors=True)


def erase(reach: Reach, erasures: Sequence[Erasure]) -> None:
    """A result is no `.arrow` file until its script ends, so the script's own DROP spares it."""
    if erased := {name for erasure in asked_for(erasures) for name in erasure.datasets}:
        remove_abandoned(reach.lab)
        for file in reach.lab.store.glob("results/*/*.arrow"):
            with suppress(FileNotFoundError):  # its server has just discarded it
                tables_read = json.loads(file.with_name(_TABLES_READ).read_text())
                if not tables_read or erased.intersection(tables_read):
                    file.unlink()
