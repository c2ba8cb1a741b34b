"""The graph and data quality of an update, and the same counts for a preview."""

from collections.abc import Callable, Iterable
from shlex import quote

from rich.text import Text
from rich.tree import Tree

from dltlab.catalog.names import TableName
from dltlab.cli import terminal
from dltlab.cli.views.rows import show_cells, show_rows
from dltlab.events import GraphResolved, Previewed, RuleResult, Status, spare_names
from dltlab.events.results import DatasetResult, UpdateResult, percentage
from dltlab.values.text import count_of

MARKS = {
    Status.QUEUED: Text("·", "dim"),
    Status.RUNNING: Text("…", "cyan"),
    Status.COMPLETED: Text("✓", "green"),
    Status.FAILED: Text("✗", "red"),
    Status.SKIPPED: Text("-", "yellow"),
    Status.EXCLUDED: Text("-", "dim"),
}
_DEEPEST_BRANCH = 8
_STOPPED_BY_RULE = "EXPECTATION_VIOLATION"


def show_graph(update: UpdateResult, title: str = "Graph") -> None:
    """Each dataset hangs under its deepest input, and names the others."""
    _spare_names(update)
    terminal.heading(title)
    names = update.short_names
    top = Tree("", hide_root=True, guide_style="dim")
    sources: dict[str, Tree] = {}
    placed: dict[TableName, tuple[int, Tree]] = {}
    for name, dataset in update.datasets.items():
        info = dataset.info
        outside = map(terminal.redactor.text, info.outside_inputs)
        others = [*(names[other] for other in info.inputs), *outside]
        deepest = max(
            filter(placed.__contains__, info.inputs), key=lambda n: placed[n][0], default=None
        )
        depth, parent = 0, top
        if deepest and placed[deepest][0] < _DEEPEST_BRANCH:
            depth, parent = placed[deepest]
            others.remove(names[deepest])
        elif not info.inputs and others:
            source = others.pop(0)
            parent = sources[source] = sources.get(source) or top.add(terminal.plain(source, "dim"))
        kind = f"private {info.kind}" if info.private else info.kind
        label = MARKS[dataset.status] + " " + terminal.name(names[name], "bold")
        details = Text.assemble(("  " + kind, "dim"), ("  " + dataset.outcome).rstrip())
        fits = 6 + 4 * depth + len(label) + len(details) <= terminal.out.width
        label = Text.assemble(label, "" if fits else "\n", details)
        if others:
            reads = "reads" if parent is top else "also reads"
            label += terminal.name(f"\n  {reads} " + ",\n    ".join(others), "dim")
        placed[name] = (depth + 1, parent.add(label))
    terminal.show_whole(top, 2)
    if any(dataset.reused for dataset in update.datasets.values()):
        terminal.say(
            "A reused table was left as it is: its query, rules and input are unchanged.",
            "dim",
            "  ",
        )


def show_quality(
    update: UpdateResult,
    title: str = "Data quality",
    *,
    is_exhaustive: bool = False,
    after_each: Callable[[DatasetResult], None] | None = None,
) -> None:
    _spare_names(update)
    shown = {
        update.short_names[name]: dataset
        for name, dataset in update.datasets.items()
        if (dataset.counts and dataset.info.rules) or is_exhaustive
    }
    if shown:
        terminal.heading(title)
    for name, dataset in shown.items():
        terminal.show(Text.assemble("  ", terminal.name(name, "bold"), "  ", _totals(dataset)))
        if dataset.counts and dataset.info.rules:
            _show_rules(dataset.expectations.values(), 4)
            _explain_overlap(dataset)
        if after_each:
            after_each(dataset)


def point_to_violations(update: UpdateResult) -> None:
    names = [
        update.short_names[name]
        for name, dataset in update.datasets.items()
        if any(rule.failed for rule in dataset.expectations.values())
        or (dataset.info.rules and dataset.problem and dataset.problem.code == _STOPPED_BY_RULE)
    ]
    if names:
        table = quote(names[0]) if len(names) == 1 else "TABLE"
        terminal.say(f"To see the rows that broke a rule: `dltlab violations {table}`", "dim", "  ")


def show_preview(preview: Previewed) -> None:
    totals = f"{count_of(preview.rows_in_all, 'row')}, {preview.dropped:,} dropped"
    terminal.heading(f"{preview.dataset.name}: {totals}")
    show_rows(preview.sample.columns, preview.sample.cells())
    if preview.sample.is_cut:
        terminal.say(f"The first {len(preview.sample.rows):,} are shown.", "dim")
    if preview.rules:
        terminal.say()
        _show_rules(preview.rules, 2)
    for rule in preview.rules:
        if rule.action == "fail" and rule.failed:
            terminal.say(f"`{rule.name}` would stop a real update.", "yellow")


def _spare_names(update: UpdateResult) -> None:
    graph = GraphResolved(datasets=tuple(dataset.info for dataset in update.datasets.values()))
    spare_names(graph, terminal.redactor)
    if update.start:
        spare_names(update.start, terminal.redactor)


def _totals(dataset: DatasetResult) -> str:
    written, dropped = dataset.rows_written, dataset.rows_dropped or 0
    if not dataset.counts:
        return f"no counts ({dataset.status.lower()})"
    if written is None:
        return f"{dataset.outcome}, {dropped:,} dropped"
    rate = f", write rate {percentage(written, written + dropped)}" if written + dropped else ""
    return f"{written:,} written, {dropped:,} dropped{rate}"


def _show_rules(rules: Iterable[RuleResult], indent: int) -> None:
    rows = []
    for rule in rules:
        passed, failed = rule.passed or 0, rule.failed or 0
        rows.append(
            [
                terminal.name(rule.name),
                Text(rule.action),
                Text(f"{passed:,}"),
                Text(f"{failed:,}", "yellow" if failed else ""),
                Text(percentage(failed, passed + failed) if passed + failed else ""),
            ]
        )
    titles = ("Expectation", "Action", "Passed", "Failed", "Failed %")
    show_cells([Text(title, "dim") for title in titles], rows, range(2, len(titles)), indent)


def _explain_overlap(dataset: DatasetResult) -> None:
    failures = sum(r.failed or 0 for r in dataset.expectations.values() if r.action == "drop")
    if failures > (dropped := dataset.rows_dropped or 0):
        terminal.say(
            f"{failures:,} failures dropped {count_of(dropped, 'row')}: a row that breaks "
            "more than one rule counts under each, and is dropped once.",
            "dim",
            indent="    ",
        )
