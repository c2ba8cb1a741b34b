"""CSV, read by position as text, and then given its names and types."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from dltlab.pipeline.autoloader.reading import (
    Parsed,
)
from dltlab.pipeline.autoloader.skipped_rows import after_skipped_rows, copies_without_skipped_rows
from dltlab.pipeline.autoloader.tabular import Layout, TabularReader
from dltlab.pipeline.autoloader.typed_text import typed_text
from dltlab.pipeline.seam.readers.text_files import first_csv_line

# Values past the end of a CSV header are rescued, up to this many.
_SURPLUS_FIELDS = 16
_SPLITTING = (
    *("sep", "delimiter", "quote", "escape", "chartoescapequoteescaping"),
    *("unescapedquotehandling", "ignoreleadingwhitespace", "ignoretrailingwhitespace"),
)


class CsvReader(TabularReader):
    _keeps_records = False

    def signature(self, file: Path) -> str:
        options = self.folder.options
        return (
            first_csv_line(file, options.for_spark, options.rows_skipped)
            if options.has_header
            else ""
        )

    def read_schema(self, files: Sequence[str]) -> T.StructType:
        options = self.folder.options
        infers = options.flag("cloudFiles.inferColumnTypes", default=False)
        reader = self.folder.spark.read.options(**options.for_spark)
        with copies_without_skipped_rows(self.folder, files) as paths:
            return reader.csv(paths, header=options.has_header, inferSchema=infers).schema

    def open(self) -> DataFrame:
        # One more than is used: with any column pruned, Spark does not mind short rows.
        width = (
            max((len(layout.schema) for layout in self.layouts), default=0) + _SURPLUS_FIELDS + 1
        )
        positions = T.StructType([T.StructField(f"__c{i}", T.StringType()) for i in range(width)])
        if self.folder.options.rows_skipped:
            return after_skipped_rows(self.folder, positions)
        more = {"header": str(self.folder.options.has_header), "enforceschema": "true"}
        if self._keeps_records:
            # Unpruned, every row is too short, so Spark hands on its text beside its cells.
            positions.add("__record", T.StringType())
            more |= {"columnnameofcorruptrecord": "__record", "columnpruning": "false"}
        return self.folder.open("csv", positions, more)

    def cells(self, layout: Layout) -> dict[str, Column]:
        names = list(layout.schema.names)
        names += [f"_c{i}" for i in range(len(names), len(names) + _SURPLUS_FIELDS)]
        return {name: F.col(f"__c{position}") for position, name in enumerate(names)}

    def parse(self, schema: T.StructType) -> Parsed:
        options = self.folder.options
        corrupt = options.corrupt_column
        if options.has_schema and not options.has_header:
            in_files = T.StructType([field for field in schema if field.name != corrupt])
            self.layouts = [Layout(layout.files, in_files) for layout in self.layouts]
        is_in_a_file = any(corrupt in layout.schema.names for layout in self.layouts)
        shows_records = corrupt in schema.names and not is_in_a_file
        is_strict = options.on_malformed != "PERMISSIVE"
        self._keeps_records = (shows_records or is_strict) and bool(self.layouts)
        parsed = super().parse(schema)
        if not self._keeps_records:
            return parsed
        record = F.coalesce(*map(self._corrupt_record, self.layouts))
        shown = {corrupt: record} if shows_records else {}
        return replace(parsed, values=parsed.values | shown, malformed=record)

    def leftover(self, cell: Column) -> Column:
        return cell.cast("variant")

    def _corrupt_record(self, layout: Layout) -> Column:
        """The text of a row that has more or fewer cells than its file has columns."""
        names = [*(f"c{position}" for position in range(len(layout.schema))), "corrupt"]
        options = self.folder.options.for_spark_among(*_SPLITTING)
        split = F.from_csv(
            "__record",
            ", ".join(f"{name} STRING" for name in names),
            options | {"columnnameofcorruptrecord": "corrupt"},
        )
        return F.when(self.holds_row(layout), split["corrupt"])

    def typed(self, cell: Column, data_type: T.DataType) -> Column:
        return typed_text(cell, data_type, self.folder.options)
