"""Which values meet a condition. As in SQL, the answer for NULL is NULL."""

import math
from decimal import ROUND_FLOOR, Decimal
from typing import TypeAlias

import pyarrow
import pyarrow.compute as pc
from pyarrow import types

from dltlab.rows.results.columns import Column
from dltlab.rows.results.literals import EXACTLY, literal
from dltlab.rows.results.ordering import sort_key
from dltlab.rows.results.view import FilterCondition

Values: TypeAlias = pyarrow.ChunkedArray

_SEARCHES = {
    "contains": pc.match_substring,
    "not contains": lambda values, text: pc.invert(pc.match_substring(values, text)),
    "startswith": pc.starts_with,
    "endswith": pc.ends_with,
}
# From whether each value is less than the one that was typed, and whether it is equal.
_COMPARISONS = {
    "=": lambda _, equal: equal,
    "!=": lambda _, equal: pc.invert(equal),
    "<": lambda less, _: less,
    "<=": pc.or_,
    ">": lambda less, equal: pc.invert(pc.or_(less, equal)),
    ">=": lambda less, _: pc.invert(less),
}


def meeting(condition: FilterCondition, column: Column, values: Values) -> Values:
    if search := _SEARCHES.get(condition.operator):
        return search(values, condition.value)
    typed = literal(condition.value, column)
    if isinstance(typed, bytes) and (width := column.char_width):
        # Spark pads the shorter side.
        width = max(width, len(condition.value))
        values, typed = pc.utf8_rpad(values, width), condition.value.ljust(width).encode()
    keys = pyarrow.chunked_array(map(sort_key, values.chunks))
    return _COMPARISONS[condition.operator](*_less_and_equal(keys, typed))


def _less_and_equal(keys: Values, typed: object) -> tuple[Values, Values]:
    if isinstance(typed, float) and math.isnan(typed):
        # To Spark it equals itself, and is above every number.
        return pc.invert(pc.is_nan(keys)), pc.is_nan(keys)
    nearest = _nearest(typed, keys.type) if isinstance(typed, Decimal) else typed
    scalar = pyarrow.scalar(nearest, keys.type)
    if not isinstance(typed, Decimal) or nearest == typed:
        return pc.less(keys, scalar), pc.equal(keys, scalar)
    is_less = pc.less_equal if typed > nearest else pc.less  # type: ignore[operator]
    return is_less(keys, scalar), pc.not_equal(keys, keys)


def _nearest(number: Decimal, kind: pyarrow.DataType) -> Decimal | int:
    """The value of the type at or below the number, or else its least."""
    if types.is_integer(kind):
        bound = Decimal(2 ** (kind.bit_width - 1))
        return math.floor(max(-bound, min(number, bound - 1)))
    greatest = Decimal(10**kind.precision - 1).scaleb(-kind.scale, EXACTLY)
    within = max(greatest.copy_negate(), min(number, greatest))
    return within.quantize(greatest, ROUND_FLOOR, EXACTLY)
