"""What the page's script needs to draw a chart, and the chart of a dataset's quality."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal

from msgspec import Struct

from dltlab.events import Rule, UpdateStarted
from dltlab.events.results import DatasetResult
from dltlab.rows.charts import MOST_SERIES

ChartKind = Literal["bar", "line", "scatter"]
Scale = Literal["category", "integer", "number", "date", "timestamp"]
# Its place on each axis, and the exact text of each. Without a y, a line has a gap there.
Mark = tuple[float, float | None, str, str]
_UPDATES_CHARTED = 12


class Series(Struct):
    name: str
    marks: list[Mark]


class Chart(Struct, kw_only=True, rename="camel"):
    label: str
    kind: ChartKind
    scale: Scale
    series: list[Series]
    # A mark's x is then a position in this list.
    categories: list[str] = []
    # Added to each x. A browser's numbers cannot tell large integers apart.
    origin: str = "0"
    has_legend: bool = False
    # Whether any mark stands for several rows, and a sentence that says so.
    is_combined: bool = False
    combining: str = ""
    omissions: list[str] = []


def quality_chart(
    past: Iterable[tuple[UpdateStarted, DatasetResult]], rules: Sequence[Rule]
) -> Chart | None:
    """`past` is newest first."""
    judged = list(islice(((s, r) for s, r in past if has_judged(r)), _UPDATES_CHARTED + 1))
    shown = judged[:_UPDATES_CHARTED][::-1]
    if len(shown) < 2:
        return None
    times = [start.time.astimezone() for start, _ in shown]
    is_one_day = times[0].date() == times[-1].date()

    def failures(rule: Rule) -> Iterator[Mark]:
        for position, (_, result) in enumerate(shown):
            if (then := result.expectations.get(rule.name)) and then.failed is not None:
                remark = "" if then.condition == rule.condition else ", of an earlier condition"
                time = f"{times[position]:%Y-%m-%d %H:%M:%S %Z}"
                yield position, then.failed, time, f"{then.failed:,}{remark}"

    series = [Series(rule.name, list(failures(rule))) for rule in rules]
    which = f"the last {len(shown)} updates" if len(judged) > len(shown) else "each update"
    label = f"Failures in {which} that judged rows"
    if len(series) > MOST_SERIES:
        series.sort(key=lambda each: -sum(mark[1] or 0 for mark in each.marks))
        label += f", for the {MOST_SERIES} of {len(series)} expectations with the most"
    return Chart(
        label=label,
        kind="bar",
        scale="category",
        series=series[:MOST_SERIES],
        categories=[f"{time:%H:%M:%S}" if is_one_day else f"{time:%b %d %H:%M}" for time in times],
        has_legend=True,
    )


def has_judged(result: DatasetResult) -> bool:
    return any(rule.passed or rule.failed for rule in result.expectations.values())
