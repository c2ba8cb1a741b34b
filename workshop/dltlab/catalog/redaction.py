"""Keeps secrets out of sight, in whatever is shown or logged."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from dltlab.catalog.names import TableName

# Ends text that had to be cut before it could be redacted.
CUT = " [...]"
HIDDEN = "[REDACTED]"

_Span = tuple[int, int]
_WORD = re.compile(r"\w")
_ELLIPSES = ("...", "…")
_SHORTEST_PIECE = 4
# Less of a number or of an encoding would be met by chance.
_SHORTEST_CODE = 8
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z_]{0,15}")
_TRUE_FIELDS = {
    *("type", "time", "status", "state", "kind", "action", "blame", "code", "execution_state"),
    *("name", "full_name", "dataset", "reader", "inputs", "flow", "partition_columns", "file"),
    *("update_id", "pipeline_id", "pipeline_name", "event_log"),
}


class Redactor:
    """Hides secrets in text. Names stay true, since people and programs go on to use them."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        values = list(values)
        # Output comes a line at a time, and an error may quote a value or only its key part.
        self._forms = {
            form
            for value in values
            for part in [value, *value.splitlines(), *re.findall(r"Key=([^;]+)", value)]
            for form in _spellings(part)
            if form and (part == value or len(part.strip()) >= _SHORTEST_PIECE)
        }
        self._encodings = {form for value in values for form in _encodings(value)}
        self._spared = {HIDDEN}

    def __bool__(self) -> bool:
        return bool(self._forms)

    def spare(self, names: Iterable[str]) -> None:
        """From here on, a secret is left alone where it is only a part of one of these names."""
        self._spared = self._spared | {
            name for name in names if any(form in name for form in self._forms)
        }

    def spare_tables(self, tables: Iterable[TableName]) -> None:
        self.spare(n for t in tables for n in (str(t), f"{t.schema}.{t.name}", t.name, t.schema))

    def text(self, text: str, cut_marks: Sequence[str] = ()) -> str:
        """Also hides the beginning of a secret that was cut short at CUT or one of the marks."""
        found = [span for form in self._forms for span in _spans(form, text)]
        found = found and self._outside_names(found, text)
        found += [span for form in self._encodings for span in _spans(form, text)]
        for mark in (CUT, *cut_marks):
            found += _beginnings(self._forms, text, mark, 1 if mark == CUT else _SHORTEST_PIECE)
            found += _beginnings(self._encodings, text, mark, _SHORTEST_CODE)
        pieces, position = [], 0
        for start, end in sorted(found):
            if start >= position:
                pieces += [text[position:start], HIDDEN]
            position = max(position, end)
        return "".join(pieces) + text[position:]

    def number(self, value: int | float | Decimal) -> Any:
        """Text takes the place of a number that is a secret, such as a PIN."""
        text = str(value)
        forms = (form for form in self._forms if len(form) >= _SHORTEST_PIECE)
        is_secret = any(f == text or (len(f) >= _SHORTEST_CODE and f in text) for f in forms)
        return HIDDEN if is_secret else value

    def column(self, name: str) -> str:
        """Spark names a column after its expression, so `lit(password)` makes a name of a secret.

        That is hidden, unless the secret is a plain word, which any column may be called.
        """
        for form in sorted(self._forms, key=len, reverse=True):
            if not _PLAIN_WORD.fullmatch(form):
                alone = rf"\b{form}\b" if re.fullmatch(r"\w+", form) else re.escape(form)
                name = re.sub(alone, HIDDEN, name)
        return name

    def document(self, value: Any, field: str = "") -> Any:
        """An event, a document of `--json` or a Jupyter message, or one `field` of it.

        Whatever is not known to be a name or a word of ours is taken for free text.
        """
        if field in _TRUE_FIELDS:
            return value
        if field == "columns":
            return _with_texts(value, self.column, str)
        if field == "rows" and isinstance(value, list | tuple):
            return [self._row(row) for row in value]
        if field in ("text", "data"):  # printed by `show()` or pandas, which cut cells short
            return self._row(value, _ELLIPSES)
        if field in ("properties", "expected", "found"):
            return _with_texts(value, self.text, self.text)
        if isinstance(value, dict):
            return {key: self.document(item, key) for key, item in value.items()}
        if isinstance(value, list | tuple):
            are_tables = field == "results"
            return [
                self.document(item, "rows" if are_tables and isinstance(item, list) else "")
                for item in value
            ]
        return self.text(value) if isinstance(value, str) else value

    def _row(self, row: Any, cut_marks: Sequence[str] = ()) -> Any:
        def cell(value: Any) -> Any:
            return _with_texts(value, lambda t: self.text(t, cut_marks), self.text, self.number)

        if isinstance(row, dict):
            return {self.column(name): cell(value) for name, value in row.items()}
        return cell(row)

    def _outside_names(self, found: list[_Span], text: str) -> list[_Span]:
        parts_of_names = {
            (start + first, start + last)
            for name in self._spared
            for start, end in _spans(name, text)
            if name == HIDDEN or not _WORD.search(text[start - 1 : start] + text[end : end + 1])
            for form in self._forms - {name}
            for first, last in _spans(form, name)
        }
        return [span for span in found if span not in parts_of_names]


def cut_short(text: str, longest: int) -> str:
    """For text that has not been redacted yet."""
    return text if len(text) <= longest else text[:longest] + CUT


def _spellings(text: str) -> set[str]:
    escaped = [json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text)]
    # A column of JSON text, in a row that is written as JSON.
    escaped.append(json.dumps(escaped[1][1:-1], ensure_ascii=False))
    in_csv = text.replace('"', '""')
    spellings = {text, in_csv, quote(text, safe=""), *(each[1:-1] for each in escaped)}
    # A message that begins with it may be continued in lower case.
    return spellings if _PLAIN_WORD.fullmatch(text) else spellings | {text[:1].lower() + text[1:]}


def _encodings(text: str) -> set[str]:
    """As a binary value is written: in hex by Spark, and in base64 in JSON."""
    data = text.encode(errors="replace")
    forms = {data.hex(" ").upper(), data.hex().upper()} if len(data) >= _SHORTEST_PIECE else set()
    # Base64 takes three bytes at a time, so the spelling depends on how many come before.
    for skipped in range(3):
        whole = data[skipped:][: len(data[skipped:]) // 3 * 3]
        forms.add(base64.b64encode(whole).decode())
    return {
        form for form in {*forms, base64.b64encode(data).decode()} if len(form) >= _SHORTEST_CODE
    }


def _beginnings(forms: set[str], text: str, mark: str, shortest: int) -> Iterator[_Span]:
    for end, _ in _spans(mark, text):
        for form in forms:
            earliest = max(end - len(form) + 1, 0)
            for offset, _ in _spans(form[:shortest], text[earliest:end]):
                if form.startswith(text[earliest + offset : end]):
                    yield earliest + offset, end


def _spans(part: str, text: str) -> Iterator[_Span]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start, start + len(part)


def _with_texts(
    value: Any,
    of_text: Callable[[str], str],
    of_key: Callable[[str], str],
    of_number: Callable[[float], Any] = lambda number: number,
) -> Any:
    def changed(item: Any) -> Any:
        return _with_texts(item, of_text, of_key, of_number)

    if isinstance(value, dict):
        return {of_key(k) if isinstance(k, str) else k: changed(item) for k, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(changed, value))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return of_number(value)
    return of_text(value) if isinstance(value, str) else value
