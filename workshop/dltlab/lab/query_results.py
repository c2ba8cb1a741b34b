"""The folders in which a server keeps whole results, for as long as it shows them."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import psutil

from dltlab.catalog.lab import Lab
from dltlab.lab.reach import Erasure, Reach
from dltlab.lab.table_copies import asked_for

# A result takes this name once its query has ended, so that a script may drop one table and
# still show another.
FINISHED = "rows.arrow"


def new_folder(lab: Lab) -> Path:
    """Only its user can read it. Its name tells which process it belongs to."""
    remove_abandoned(lab)
    (lab.store / "results").mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=lab.store / "results"))


def remove_abandoned(lab: Lab) -> None:
    """What a server that was killed has left."""
    for folder in lab.store.glob("results/*"):
        owner = folder.name.partition("-")[0]
        if not (owner.isdecimal() and psutil.pid_exists(int(owner))):
            shutil.rmtree(folder, ignore_errors=True)


def erase(reach: Reach, erasures: Sequence[Erasure]) -> None:
    """A query may have read any table, so every result goes."""
    if any(asked_for(erasures)):
        remove_abandoned(reach.lab)
        for file in reach.lab.store.glob(f"results/*/{FINISHED}"):
            file.unlink(missing_ok=True)
