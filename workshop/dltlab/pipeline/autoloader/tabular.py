"""The formats whose files each say which columns they have.

Spark reads a folder with one schema, so it would put a reordered CSV's values in the wrong
columns. Here each file is read by its own layout, chosen through `_metadata.file_path`.
"""

import hashlib
import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from dltlab.errors import SourceError, unsupported
from dltlab.pipeline.autoloader.reading import (
    Folder,
    Parsed,
    any_of,
    file_path,
    literal_path,
    variant_map,
    widened,
)


class OtherFormat(SourceError):
    pass


@dataclass(frozen=True)
class Layout:
    files: list[str]
    schema: T.StructType


class TabularReader(ABC):
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        groups = defaultdict(list)
        for file, local in folder.files.items():
            try:
                groups[self.signature(local)].append(file)
            except (OSError, OtherFormat):
                if not folder.options.flag("ignoreCorruptFiles", default=False):
                    raise
        self.layouts = [self._layout(signature, files) for signature, files in groups.items()]
        self._check_merging()

    @abstractmethod
    def signature(self, file: Path) -> str:
        """Equal for files with the same columns."""

    @abstractmethod
    def read_schema(self, files: Sequence[str]) -> T.StructType: ...

    @abstractmethod
    def open(self) -> DataFrame: ...

    @abstractmethod
    def cells(self, layout: Layout) -> dict[str, Column]:
        """Where each of the layout's columns is, in the opened rows."""

    def typed(self, cell: Column, data_type: T.DataType) -> Column:
        return cell.try_cast(data_type)

    def leftover(self, cell: Column) -> Column:
        return as_variant(cell)

    def examine(self, file: str) -> T.StructType:
        return self.read_schema([literal_path(file)])

    def infer(self, files: Sequence[str]) -> T.StructType:
        return widened(layout.schema for layout in self.layouts if set(layout.files) & set(files))

    def parse(self, schema: T.StructType) -> Parsed:
        is_exact = self.folder.options.is_case_sensitive
        own_name = {name if is_exact else name.lower(): name for name in schema.names}
        known = {name.lower() for name in schema.names}
        sources: dict[str, list[Column]] = defaultdict(list)
        strays: dict[str, list[Column]] = defaultdict(list)
        new_columns = []
        for layout in self.layouts:
            is_in_layout = self.holds_row(layout)
            for name, cell in self.cells(layout).items():
                target = own_name.get(name if is_exact else name.lower())
                (sources[target] if target else strays[name]).append(F.when(is_in_layout, cell))
            if any(name.lower() not in known for name in layout.schema.names):
                new_columns.append(is_in_layout)

        values, leftovers = {}, {}
        for field in schema:
            if field.name not in sources:
                values[field.name] = F.lit(None).cast(field.dataType)
                continue
            cell = F.coalesce(*sources[field.name])
            values[field.name] = self.typed(cell, field.dataType)
            misfit = values[field.name].isNull()
            leftovers[field.name] = F.when(misfit, self.leftover(cell))
        for name, cells in strays.items():
            leftovers[name] = self.leftover(F.coalesce(*cells))
        is_unlisted = ~file_path().isin(list(self.folder.files))
        has_leftovers = any_of(left.isNotNull() for left in leftovers.values())
        return Parsed(
            self.open(),
            values,
            variant_map(leftovers),
            any_of(new_columns),
            is_unlisted,
            has_leftovers=has_leftovers,
        )

    def holds_row(self, layout: Layout) -> Column:
        """By the shorter list, which each column repeats. An unlisted file stops the read."""
        others = sorted(self.folder.files.keys() - set(layout.files))
        if len(others) >= len(layout.files):
            return file_path().isin(layout.files)
        return ~file_path().isin(others) if others else F.lit(True)

    def _check_merging(self) -> None:
        options = self.folder.options
        if options.has_schema or options.flag("mergeSchema", default=True):
            return
        # Once a stream has its columns, the evolution mode says what becomes of others.
        kinds = {frozenset(layout.schema.names) for layout in self.layouts if layout.schema.names}
        if len(kinds) > 1 and self.folder.memory.columns_json is None:
            raise unsupported(
                "`mergeSchema` = `false` for files whose columns differ",
                "Leave it out to get the columns of all, or give a schema.",
            ).about("mergeSchema")

    def _layout(self, signature: str, files: list[str]) -> Layout:
        paths = [literal_path(file) for file in files]
        return Layout(files, remembered(self.folder, signature, lambda: self.read_schema(paths)))


def remembered(folder: Folder, signature: str, read: Callable[[], T.StructType]) -> T.StructType:
    key = hashlib.sha256(f"{folder.options.for_spark}{signature}".encode()).hexdigest()
    known = folder.memory.layouts
    if key not in known:
        known[key] = read().json()
    return T.StructType.fromJson(json.loads(known[key]))


def as_variant(cell: Column) -> Column:
    wrapped = F.variant_get(F.to_variant_object(F.array(cell)), "$[0]", "variant")
    return F.when(cell.isNotNull(), wrapped)


def version_of(file: Path) -> str:
    status = file.stat()
    return f"{file.name} {status.st_size} {status.st_mtime_ns}"
