"""The rows that broke a dataset's rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dltlab.catalog.delta.type_names import Field
from dltlab.catalog.full_refresh import FULL_REFRESH_LOSES
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import Namespace, TableName, meant_by
from dltlab.catalog.tables import Catalog, Kind
from dltlab.catalog.violations import BrokenRule, Outcome, Violations, ViolationStore
from dltlab.errors import DltlabError, did_you_mean, quoted
from dltlab.events import Status
from dltlab.events.results import DatasetResult, UpdateResult
from dltlab.rows.conditions import Condition
from dltlab.rows.kept import fields_in, values_of
from dltlab.rows.past import Past

_GRAVEST_FIRST = ("failed", "dropped", "kept")


@dataclass(frozen=True)
class Offender:
    values: dict[str, object]
    rules: list[str]
    outcome: Outcome


@dataclass(frozen=True)
class Broken:
    dataset: TableName
    # All of the dataset's, or the one that was asked for.
    rules: list[BrokenRule] = field(default_factory=list)
    total: int = 0
    rows: list[Offender] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    # By rule.
    looked_at: dict[str, list[str]] = field(default_factory=dict)
    is_erased: bool = False
    update_id: str | None = None
    # When that update began, if a later one has judged no rows.
    earlier: datetime | None = None

    @property
    def columns(self) -> list[str]:
        return [each["name"] for each in self.fields]

    def sample(self, most: int, outcome: Outcome | None = None) -> list[Offender]:
        """Each set of broken rules in turn, so that a common one does not hide the rest."""
        seen: dict[tuple[str, ...], int] = {}
        turns = []
        for position, row in enumerate(self.rows):
            turn = seen[tuple(row.rules)] = seen.get(tuple(row.rules), 0) + 1
            if outcome in (None, row.outcome):
                turns.append((row.outcome != "failed", turn, position))
        chosen = [self.rows[position] for *_, position in sorted(turns)[:most]]
        return sorted(chosen, key=lambda row: (_GRAVEST_FIRST.index(row.outcome), row.rules))

    def columns_seen(self, rows: Sequence[Offender]) -> list[str]:
        """Those that the rules which these rows broke looked at."""
        seen = {name for row in rows for rule in row.rules for name in self.looked_at.get(rule, ())}
        return [name for name in self.columns if name in seen]


def find_dataset(lab: Lab, typed: str, preferred: Namespace | None = None) -> TableName:
    """As `Catalog.find`, but views count too, and tables that a rule kept from being written."""
    names = {table.name for table in Catalog(lab).tables()} | set(ViolationStore(lab).names())
    for update in Past(lab):
        names |= update.datasets.keys()
        break
    matches = meant_by(typed, sorted(names), preferred)
    if len(matches) == 1:
        return matches[0]
    if matches:
        message = f"`{typed}` could be {quoted(matches)}."
        raise DltlabError("AMBIGUOUS_TABLE", message, "Name it in full.")
    known = sorted({name.name for name in names})
    listing = f"It has {quoted(known)}." if known else "Build some with `dltlab run`."
    hint = did_you_mean(typed.split(".")[-1], known) or listing
    raise DltlabError("TABLE_OR_VIEW_NOT_FOUND", f"This lab has no table `{typed}`.", hint)


def broken_rows(lab: Lab, name: TableName, rule: str | None = None) -> Broken:
    """Those of the last update that gave the dataset rows."""
    kept, is_latest = ViolationStore(lab).get(name), True
    known: DatasetResult | None = None
    for start, dataset in Past(lab).of(name):
        if kept and kept.update_id == start.update_id:
            return _of(kept, rule, None if is_latest else start.time)
        known = known or dataset
        if dataset.status != Status.COMPLETED and not dataset.counts:
            is_latest = False
            continue
        is_whole = start.full_refresh or any(part.is_total for part in dataset.counts)
        has_rows = any(r.passed or r.failed for r in dataset.expectations.values())
        if not dataset.info.rules or ((is_whole or has_rows) and not (dataset.reused and kept)):
            return _without_rows(dataset, rule)
        is_latest = is_latest and dataset.reused
    if kept:
        return _of(kept, rule, None)
    if known and known.info.rules and not (known.counts or known.status == Status.COMPLETED):
        message = f"No update has got as far as `{name.name}`, so its rules have judged no rows."
        raise DltlabError("NO_UPDATE", message, "Run `dltlab run`.")
    return _without_rows(known, rule) if known else Broken(name, _chosen(name, [], rule))


def broken_in(lab: Lab, update: UpdateResult, name: TableName) -> Broken | None:
    """The rows behind this update's counts, if there are any."""
    dataset = update.datasets[name]
    kept = ViolationStore(lab).get(name) if dataset.info.rules else None
    if not (kept and kept.rows and update.start):
        return None
    counted = {rule.name: rule.failed for rule in dataset.expectations.values()}
    is_repeated = counted == {rule.name: rule.failed for rule in kept.rules}  # as by a reused table
    return (
        _of(kept, None, None) if is_repeated or kept.update_id == update.start.update_id else None
    )


def _of(kept: Violations, rule: str | None, earlier: datetime | None) -> Broken:
    rules, fields = _chosen(kept.dataset, kept.rules, rule), fields_in(kept.schema)
    columns = [each["name"] for each in fields]
    return Broken(
        dataset=kept.dataset,
        rules=rules,
        total=kept.total if rule is None else rules[0].failed,
        rows=[
            Offender(values_of(row.record, fields), row.rules, row.outcome)
            for row in kept.rows
            if rule is None or rules[0].name in row.rules
        ],
        fields=fields,
        looked_at={r.name: Condition(r.condition).columns_among(columns) for r in kept.rules},
        is_erased=kept.is_erased,
        update_id=kept.update_id,
        earlier=earlier,
    )


def _without_rows(dataset: DatasetResult, rule: str | None) -> Broken:
    name, counted = dataset.info.name, dataset.expectations.values()
    rules = [BrokenRule(r.name, r.action, r.condition, r.failed or 0) for r in counted]
    rules = _chosen(name, rules, rule)
    if any(each.failed for each in rules):
        only = "" if dataset.info.kind == Kind.VIEW else f" --refresh {name.name}"
        loss = "" if dataset.info.kind == Kind.MATERIALIZED_VIEW else f" {FULL_REFRESH_LOSES}"
        raise DltlabError(
            "ROWS_NOT_KEPT",
            f"Rows of `{name.name}` broke its rules, but this lab has only their counts.",
            f"To have them judged again, run `dltlab run --full-refresh{only}`.{loss}",
        )
    return Broken(name, rules)


def _chosen(dataset: TableName, rules: list[BrokenRule], typed: str | None) -> list[BrokenRule]:
    if typed is None:
        return rules
    exact = [rule for rule in rules if rule.name == typed]
    if found := exact or [rule for rule in rules if rule.name.lower() == typed.lower()]:
        return found[:1]
    names = [rule.name for rule in rules]
    hint = did_you_mean(typed, names) or f"It has {quoted(names) or 'no rules at all'}."
    raise DltlabError("RULE_NOT_FOUND", f"`{dataset.name}` has no rule `{typed}`.", hint)
