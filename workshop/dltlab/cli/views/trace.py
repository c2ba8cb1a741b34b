"""The rows that meet a condition, in each dataset in turn."""

from collections.abc import Sequence

from rich.text import Text

from dltlab.catalog.names import short_names
from dltlab.cli import terminal
from dltlab.cli.views.excerpts import mention_left_out, show_excerpt, show_with_condition
from dltlab.errors import did_you_mean
from dltlab.events import GraphResolved, Rows, spare_names
from dltlab.rows.conditions import Condition
from dltlab.rows.tracing import Step, Trace
from dltlab.values.text import count_of

_COLUMNS_LISTED = 8


def show_trace(trace: Trace) -> None:
    spare_names(GraphResolved(datasets=tuple(step.info for step in trace.steps)), terminal.redactor)
    terminal.show(Text.assemble("Rows where ", terminal.plain(trace.condition.text, "cyan")))
    names, left_out = short_names([step.info.name for step in trace.steps]), []
    for step in trace.steps:
        terminal.say()
        name = terminal.name(names[step.info.name], "bold")
        terminal.show(Text.assemble(name, (f"  {step.info.kind}  ", "dim"), _count(step)))
        if step.missing_column:
            terminal.say(_nearest(step.missing_column, step.known_columns), "dim", "  ")
        left_out += _show_sample(step.sample, trace.condition.columns_among(step.sample.columns))
        if step.dropped_by and step.sample.rows:
            terminal.say()
        for rule, count in step.dropped_by.items():
            _show_drop(step, rule, count)
        if step.dropped_by:
            left_out += _show_dropped(trace, step)
    if left_out or trace.problem:
        terminal.say()
    mention_left_out(left_out)
    if trace.problem:
        terminal.say(f"Some counts are lacking. {terminal.with_hint(trace.problem)}", "yellow")


def document(trace: Trace) -> dict[str, object]:
    """With its secrets hidden already: the names in it must stay true."""
    redactor = terminal.redactor

    def records(sample: Rows) -> object:
        rows = [dict(zip(sample.columns, row, strict=True)) for row in sample.rows]
        return redactor.document(rows, "rows")

    return {
        "condition": redactor.text(trace.condition.text),
        "datasets": [
            {
                "name": str(step.info.name),
                "kind": step.info.kind,
                "matching": step.matching,
                "dropped_by": step.dropped_by,
                "missing_column": step.missing_column and redactor.column(step.missing_column),
                "uncounted": step.uncounted,
                "rows": records(step.sample),
                "dropped_rows": records(step.dropped_sample),
                "used_spark": step.is_from_spark,
            }
            for step in trace.steps
        ],
        "incomplete": trace.problem and redactor.text(trace.problem.message),
    }


def _count(step: Step) -> Text:
    if step.missing_column:
        return terminal.plain(f"has no column {step.missing_column}", "yellow")
    if step.matching is None:
        return Text(f"not counted: {step.uncounted}", "yellow")
    return Text(count_of(step.matching, "row"), "green") if step.matching else Text("no rows")


def _nearest(missing: str, known: list[str]) -> str:
    more = " and more" if len(known) > _COLUMNS_LISTED else ""
    listing = f"It has {', '.join(known[:_COLUMNS_LISTED])}{more}." if known else ""
    return did_you_mean(missing, known) or listing


def _show_drop(step: Step, rule: str, count: int | None) -> None:
    said = "Perhaps some" if count is None else f"{count:,}"
    line = Text.assemble((f"  {said} dropped by ", "yellow"), terminal.name(rule, "cyan"))
    conditions = {known.name: known.condition for known in step.info.rules}
    show_with_condition(line, conditions.get(rule, ""), 4)


def _show_dropped(trace: Trace, step: Step) -> list[str]:
    columns = step.dropped_sample.columns
    rules = [rule.condition for rule in step.info.rules if rule.name in step.dropped_by]
    seen = [name for rule in rules for name in Condition(rule).columns_among(columns)]
    return _show_sample(step.dropped_sample, trace.condition.columns_among(columns) + seen, seen)


def _show_sample(sample: Rows, important: list[str], marked: Sequence[str] = ()) -> list[str]:
    rows = [dict(zip(sample.columns, row, strict=True)) for row in sample.cells()]
    return show_excerpt(rows, important, marked=marked)
