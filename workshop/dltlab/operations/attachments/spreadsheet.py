"""Rows as a CSV file, in which a spreadsheet finds no formula."""

import codecs
import re
from collections.abc import Iterable, Iterator

from dltlab.catalog.lab import Lab
from dltlab.catalog.secrets import Secrets
from dltlab.errors import DltlabError
from dltlab.operations.attachments import Attachment
from dltlab.rows.results.selection import SelectedRows
from dltlab.values.formulas import as_text
from dltlab.values.kinds import is_number
from dltlab.values.text import spark_text

_PLAIN_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def csv_attachment(lab: Lab, name: str, selection: SelectedRows) -> Attachment:
    """NULL is an empty field, and empty text is `""`."""
    result, redactor = selection.result, Secrets(lab).redactor()
    if result.is_cut:
        raise DltlabError(
            "RESULT_TOO_LARGE",
            "The page holds only a part of these rows, so the file would not be whole.",
            "Ask for fewer rows or columns, or store them in a table and download that.",
        )

    def field(value: object) -> str:
        if value is None:
            return ""
        text = redactor.text(spark_text(value)) if redactor else spark_text(value)
        return text if is_number(value) and _PLAIN_NUMBER.fullmatch(text) else _quoted(text)

    def lines() -> Iterator[bytes]:
        # Without the mark, Excel reads the file in the system's own encoding.
        yield codecs.BOM_UTF8 + _line(_quoted(redactor.column(c.name)) for c in result.columns)
        yield from (_line(map(field, row)) for row in selection.rows())

    return Attachment(f"{name}.csv", lines())


def _quoted(text: str) -> str:
    """Always, since some spreadsheets also split fields at a semicolon or a tab."""
    text = text if _PLAIN_NUMBER.fullmatch(text) else as_text(text)
    return '"' + text.replace('"', '""') + '"'


def _line(fields: Iterable[str]) -> bytes:
    return (",".join(fields) + "\r\n").encode(errors="replace")
