"""How a user has sorted and filtered a result. Columns go by position, since names may repeat."""

from typing import Literal

from msgspec import Struct

Comparison = Literal["=", "!=", "<", "<=", ">", ">="]
Search = Literal["contains", "not contains", "startswith", "endswith"]
Operator = Comparison | Search | Literal["is null", "is not null"]


class Sort(Struct, frozen=True, forbid_unknown_fields=True):
    """NULL is the least of values, as in Spark's ORDER BY."""

    column: int
    is_descending: bool = False


class FilterCondition(Struct, frozen=True, forbid_unknown_fields=True):
    operator: Operator
    # As it was typed.
    value: str = ""


class Filter(Struct, frozen=True, forbid_unknown_fields=True):
    column: int
    conditions: tuple[FilterCondition, ...]
    joined_by: Literal["AND", "OR"] = "AND"


class GridView(Struct, frozen=True, forbid_unknown_fields=True):
    sort: tuple[Sort, ...] = ()
    # A row has to pass them all.
    filters: tuple[Filter, ...] = ()
