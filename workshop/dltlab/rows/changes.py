"""What the last update changed in a table."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from dltlab.catalog.delta.log import Snapshot
from dltlab.catalog.delta.reader import read_snapshot
from dltlab.catalog.delta.type_names import Field, type_name
from dltlab.catalog.flow_state import FlowState
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Catalog, LastWrite, Table, delta_version
from dltlab.errors import DltlabError, did_you_mean, quoted
from dltlab.events import Status
from dltlab.rows.columns import field_named
from dltlab.rows.comparison import Compared, Record, RepeatedKey, Version, compare
from dltlab.rows.past import Past
from dltlab.values.kinds import Pairs
from dltlab.values.text import spark_text

_NOTHING = Compared(0, 0, 0, [], [], [])
_HISTORY_NOTE = (
    "The table keeps history, so each version of a key is a row: a new version counts as added, "
    "and the one that it ended as changed."
)


@dataclass(frozen=True)
class Changes:
    table: TableName
    update_id: str
    rows: Compared = _NOTHING
    key: list[str] = field(default_factory=list)
    # Each with its type.
    columns_added: dict[str, str] = field(default_factory=dict)
    columns_removed: dict[str, str] = field(default_factory=dict)
    # Each with its type before and after.
    types_changed: dict[str, tuple[str, str]] = field(default_factory=dict)
    # The update made the table.
    is_new: bool = False
    notes: list[str] = field(default_factory=list)
    # The table's columns, and then those that it has lost.
    fields: list[Field] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        columns = self.columns_added or self.columns_removed or self.types_changed
        return not (columns or self.rows.added or self.rows.removed or self.rows.changed)


def changes_of(lab: Lab, table: Table, key: Sequence[str] = (), most: int = 10) -> Changes:
    """With at most `most` rows of each kind as samples."""
    catalog, write = Catalog(lab), _last_write(table)
    folder = catalog.data_folder(table)
    chosen = _key_columns(table, key, read_snapshot(folder).fields)
    notes = []
    for start, dataset in Past(lab).of(table.name):
        if start.update_id == write.update_id:
            notes += ["That update failed on this table."] * (dataset.status == Status.FAILED)
            break
        if dataset.status == Status.COMPLETED:
            why = "its query, rules and input were the same" if dataset.reused else "no row was new"
            notes.append(f"The update left the table as it was: {why}.")
            return Changes(table.name, start.update_id, key=chosen, notes=notes)
        notes = ["The latest update did not write this table. This is the last one that did."]
    if write.version_after is None:
        notes.append("That update was cut short, or is still running. This is what it has written.")
    elif delta_version(folder) > write.version_after:
        notes.append("The table has had other writes since, which are not counted here.")

    before, after = _versions(catalog, table, write)
    old, new = before.table.fields, after.table.fields
    changes = Changes(
        table.name,
        write.update_id,
        columns_added=_only_in(new, old),
        columns_removed=_only_in(old, new),
        types_changed={
            now["name"]: (type_name(was["type"]), type_name(now["type"]))
            for now in new
            if (was := field_named(now["name"], old))
            and type_name(was["type"]).lower() != type_name(now["type"]).lower()
        },
        is_new=not old,
        notes=notes,
        fields=new + [each for each in old if not field_named(each["name"], new)],
    )
    if changes.is_new:
        before = Version(folder, Snapshot(new, []))
    if not chosen:
        return _by_own_key(changes, catalog, table, before, after, most)
    for name in chosen:
        if not (field_named(name, before.table.fields) and field_named(name, new)):
            message = f"`{name}` cannot be the key: it is not there both before and after."
            raise DltlabError("INVALID_KEY", message, "Choose another, or leave out --key.")
    try:
        return replace(changes, key=chosen, rows=compare(before, after, chosen, most))
    except RepeatedKey as repeated:
        raise _not_unique(chosen, repeated) from None


def changed_cells(before: Record, after: Record) -> dict[str, tuple[object, object]]:
    """Among the columns that both have."""
    old = {name.lower(): value for name, value in before.items()}
    pairs = {name: (old[name.lower()], new) for name, new in after.items() if name.lower() in old}
    return {name: (was, now) for name, (was, now) in pairs.items() if not _is_same(was, now)}


def _is_same(old: object, new: object) -> bool:
    if old is None or new is None:
        return old is new
    if isinstance(old, Pairs) and isinstance(new, Pairs):
        old, new = (sorted(map(list, pairs), key=spark_text) for pairs in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_is_same(old[name], new[name]) for name in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_is_same, old, new))
    return spark_text(old) == spark_text(new) or (type(old) is not type(new) and old == new)


def _last_write(table: Table) -> LastWrite:
    name = table.name.name
    if table.query:
        hint = "Compare the tables that it reads."
        raise DltlabError("EXPECT_TABLE_NOT_VIEW", f"`{name}` is a view, and stores no rows.", hint)
    if table.last_write:
        return table.last_write
    if table.owner is None:
        raise DltlabError(
            "NOTHING_TO_COMPARE",
            f"No pipeline writes `{name}`, so no update has changed it.",
            f'For its own versions, run `dltlab sql "DESCRIBE HISTORY {table.name}"`.',
        )
    raise DltlabError(
        "NOTHING_TO_COMPARE",
        f"This lab has no record of what `{name}` was before its last update.",
        "The next update that writes the table will keep one.",
    )


def _versions(catalog: Catalog, table: Table, write: LastWrite) -> tuple[Version, Version]:
    gone = DltlabError(
        "NOTHING_TO_COMPARE",
        f"The files that `{table.name.name}` had at its last update are gone, as after a VACUUM.",
        "The next update that writes the table can be compared again.",
    )
    folder, earlier = catalog.data_folder(table), catalog.folder_before(table)
    try:
        after = Version(folder, read_snapshot(folder, write.version_after))
        if write.folder_before is None or write.version_before < 0:
            before = Version(folder, Snapshot([], []))
        elif earlier:
            before = Version(earlier, read_snapshot(earlier, write.version_before))
        else:
            raise gone
    except DltlabError as error:
        raise gone from error
    if not all(file.path.exists() for file in before.table.files + after.table.files):
        raise gone
    return before, after


def _by_own_key(
    changes: Changes, catalog: Catalog, table: Table, before: Version, after: Version, most: int
) -> Changes:
    """A change-capture target has a key. Other tables are compared as bags of rows."""
    ledger = json.loads(FlowState(catalog, table).recall("capture") or "{}")
    terms = ledger.get("captured_on") or {"keys": []}
    has_history = terms.get("scd_type") == 2
    names = [*terms["keys"], *(["__START_AT"] if has_history else [])]
    key = [found["name"] for name in names if (found := field_named(name, after.table.fields))]
    before, after = _without_common_files(before, after)
    notes = changes.notes
    if key and len(key) == len(names) and all(field_named(k, before.table.fields) for k in key):
        try:
            rows = compare(before, after, key, most)
            is_explained = has_history and rows.changed > 0
            return replace(
                changes, key=key, rows=rows, notes=notes + [_HISTORY_NOTE] * is_explained
            )
        except RepeatedKey:
            notes = [*notes, f"Some rows share their {quoted(key)}, so no key is used."]
    return replace(changes, rows=compare(before, after, [], most), notes=notes)


def _without_common_files(before: Version, after: Version) -> tuple[Version, Version]:
    """So that a stream's new rows are found without reading its old ones."""
    if before.table.fields != after.table.fields:
        return before, after
    old = {file.path: file for file in before.table.files}
    common = {file.path for file in after.table.files if old.get(file.path) == file}

    def rest(version: Version) -> Version:
        files = [file for file in version.table.files if file.path not in common]
        return Version(version.folder, Snapshot(version.table.fields, files))

    return rest(before), rest(after)


def _only_in(fields: list[Field], others: list[Field]) -> dict[str, str]:
    return {f["name"]: type_name(f["type"]) for f in fields if not field_named(f["name"], others)}


def _key_columns(table: Table, typed: Sequence[str], fields: list[Field]) -> list[str]:
    known, key = [each["name"] for each in fields], []
    for text in typed:
        for name in [text] if field_named(text, fields) else text.split(","):
            if (found := field_named(name.strip().strip("`"), fields)) is None:
                hint = did_you_mean(name, known) or f"It has {quoted(known)}."
                message = f"`{table.name.name}` has no column `{name.strip()}`."
                raise DltlabError("INVALID_KEY", message, hint)
            key.append(found["name"])
    return list(dict.fromkeys(key))


def _not_unique(key: list[str], repeated: RepeatedKey) -> DltlabError:
    values = {name.lower(): value for name, value in repeated.row.items()}
    shared = " and ".join(f"{name} = {spark_text(values[name.lower()])}" for name in key)
    return DltlabError(
        "INVALID_KEY",
        f"The key does not tell the rows apart: {'before' if repeated.is_before else 'after'} "
        f"the update, {repeated.times:,} of them have {shared}.",
        "Add --key for each further column that it takes, or leave it out to compare whole rows.",
    )
