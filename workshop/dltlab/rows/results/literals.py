"""Reads what was typed into a filter as a value of its column. A cell's own text always does."""

from decimal import ROUND_HALF_UP, Context, Decimal

import pyarrow

from dltlab.errors import DltlabError
from dltlab.rows.results.columns import Column
from dltlab.values import times

_MOST_DIGITS = 38
# Python's default would round a DECIMAL(38).
EXACTLY = Context(prec=2 * _MOST_DIGITS + 1)
_EXAMPLES = {
    "integer": "42",
    "decimal": "19.99",
    "float": "2.5 or NaN",
    "boolean": "true or false",
    "date": "2024-03-31",
    "timestamp": "2024-03-31 14:30:00+00:00",
    "binary": "[0A FF]",
}


def literal(text: str, column: Column) -> Decimal | float | bool | bytes:
    """In the form of the column's sort key."""
    try:
        return text.encode() if column.kind == "text" else _read(text.strip(), column)
    except (ValueError, ArithmeticError, KeyError):
        example = _EXAMPLES.get(column.kind)
        raise DltlabError(
            "INVALID_FILTER",
            f"`{text}` is not a value of `{column.name}`, whose type is {column.type.upper()}.",
            f"Type a value such as {example}." if example else "Type it as the cells show it.",
        ) from None


def _read(text: str, column: Column) -> Decimal | float | bool | bytes:
    kind = column.field.type
    match column.kind:
        case "float":
            return float(pyarrow.scalar(text).cast(kind).as_py())
        case "boolean":
            return {"true": True, "false": False}[text.lower()]
        case "binary":
            return bytes.fromhex(text.removeprefix("[").removesuffix("]"))
        case "date":
            return Decimal(times.days_in(text))
        case "timestamp":
            return Decimal(times.micros_in(text, kind.tz))
        case "interval":
            return times.interval_in(text, column.spark_type)
    if (number := Decimal(text)).is_nan():
        raise ValueError(text)
    if column.kind == "decimal" and number.is_finite() and number.adjusted() < _MOST_DIGITS:
        # Spark compares in a type that has room for the column's whole part, and rounds the rest.
        places = _MOST_DIGITS - (kind.precision - kind.scale)
        return number.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, EXACTLY)
    return number
