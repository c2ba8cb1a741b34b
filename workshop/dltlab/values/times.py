"""Dates, timestamps and intervals, of which Spark holds a far wider range than Python."""

import re
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dltlab.values.kinds import Spelled
from dltlab.values.text import spark_text

_MICROS = {"day": 86_400_000_000, "hour": 3_600_000_000, "minute": 60_000_000, "second": 1_000_000}
_MONTHS = {"year": 12, "month": 1}
# The calendar repeats every 400 years, weekdays included.
_CYCLE_YEARS, _CYCLE_DAYS = 400, 146_097
_CYCLE_MICROS = _CYCLE_DAYS * _MICROS["day"]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?(\d\d?))?(?::?(\d\d))?")


def date_value(days: int) -> date | Spelled:
    moment, years = _within_range(days * _MICROS["day"])
    if MINYEAR <= moment.year + years <= MAXYEAR:
        return moment.date().replace(year=moment.year + years)
    text = _moved(str(moment.date()), years)
    return Spelled(text, text)


def timestamp_value(micros: int, zone: str | None, *, is_aware: bool) -> Spelled:
    """The value is in UTC, and the text in the session's `zone`."""
    moment, years = _within_range(micros)
    shown_in = _time_zone(zone or "UTC")
    text = _moved(spark_text(moment.astimezone(shown_in or UTC)), years)
    if shown_in is None:
        text += " UTC"
    if not is_aware:
        moment = moment.replace(tzinfo=None)
    if MINYEAR <= moment.year + years <= MAXYEAR:
        return Spelled(moment.replace(year=moment.year + years), text)
    return Spelled(_moved(moment.isoformat(), years), text)


def year_month_interval(months: int, type_name: str) -> Spelled:
    years, rest = divmod(abs(months), 12)
    digits = {"interval year": years, "interval month": abs(months)}.get(type_name)
    text = _literal(months, f"{years}-{rest}" if digits is None else str(digits), type_name)
    return Spelled(text, text)


def day_time_interval(micros: int, type_name: str) -> Spelled:
    units, words = list(_MICROS), type_name.split()
    digits, rest = "", abs(micros)
    for unit in units[units.index(words[1]) : units.index(words[-1]) + 1]:
        amount, rest = divmod(rest, _MICROS[unit])
        separator = "" if not digits else " " if unit == "hour" else ":"
        digits += str(amount) if unit == "day" else f"{separator}{amount:02}"
    fraction = _fraction(rest) if words[-1] == "second" else ""
    return Spelled(timedelta(microseconds=micros), _literal(micros, digits + fraction, type_name))


def calendar_interval(months: int, days: int, micros: int) -> Spelled:
    years, months_left = divmod(abs(months), 12)
    minutes, rest = divmod(abs(micros), _MICROS["minute"])
    seconds, rest = divmod(rest, _MICROS["second"])
    parts = [
        (months, years, "years"),
        (months, months_left, "months"),
        (days, abs(days), "days"),
        (micros, minutes // 60, "hours"),
        (micros, minutes % 60, "minutes"),
        (micros, f"{seconds}{_fraction(rest)}", "seconds"),
    ]
    said = [f"{_sign(whole)}{part} {unit}" for whole, part, unit in parts if str(part) != "0"]
    text = " ".join(said) or "0 seconds"
    return Spelled(text, text)


def days_in(text: str) -> int:
    """Reads a date as `date_value` writes it."""
    nearer, cycles = _nearer(text)
    return (date.fromisoformat(nearer) - _EPOCH.date()).days + cycles * _CYCLE_DAYS


def micros_in(text: str, zone: str | None) -> int:
    """Reads a timestamp, which is in `zone` unless it has an offset. With no zone, it has none."""
    nearer, cycles = _nearer(re.sub(" UTC$", "Z", text))
    moment = datetime.fromisoformat(nearer)
    if zone is None or moment.tzinfo is None:
        moment = moment.replace(tzinfo=_time_zone(zone or "UTC"))
    if moment.tzinfo is None:
        raise ValueError(f"{text} needs an offset")
    return (moment - _EPOCH) // timedelta(microseconds=1) + cycles * _CYCLE_MICROS


def interval_in(text: str, type_name: str) -> Decimal:
    """Reads the literal, or only what it quotes. Gives months or microseconds."""
    units, words = _MONTHS if type_name.endswith(tuple(_MONTHS)) else _MICROS, type_name.split()
    names = list(units)
    sizes = list(units.values())[names.index(words[1]) : names.index(words[-1]) + 1]
    quoted = re.sub(f"^interval '(.*)' {' '.join(words[1:])}$", r"\1", text.lower())
    amounts = re.split("[- :]", quoted.removeprefix("-"))
    if not all(re.fullmatch(r"\d+(\.\d+)?", amount) for amount in amounts):
        raise ValueError(text)
    total = sum((Decimal(n) * size for n, size in zip(amounts, sizes, strict=True)), Decimal())
    return -total if quoted.startswith("-") else total


def _nearer(text: str) -> tuple[str, int]:
    """The text with a year that Python can hold, and the cycles by which that was moved back."""
    found = re.fullmatch(r"([+-]?\d{4,7})(-.*)", text)
    if found is None:
        raise ValueError(text)
    cycles = (int(found[1]) - _EPOCH.year) // _CYCLE_YEARS
    cycles -= max(-3, min(cycles, 3))
    return f"{int(found[1]) - cycles * _CYCLE_YEARS:04}{found[2]}", cycles


def _within_range(micros: int) -> tuple[datetime, int]:
    """A moment that Python can hold, and the years to add to it.

    Only a moment before any time zone's history, or long after it, is moved.
    """
    cycles = micros // _CYCLE_MICROS
    cycles -= max(-3, min(cycles, 3))
    return _EPOCH + timedelta(microseconds=micros - cycles * _CYCLE_MICROS), cycles * _CYCLE_YEARS


def _moved(text: str, years: int) -> str:
    year = int(text[:4]) + years
    return (f"{year:04}" if 0 <= year <= MAXYEAR else f"{year:+05}") + text[4:]


def _time_zone(name: str) -> tzinfo | None:
    """None for a name that only Java knows, such as PST."""
    if name in ("UTC", "Z"):
        return UTC
    if offset := _OFFSET.fullmatch(name):
        hours, minutes, seconds = (int(offset[1] + part) for part in offset.groups("0")[1:])
        return timezone(timedelta(hours=hours, minutes=minutes, seconds=seconds))
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError:
        return None


def _literal(amount: int, digits: str, type_name: str) -> str:
    return f"INTERVAL '{_sign(amount)}{digits}' {type_name.removeprefix('interval ').upper()}"


def _sign(amount: int) -> str:
    return "-" if amount < 0 else ""


def _fraction(micros: int) -> str:
    return f".{micros:06}".rstrip("0").rstrip(".")
