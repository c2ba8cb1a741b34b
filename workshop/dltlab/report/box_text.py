"""The text in the graph's boxes, cut to fit. No browser measures it, so widths are generous."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import accumulate
from math import ceil

from dltlab.events import DatasetInfo, Status
from dltlab.events.results import DatasetResult
from dltlab.report.layers import layer_of

# Pixels, which agree with the fonts in figures.css and the positions in figures.html.
_LETTER, _WIDE_LETTER = 7.6, 13.0
_PADDING, _MARK, _COUNT = 9, 20, 54
_LONGEST_NAME, _LONGEST_OUTSIDE_NAME = 38 * _LETTER, 28 * _LETTER
_NARROWEST, _NARROWEST_WITH_CHANGES = 180, 208


@dataclass(frozen=True)
class BoxLine:
    """Monospaced text."""

    text: str = ""

    @property
    def forced_width(self) -> int | None:
        """Other scripts come from fonts of any width, so the drawing sets theirs."""
        return None if self.text.replace("…", "").isascii() else ceil(_width(self.text))


@dataclass(frozen=True)
class BoxText:
    name: BoxLine
    # Of a file from outside the pipeline, its folder. Of a table, its catalog and schema.
    place: BoxLine = BoxLine()
    kind: str = ""
    flaw: str = ""
    outcome: str = ""
    # All of it, uncut, for a screen reader.
    description: str = ""


def width_for(name: str, info: DatasetInfo | None, is_compact: bool) -> int:
    """Of a box. It does not depend on counts, so that a live graph keeps its shape."""
    if info is None:
        widest = _width(name) if is_compact else max(map(_width, _split(name)))
        return ceil(min(widest, _LONGEST_OUTSIDE_NAME)) + 2 * _PADDING
    width = ceil(min(_width(name), _LONGEST_NAME)) + _MARK + 2 * _PADDING
    if is_compact:
        return width + _COUNT
    has_changes = any(flow.captures_changes for flow in info.flows)
    return max(width, _NARROWEST_WITH_CHANGES if has_changes else _NARROWEST)


def outside_text(name: str, width: int, is_compact: bool) -> BoxText:
    room = width - 2 * _PADDING
    place, last = ("", name) if is_compact else _split(name)
    return BoxText(_cut(last, room, kept_start=0 if is_compact else 0.5), _cut(place, room, 0))


def dataset_text(name: str, dataset: DatasetResult, width: int, is_compact: bool) -> BoxText:
    info, room = dataset.info, width - 2 * _PADDING
    warned = sum(part.warned for part in dataset.counts) if info.kind != "view" else 0
    dropped = dataset.rows_dropped
    flaw = f"{dropped:,} dropped" if dropped else f"{warned:,} warned" if warned else ""
    kind = f"private {info.kind}" if info.private else str(info.kind)
    outcome = dataset.outcome or dataset.status.lower()
    description = ", ".join(filter(None, (name, layer_of(info), kind, outcome, flaw)))
    if is_compact:
        rows = dataset.rows_written if dataset.rows_upserted is None else dataset.rows_upserted
        is_counted = rows is not None and dataset.status in (Status.RUNNING, Status.COMPLETED)
        count = _fitted((f"{rows:,}" if is_counted else "") + (" !" if flaw else ""), _COUNT - 4)
        line = _cut(name, room - _MARK - _COUNT)
        return BoxText(line, flaw=flaw, outcome=count, description=description)
    short = info.kind.replace("materialized", "mat.").replace("streaming table", "streaming")
    flaw = _fitted(flaw, room - _prose_width(f"{short} "))
    return BoxText(
        _cut(name, room - _MARK),
        kind=kind if _prose_width(f"{kind} {flaw}") <= room else short,
        flaw=flaw,
        outcome=_fitted(outcome, room),
        description=description,
    )


def _split(name: str) -> tuple[str, str]:
    """A path's folder and its last part, or a table's schema and its name."""
    parts = re.fullmatch(r"(.*)/([^/]+)/*", name) or re.fullmatch(r"(\w+\.\w+)\.([^.]+)", name)
    return (parts[1], parts[2]) if parts else ("", name)


def _cut(text: str, room: float, kept_start: float = 0.5) -> BoxLine:
    """By default from the middle, since names differ at either end."""
    if _width(text) <= room:
        return BoxLine(text)

    def fitting(letters: str, share: float) -> int:
        return sum(end <= (room - _LETTER) * share for end in accumulate(map(_width, letters)))

    start, end = fitting(text, kept_start), fitting(text[::-1], 1 - kept_start)
    return BoxLine(f"{text[:start]}…{text[len(text) - end :]}")


def _fitted(text: str, room: float) -> str:
    """If it is too wide, its numbers are given in thousands or millions, rounded down."""

    def rounded(number: re.Match[str]) -> str:
        whole, *groups = number[0].split(",")
        tenths = f".{groups[0][0]}" if len(whole) == 1 else ""
        return whole + tenths + "KMBTPE"[len(groups) - 1]

    return text if _prose_width(text) <= room else re.sub(r"\d+(,\d{3})+", rounded, text)


def _width(text: str) -> float:
    if text.isascii():
        return len(text) * _LETTER
    letters = (each for each in text if not unicodedata.combining(each))
    return sum(
        _WIDE_LETTER if unicodedata.east_asian_width(c) in "WF" else _LETTER for c in letters
    )


def _prose_width(text: str) -> float:
    """In DejaVu Sans, the widest of the fonts that systems use for their interface."""
    widths = {" ,.il": 3.7, "!frt": 4.8, "sz": 6.1, "mwM": 11.2}
    return sum(next((w for some, w in widths.items() if c in some), 7.35) for c in text)
