"""Brings the lab's copies of values in line with its tables and its secrets.

Each command does so when it opens the lab, and each job when it has ended.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.catalog.secrets import Secrets
from dltlab.catalog.tables import Catalog
from dltlab.catalog.violations import ViolationStore
from dltlab.errors import DltlabError
from dltlab.lab.removals import Cause, Seen, removals_since
from dltlab.records import from_json, to_json


class _Done(Struct, frozen=True):
    seen: Seen = Seen()
    secrets_changed: int = 0


def bring_up_to_date(lab: Lab, on_wait: Callable[[str], None] = lambda _: None) -> None:
    """Migrates a lab of an older format, and erases and redacts what is due."""
    if not (lab.exists and os.access(lab.store, os.W_OK)):
        return
    # A damaged entry must not stop the command that mends it. All is made up for afterwards.
    try:
        Catalog(lab).entries()
    except DltlabError:
        return
    if lab.is_outdated:
        from dltlab.lab.migration import migrate  # slow to import, and needed once

        migrate(lab, on_wait)
    before = _done(lab)
    removals, seen = removals_since(lab, before.seen)
    if not ViolationStore(lab).names():  # most of change capture's commits concern nothing else
        removals = [removal for removal in removals if removal.cause != Cause.FEED_UPSERT]
    done = _Done(seen, Secrets(lab).time_of_change())
    if done != before:
        with lab.erasure_lock():
            if removals or done.secrets_changed != before.secrets_changed:
                from dltlab.lab import places  # slow to import, and seldom needed

                places.erase(lab, removals)
                if done.secrets_changed != before.secrets_changed:
                    places.redact(lab)
            # Only now, so that the next command repeats what a kill has cut short.
            replace_file(progress_file(lab), to_json(done))


def seen_now(lab: Lab) -> Seen:
    """For a holder of rows outside the lab, to ask later what has been removed since."""
    return removals_since(lab, _done(lab).seen)[1]


def progress_file(lab: Lab) -> Path:
    """It is replaced each time that copies have been erased."""
    return lab.store / "erasure" / "progress.json"


def _done(lab: Lab) -> _Done:
    with suppress(FileNotFoundError, msgspec.DecodeError):  # then all is looked at again
        return from_json(progress_file(lab).read_bytes(), _Done)
    return _Done()
