"""The rows that broke a rule, under the rules that they broke."""

from collections.abc import Sequence
from itertools import groupby
from shlex import quote

from rich.text import Text

from dltlab.catalog.violations import ROWS_KEPT
from dltlab.cli import terminal
from dltlab.cli.views.excerpts import json_row, mention_left_out, show_excerpt, show_with_condition
from dltlab.rows.broken import Broken, Offender
from dltlab.values.text import count_of

_OUTCOMES = {
    "kept": ("Kept", "bold"),
    "dropped": ("Dropped", "bold yellow"),
    "failed": ("Failed the update", "bold red"),
}


def show_violations(broken: Broken, most: int, *, is_one_rule: bool) -> None:
    spare_names(broken)
    title = terminal.plain(broken.dataset, "bold")
    if not broken.rules:
        terminal.show(title + "  has no rules, so no row can break one.")
        terminal.say("Give it one with `@dlt.expect`, or `CONSTRAINT ... EXPECT` in SQL.", "dim")
        return
    what = broken.rules[0].name if is_one_rule else "a rule"
    rows = count_of(broken.total, "row") if broken.total else "no row"
    terminal.show(title + terminal.name(f"  {rows} broke {what}"))
    if broken.earlier:
        when = f"{broken.earlier.astimezone():%Y-%m-%d %H:%M}"
        terminal.say(f"In the update of {when}, the last that gave it rows.", "dim")
    terminal.say()
    _show_rules(broken)
    shown = broken.sample(most)
    left_out = show_offenders(broken, shown, 2)
    remarks = _remarks(broken, len(shown), is_one_rule)
    if remarks or left_out:
        terminal.say()
    mention_left_out(left_out)
    for remark in remarks:
        terminal.say(remark, "dim")


def show_offenders(broken: Broken, rows: Sequence[Offender], indent: int) -> list[str]:
    """Returns the columns for which there was no room."""
    spare_names(broken)
    left_out = []
    for (outcome, rules), alike in groupby(rows, lambda row: (row.outcome, row.rules)):
        group = list(alike)
        seen = broken.columns_seen(group)
        terminal.say()
        label = Text.assemble(" " * indent, _OUTCOMES[outcome], ", and broke ")
        terminal.show(label + terminal.name(", ".join(rules), "cyan"))
        left_out += show_excerpt([row.values for row in group], seen, indent, marked=seen)
    return left_out


def command_for(broken: Broken) -> str:
    return f"dltlab violations {quote(broken.dataset.name)}"


def spare_names(broken: Broken) -> None:
    terminal.redactor.spare_tables([broken.dataset])
    terminal.redactor.spare(rule.name for rule in broken.rules)


def document(broken: Broken) -> dict[str, object]:
    """With its secrets hidden already: the names in it must stay true."""
    redactor = terminal.redactor
    values = redactor.document([json_row(row.values) for row in broken.rows], "rows")
    return {
        "table": str(broken.dataset),
        "total": broken.total,
        "rows": [
            {"values": cells, "rules": row.rules, "outcome": row.outcome}
            for row, cells in zip(broken.rows, values, strict=True)
        ],
        "rules": [
            {"name": rule.name, "action": rule.action, "failed": rule.failed}
            | {"condition": redactor.text(rule.condition), "columns": columns}
            for rule in broken.rules
            for columns in [list(map(redactor.column, broken.looked_at.get(rule.name, ())))]
        ],
        "truncated": len(broken.rows) < broken.total,
        "erased": broken.is_erased,
        "update_id": broken.update_id,
    }


def _show_rules(broken: Broken) -> None:
    counts = [f"{rule.failed:,}" for rule in broken.rules]
    width, name_width = max(map(len, counts)), max(len(rule.name) for rule in broken.rules)
    for rule, count in zip(broken.rules, counts, strict=True):
        line = Text.assemble(
            (f"  {count:>{width}}  ", "yellow" if rule.failed else "dim"),
            terminal.name(rule.name.ljust(name_width), "cyan"),
            f"  {rule.action}",
        )
        show_with_condition(line, rule.condition, width + 6)


def _remarks(broken: Broken, shown: int, is_one_rule: bool) -> list[str]:
    remarks, kept = [], len(broken.rows)
    if shown < kept:
        narrower = "" if is_one_rule or len(broken.rules) == 1 else ", or --rule NAME"
        remarks.append(f"{shown:,} of {broken.total:,} rows. For more, add --limit N{narrower}.")
    if kept < broken.total and broken.is_erased:
        remarks.append(
            f"{'Only ' + f'{kept:,}' if kept else 'None'} of the rows can be shown. When rows were "
            "deleted or changed, here or in a related table, the copies that could be of "
            "the same people were erased. The counts are as they were."
        )
    elif kept < broken.total:
        remarks.append(
            f"There were more than the {kept:,} that were saved: the limit is {ROWS_KEPT:,} for "
            "each rule. The counts are exact."
        )
    if any(row.outcome == "failed" for row in broken.rows):
        remarks.append(
            "Nothing of that batch was written, and a stream reads no further than this."
        )
    return remarks
