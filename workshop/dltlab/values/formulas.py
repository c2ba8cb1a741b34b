"""A spreadsheet runs a cell that begins like a formula."""

import re

# Spreadsheets skip spaces before these signs, and some take their full-width forms too.
_FORMULA = re.compile(r"[\t\r\n]|[\s\0\ufeff]*[-+=@\uff0d\uff0b\uff1d\uff20]")


def as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell
