"""What the readers of the structured formats have in common."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.connect.session import SparkSession

from dltlab.pipeline.autoloader.memory import FolderMemory
from dltlab.pipeline.autoloader.options import Options
from dltlab.pipeline.frames.widening import wider

_NUMBERS = (T.IntegerType(), T.LongType(), T.DoubleType())


@dataclass(frozen=True)
class Folder:
    spark: SparkSession
    options: Options
    memory: FolderMemory
    # The local place of each file, by its path as `_metadata.file_path` gives it.
    files: dict[str, Path]
    # Opens the folder with a format, a schema and further options, as a stream if it is one.
    open: Callable[[str, T.StructType | None, dict[str, str]], DataFrame]


@dataclass(frozen=True)
class Parsed:
    """A folder's rows, and expressions over them."""

    rows: DataFrame
    values: dict[str, Column]
    # A map<string, variant> of what fits no column.
    leftovers: Column
    has_new_columns: Column
    # Whether the row's file came after the folder was listed.
    is_unlisted: Column
    # The text of a record that is not whole or well formed; else NULL.
    malformed: Column | None = None
    # Where that is far quicker to tell than to build their map.
    has_leftovers: Column | None = None


class Reader(Protocol):
    def infer(self, files: Sequence[str]) -> T.StructType: ...

    def examine(self, file: str) -> T.StructType:
        """The types of this one file."""

    def parse(self, schema: T.StructType) -> Parsed: ...


def file_path() -> Column:
    return F.col("_metadata.file_path")


def literal_path(file: str) -> str:
    """A listed file as a path that Spark takes for that file alone, and not for a glob."""
    return "".join(f"\\{char}" if char in "*?[]{}\\" else char for char in unquote(file))


def any_of(conditions: Iterable[Column]) -> Column:
    """As a balanced tree, since Spark takes only so many steps one on another."""
    listed = list(conditions)
    if len(listed) <= 1:
        return listed[0] if listed else F.lit(False)
    return any_of(listed[::2]) | any_of(listed[1::2])


def variant_map(entries: dict[str, Column]) -> Column:
    """Of the entries that are not NULL."""
    pairs = [part for name, value in entries.items() for part in (F.lit(name), value)]
    entire = F.create_map(*pairs) if pairs else F.expr("CAST(map() AS MAP<STRING, VARIANT>)")
    return F.map_filter(entire, lambda _, value: value.isNotNull())


def widened(schemas: Iterable[T.StructType]) -> T.StructType:
    """Every column under its first spelling, with a type that holds all of its values."""
    fields: dict[str, T.StructField] = {}
    for field in (field for schema in schemas for field in schema):
        known = fields.setdefault(field.name.lower(), T.StructField(field.name, field.dataType))
        types = (known.dataType, field.dataType)
        if known.name == field.name and types[0] != types[1]:
            are_numbers = all(data_type in _NUMBERS for data_type in types)
            known.dataType = max(types, key=_NUMBERS.index) if are_numbers else T.StringType()
    return T.StructType(list(fields.values()))


def grown(known: T.DataType, seen: T.DataType, *, widens: bool = False) -> T.DataType:
    """Adds the columns that are new. One that is known keeps its type, unless that may widen."""
    if isinstance(known, T.ArrayType) and isinstance(seen, T.ArrayType):
        return T.ArrayType(grown(known.elementType, seen.elementType, widens=widens))
    if not (isinstance(known, T.StructType) and isinstance(seen, T.StructType)):
        return (wider(known, seen) if widens else None) or known
    fields = {field.name.lower(): field for field in known}
    for field in seen:
        old = fields.get(field.name.lower(), field)
        data_type = grown(old.dataType, field.dataType, widens=widens)
        fields[field.name.lower()] = T.StructField(old.name, data_type)
    return T.StructType(list(fields.values()))
