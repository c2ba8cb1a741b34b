"""Values for people: as Spark's `show` writes them."""

import math
from collections.abc import Callable
from datetime import datetime, time
from decimal import Decimal

from dltlab.values.kinds import Pairs, Spelled

_LONGEST_CELL = 200
_ESCAPES = str.maketrans(
    {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f", "\b": r"\b", "\v": r"\v", "\a": r"\a"}
)


def spark_text(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case float():
            return _java_number(value)
        case Spelled():
            return value.text
        case Decimal():
            return f"{value:f}"
        case datetime():
            return f"{value.date()} {spark_text(value.time())}"
        case time():
            return value.isoformat("microseconds").rstrip("0").rstrip(".")
        case bytes():
            return f"[{value.hex(' ').upper()}]"
        case Pairs():
            return "{" + ", ".join(f"{spark_text(k)} -> {spark_text(v)}" for k, v in value) + "}"
        case dict():
            return "{" + ", ".join(map(spark_text, value.values())) + "}"
        case list():
            return "[" + ", ".join(map(spark_text, value)) + "]"
    return str(value)


def cell_text(value: object, redact: Callable[[str], str]) -> str:
    """One short line. Secrets go first, since part of one would not be recognised."""
    return shortened(redact(spark_text(value)), _LONGEST_CELL).translate(_ESCAPES)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}... ({len(text):,} characters)"


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _java_number(number: float) -> str:
    if not math.isfinite(number):
        return {"inf": "Infinity", "-inf": "-Infinity"}.get(str(number), "NaN")
    if number == 0 or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    digits, exponent = f"{Decimal(repr(number)):E}".split("E")
    whole, _, fraction = digits.partition(".")
    return f"{whole}.{fraction.rstrip('0') or '0'}E{int(exponent)}"
