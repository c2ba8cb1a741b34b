"""A result's column, and what Spark can do with its type."""

import json
import re
from dataclasses import dataclass
from typing import Literal, get_args

import pyarrow
from pyarrow import types

from dltlab.catalog.delta.type_names import Field, column_type
from dltlab.rows.results.view import Comparison, Search
from dltlab.values.arrow import SparkType

ColumnKind = Literal[
    "integer", "decimal", "float", "text", "boolean", "date", "timestamp", "interval", "binary",
    "nested", "other",
]  # fmt: skip

_KINDS: dict[str, ColumnKind] = {
    "byte|short|integer|long": "integer",
    "decimal.*": "decimal",
    "float|double": "float",
    "string|(var)?char.*": "text",
    "boolean": "boolean",
    "date": "date",
    "timestamp(_ntz)?": "timestamp",
    "interval .+": "interval",
    "binary": "binary",
}
_UNORDERED = re.compile("variant|interval|geo.*")
_COLLATIONS = "__COLLATIONS"


@dataclass(frozen=True)
class Column:
    # In Spark's JSON.
    declared: Field
    field: pyarrow.Field

    @property
    def name(self) -> str:
        return str(self.declared["name"])

    @property
    def type(self) -> str:
        """As SQL writes it."""
        return column_type(self.declared) + (f" collate {self.collation}" if self.collation else "")

    @property
    def spark_type(self) -> SparkType:
        """None if only the text of its values is held."""
        own = self.declared["type"]
        return None if types.is_string(self.field.type) and _kind_of(own) != "text" else own

    @property
    def kind(self) -> ColumnKind:
        return _kind_of(self.spark_type)

    @property
    def is_number(self) -> bool:
        return self.kind in ("integer", "decimal", "float")

    @property
    def collation(self) -> str | None:
        """Of a column of text whose order is not that of its bytes."""
        named = self.declared["metadata"].get(_COLLATIONS, {}).values()
        return next((name.rpartition(".")[2] for name in named if self.kind == "text"), None)

    @property
    def char_width(self) -> int | None:
        found = re.fullmatch(r"char\((\d+)\)", column_type(self.declared))
        return int(found[1]) if found else None

    @property
    def is_sortable(self) -> bool:
        if self.kind == "nested" and _COLLATIONS in json.dumps(self.declared):
            return False
        return _has_order(self.spark_type)

    @property
    def operators(self) -> tuple[str, ...]:
        """Those that a filter on it may use. A nested value is searched in its text."""
        if self.kind in ("nested", "other"):
            return ("contains", "not contains", "is null", "is not null")
        searches = get_args(Search) if self.kind == "text" else ()
        return (*searches, *get_args(Comparison), "is null", "is not null")


def _kind_of(data_type: SparkType) -> ColumnKind:
    if isinstance(data_type, dict):
        return "nested"
    matching = (kind for names, kind in _KINDS.items() if re.fullmatch(names, data_type or ""))
    return next(matching, "other")


def _has_order(data_type: SparkType) -> bool:
    match data_type:
        case {"sqlType": inner} | {"elementType": inner}:
            return _has_order(inner)
        case {"fields": fields}:
            return all(_has_order(field["type"]) for field in fields)
    return isinstance(data_type, str) and not _UNORDERED.fullmatch(data_type)
