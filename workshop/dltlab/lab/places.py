"""Every place in a lab, what it keeps of a user's values, and how they leave it.

Erasure and redaction walk this list, and a test fails on a file that belongs to no entry.
Outside the lab, the engine keeps no log of queries unless DLTLAB_ENGINE_DEBUG asks for one.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePath

from dltlab.catalog.lab import Lab
from dltlab.catalog.redaction import Redactor
from dltlab.catalog.secrets import Secrets
from dltlab.lab import (
    delta_log,
    kept_rows,
    query_results,
    report_file,
    table_copies,
    trash,
    update_logs,
    update_stamps,
)
from dltlab.lab.reach import Erasure, Reach
from dltlab.lab.removals import Removal

_TABLE, _STATE = ".dltlab/tables/*", ".dltlab/tables/*/_dltlab"


@dataclass(frozen=True)
class Place:
    name: str
    # Relative to the lab. A `*` matches across folders, and the first entry to match counts.
    patterns: tuple[str, ...]
    # What it keeps, and what becomes of that.
    account: str
    erase: Callable[[Reach, Sequence[Erasure]], None] | None = None
    redact: Callable[[Lab, Redactor], None] | None = None


def _erase_in_backups(reach: Reach, erasures: Sequence[Erasure]) -> None:
    table_copies.erase_in_backups(reach, erasures)
    for backup, _ in table_copies.backups_of(reach.lab):
        update_logs.erase(Reach(backup), erasures)


def _redact_in_backups(lab: Lab, redactor: Redactor) -> None:
    for backup, _ in table_copies.backups_of(lab):
        update_logs.redact(backup, redactor)


PLACES = (
    Place(
        "kept violations",
        (".dltlab/violations/*",),
        "Rows that broke a rule. They go when rows leave their table or one upstream of it, "
        "unless their key shows that a feed's delete was not theirs. They never hold a secret.",
        kept_rows.erase,
        kept_rows.redact,
    ),
    Place(
        "update logs",
        (".dltlab/updates/*", ".dltlab/event_logs/*"),
        "Messages that quote rows, which lose them at an erasure or a user's VACUUM in their "
        "pipeline. The event log's tables are built from these, and the page shows them. What "
        "source prints is never stored.",
        update_logs.erase,
        update_logs.redact,
    ),
    Place(
        "the report",
        (report_file.NAME,),
        "Samples of rows. It is withdrawn at an erasure or a user's VACUUM in its pipeline. One "
        "that was written elsewhere, with --out, is its user's own.",
        report_file.erase,
        report_file.redact,
    ),
    Place(
        "backups",
        (".dltlab/backups/*",),
        "The tables, updates and files that the tutor replaced. A pipeline's tables go when a user "
        "edits, drops or vacuums their namesakes. Files, and tables made by hand, are the user's.",
        _erase_in_backups,
        _redact_in_backups,
    ),
    Place(
        "probe results",
        (".dltlab/probes/*",),
        "What a lesson's source made of the course's files, and of any table that it joins.",
        table_copies.erase_probes,
    ),
    Place(
        "hidden logs",
        (f"{_STATE}/changes*",),
        "Change capture's changes. It clears them itself: a deleted row leaves only its key and "
        "sequence value, and a user's edit or VACUUM leaves only what the target can still need.",
    ),
    Place(
        "staging tables",
        (f"{_STATE}/detour*",),
        "Rows on their way to a table with computed columns. Each update ends by emptying them.",
    ),
    Place(
        "stamps",
        (".dltlab/stamps/*", ".dltlab/checks/*"),
        "The names and versions of what each update and each lesson's last check were made from, "
        "and which checks passed. No rows. One whose paths hold a secret is removed.",
        redact=update_stamps.redact,
    ),
    Place(
        "the trash",
        (".dltlab/trash/*",),
        "Files that were deleted or replaced in the page, kept for Undo, and an upload on its way "
        "in. A data file goes at a user's VACUUM of a table that it may have fed, and at the DROP "
        "of one that was read from its volume. Source is the user's own words.",
        trash.erase,
    ),
    Place(
        "query results",
        (".dltlab/results/*",),
        "The whole result of the page's last query and preview, as Spark gave it. It goes with the "
        "next one, when the server ends, and when a user edits, drops or vacuums a table that it "
        "may come from.",
        query_results.erase,
    ),
    Place(
        "abandoned work",
        (f"{_TABLE}/_batches/*", f"{_TABLE}/_temporary/*", ".dltlab/*.part"),
        "The batch that a sink's function was given, and a table or file that was being written, "
        "when a command was cut short. They go at the next edit or VACUUM.",
        table_copies.erase_abandoned_work,
    ),
    Place(
        "checkpoints",
        (f"{_STATE}/checkpoints/*",),
        "File names, and the rows or keys that a join, an aggregate or a deduplication remembers. "
        "As on Databricks, only a watermark or a full refresh clears that state.",
    ),
    Place(
        "flows' notes",
        tuple(
            f"{_STATE}/{topic}/*"
            for topic in (
                "autoloader",
                "capture",
                "definition",
                "empties-detour",
                "once",
                "reuse",
                "snapshot",
                "vacuum",
            )
        ),
        "Schemas, file names, digests, counts and a snapshot's version, and no rows.",
    ),
    Place(
        "Delta logs",
        (f"{_TABLE}/_delta_log/*",),
        "Each file's least and greatest values, and each statement's conditions. They go at the "
        "VACUUM that removes those files. Partition values are in file names, and stay until "
        "Delta cleans its log up, as all of this does on Databricks.",
        delta_log.erase,
    ),
    Place(
        "tables",
        tuple(f"{_TABLE}{end}" for end in (".parquet", ".bin", ".crc", "-" + "[0-9a-f]" * 10)),
        "The rows themselves. As on Databricks, earlier versions hold them until a VACUUM. So does "
        "the folder that a rebuilt table had before, which is kept for `diff`.",
        table_copies.erase_earlier_folders,
    ),
    Place(
        "events in the hub",
        (".dltlab/hub/*",),
        "What the user has sent. As in Event Hubs, no statement on a table reaches it.",
    ),
    Place(
        "the user's settings and typing",
        (".dltlab/secrets/*", ".dltlab/last-run/*", ".dltlab/drafts/*", ".dltlab/catalog/*"),
        "Secrets, configuration, unsaved source, and tables' definitions: the user's own words.",
    ),
    Place(
        "the course's data and progress",
        tuple(
            f".dltlab/{name}"
            for name in ("download/*", "samples/*", "progress.json", "course.txt", "class/*")
        ),
        "Public or made-up data, the names of checks, and answers to the lessons' questions.",
    ),
    Place(
        "bookkeeping",
        tuple(f".dltlab/{name}" for name in (".gitignore", "*.lock", "busy.txt", "erasure/*")),
        "No values.",
    ),
    Place(
        "the user's files",
        ("[!.]*", ".[!d]*"),
        "Source, volumes, external tables, exports and hand-ins. As on Databricks, a landed file "
        "keeps its rows until its owner removes it.",
    ),
)


def place_of(path: PurePath) -> Place | None:
    """`path` is relative to the lab."""
    matching = (p for p in PLACES if any(fnmatchcase(str(path), each) for each in p.patterns))
    return next(matching, None)


def erase(lab: Lab, removals: Iterable[Removal]) -> None:
    reach = Reach(lab)
    erasures = reach.erasures(removals)
    for place in PLACES:
        if erasures and place.erase:
            place.erase(reach, erasures)


def redact(lab: Lab) -> None:
    """For when a value has become a secret."""
    redactor = Secrets(lab).redactor()
    for place in PLACES:
        if redactor and place.redact:
            place.redact(lab, redactor)
