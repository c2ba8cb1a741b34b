"""CSV and Parquet, whose files each say which columns they have.

Spark reads a folder with one schema, so it would put a reordered CSV's values in the wrong
columns. Here each file is read by its own layout, chosen through `_metadata.file_path`.
"""

import hashlib
import io
import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow
import pyarrow.parquet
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
from dltlab.pipeline.schemas import TypeConflict, column, merged

# Values past the end of a CSV header are rescued, up to this many.
_SURPLUS_FIELDS = 16


@dataclass(frozen=True)
class _Layout:
    files: list[str]
    schema: T.StructType


class _TabularReader(ABC):
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        groups = defaultdict(list)
        for file, local in folder.files.items():
            groups[self.signature(local)].append(file)
        self.layouts = [self._layout(signature, files) for signature, files in groups.items()]

    @abstractmethod
    def signature(self, file: Path) -> str:
        """Equal for files with the same columns."""

    @abstractmethod
    def read_schema(self, files: Sequence[str]) -> T.StructType: ...

    @abstractmethod
    def open(self) -> DataFrame: ...

    @abstractmethod
    def cells(self, layout: _Layout) -> dict[str, Column]:
        """Where each of the layout's columns is, in the opened rows."""

    def typed(self, cell: Column, data_type: T.DataType) -> Column:
        return cell.try_cast(data_type)

    def leftover(self, cell: Column) -> Column:
        return cell.cast("variant")

    def infer(self, files: Sequence[str]) -> T.StructType:
        return widened(layout.schema for layout in self.layouts if set(layout.files) & set(files))

    def parse(self, schema: T.StructType) -> Parsed:
        is_exact = self.folder.options.flag("readerCaseSensitive", default=True)
        own_name = {name if is_exact else name.lower(): name for name in schema.names}
        known = {name.lower() for name in schema.names}
        sources: dict[str, list[Column]] = defaultdict(list)
        strays: dict[str, list[Column]] = defaultdict(list)
        new_columns = []
        for layout in self.layouts:
            is_in_layout = file_path().isin(layout.files)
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
        return Parsed(self.open(), values, variant_map(leftovers), any_of(new_columns), is_unlisted)

    def _layout(self, signature: str, files: list[str]) -> _Layout:
        key = hashlib.sha256(f"{self.folder.options.for_spark}{signature}".encode()).hexdigest()
        known = self.folder.memory.layouts
        if key not in known:
            known[key] = self.read_schema([literal_path(file) for file in files]).json()
        return _Layout(files, T.StructType.fromJson(json.loads(known[key])))


class CsvReader(_TabularReader):
    def signature(self, file: Path) -> str:
        given = self.folder.options.given
        if not self.folder.options.has_header:
            return ""
        encoding = given.get("encoding", given.get("charset", "utf-8"))
        comment = given.get("comment", "\0")
        with io.TextIOWrapper(pyarrow.input_stream(file), encoding, errors="replace") as lines:
            return next((n for n in lines if n.strip() and not n.startswith(comment)), "")

    def read_schema(self, files: Sequence[str]) -> T.StructType:
        options = self.folder.options
        infers = options.flag("cloudFiles.inferColumnTypes", default=False)
        reader = self.folder.spark.read.options(**options.for_spark)
        return reader.csv(list(files), header=options.has_header, inferSchema=infers).schema

    def open(self) -> DataFrame:
        # One more than is used: with any column pruned, Spark does not mind short rows.
        width = (
            max((len(layout.schema) for layout in self.layouts), default=0) + _SURPLUS_FIELDS + 1
        )
        positions = T.StructType([T.StructField(f"__c{i}", T.StringType()) for i in range(width)])
        header = str(self.folder.options.has_header)
        return self.folder.open("csv", positions, {"header": header, "enforceschema": "true"})

    def cells(self, layout: _Layout) -> dict[str, Column]:
        names = list(layout.schema.names)
        names += [f"_c{i}" for i in range(len(names), len(names) + _SURPLUS_FIELDS)]
        return {name: F.col(f"__c{position}") for position, name in enumerate(names)}

    def parse(self, schema: T.StructType) -> Parsed:
        if self.folder.options.has_schema and not self.folder.options.has_header:
            self.layouts = [_Layout(layout.files, schema) for layout in self.layouts]
        return super().parse(schema)

    def typed(self, cell: Column, data_type: T.DataType) -> Column:
        given = self.folder.options.given
        if isinstance(data_type, T.DateType) and "dateformat" in given:
            return F.try_to_timestamp(cell, F.lit(given["dateformat"])).cast(data_type)
        if isinstance(data_type, T.TimestampType) and "timestampformat" in given:
            return F.try_to_timestamp(cell, F.lit(given["timestampformat"]))
        if isinstance(data_type, T.BooleanType):  # a cast would take "yes" and "1" too
            return F.when(F.lower(cell).isin("true", "false"), cell.try_cast(data_type))
        return cell.try_cast(data_type)


class ParquetReader(_TabularReader):
    def signature(self, file: Path) -> str:
        try:
            return str(pyarrow.parquet.read_schema(file).remove_metadata())
        except pyarrow.ArrowInvalid:
            hint = "Move it away, or choose files with the option `pathGlobFilter`."
            raise SourceError("NOT_PARQUET", f"{file} is not a Parquet file.", hint) from None

    def read_schema(self, files: Sequence[str]) -> T.StructType:
        return self.folder.spark.read.parquet(files[0]).schema

    def open(self) -> DataFrame:
        return self.folder.open("parquet", self._stored(), {})

    def cells(self, layout: _Layout) -> dict[str, Column]:
        return {name: column(name) for name in layout.schema.names}

    def infer(self, files: Sequence[str]) -> T.StructType:
        return self._stored() if self.layouts else T.StructType()

    def leftover(self, cell: Column) -> Column:
        as_variant = F.variant_get(F.to_variant_object(F.array(cell)), "$[0]", "variant")
        return F.when(cell.isNotNull(), as_variant)

    def _stored(self) -> T.StructType:
        schema = T.StructType()
        try:
            for layout in self.layouts:
                schema = merged(schema, layout.schema)
        except TypeConflict as conflict:
            raise unsupported(
                f"Parquet files that hold `{conflict.path}` as both {conflict.first} and "
                f"{conflict.second}",
                "Load each kind of file with a flow of its own.",
            ) from None
        return schema if schema.fields else schema.add("__nothing", T.StringType())
