"""A failed check's two sides, expected and found, made fit to compare by eye."""

from collections.abc import Callable
from dataclasses import dataclass

from dltlab.course.judge import Verdict, summarised
from dltlab.values.arrow import Row
from dltlab.values.text import cell_text, count_of


@dataclass(frozen=True)
class Sides:
    # Expected and found in a few words. None where the rows or a problem say it better.
    briefs: tuple[str, str] | None
    # The rows that are on one side only.
    expected: list[list[object]]
    found: list[list[object]]
    remarks: list[str]


def sides_of(verdict: Verdict, redact: Callable[[str], str]) -> Sides:
    is_tabular = isinstance(verdict.expected, list) and isinstance(verdict.found, list)
    quoted, briefs = _columns_to_quote(verdict), None
    if not verdict.problems and not is_tabular:
        briefs = (
            _brief(verdict.expected, verdict.missing, quoted, redact),
            _brief(verdict.found, verdict.unexpected, quoted, redact),
        )
    differing = verdict.missing + verdict.unexpected
    is_single_value = len(verdict.columns) == 1 and len(differing) == 2
    is_cut = verdict.more_missing or verdict.more_unexpected
    if not differing or (is_single_value and not (is_tabular or is_cut)):
        return Sides(briefs, [], [], [])
    unshown = {"expected": verdict.more_missing, "found": verdict.more_unexpected}
    more = [f"{count:,} more {side}" for side, count in unshown.items() if count]
    remarks = [f"Not shown: {' and '.join(more)}."] if more else []
    remarks += ["Values in quotes are text."] if quoted else []
    expected = [_with_quotes(row, quoted) for row in verdict.missing]
    found = [_with_quotes(row, quoted) for row in verdict.unexpected]
    return Sides(briefs, expected, found, remarks)


def _columns_to_quote(verdict: Verdict) -> list[int]:
    """Those whose text could pass for another value: a number, NULL, or text with less space."""
    quoted = []
    for position, values in enumerate(zip(*verdict.missing, *verdict.unexpected, strict=False)):
        texts = [value for value in values if isinstance(value, str)]
        has_others = len(texts) + values.count(None) < len(values)
        if any(has_others or text in ("", "NULL") or text != text.strip() for text in texts):
            quoted.append(position)
    return quoted


def _with_quotes(row: Row, quoted: list[int]) -> list[object]:
    return [f"'{v}'" if isinstance(v, str) and n in quoted else v for n, v in enumerate(row)]


def _brief(
    summary: object, differing: tuple[Row, ...], quoted: list[int], redact: Callable[[str], str]
) -> str:
    if isinstance(summary, list):
        return count_of(len(summary), "row") if summary else "nothing"
    if isinstance(summary, bool):
        return "yes" if summary else "no"
    if summary is None:
        return "nothing"
    if isinstance(summary, int):
        return f"{summary:,}"
    # The summary is JSON. Where it stands for one value, show the value itself.
    own = (_with_quotes(row, quoted)[0] for row in differing if summarised([row]) == summary)
    return cell_text(next(own, summary), redact)
