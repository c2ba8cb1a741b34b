"""JSON, parsed twice: into the schema's types, and as it is, to see what the schema misses."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from dltlab.errors import SourceError, unsupported
from dltlab.pipeline.autoloader.reading import (
    Folder,
    Parsed,
    any_of,
    literal_path,
    variant_map,
    widened,
)
from dltlab.pipeline.schemas import column

_OBJECT = "map<string, variant>"


class JsonReader:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        given = folder.options.given
        self._corrupt_column = given.get("columnnameofcorruptrecord", "_corrupt_record")
        encoding = given.get("encoding", given.get("charset", "utf-8"))
        if encoding.lower().replace("-", "") != "utf8":
            raise unsupported(f"Auto Loader for JSON in `{encoding}`", "Save it as UTF-8.")
        if not folder.options.flag("readerCaseSensitive", default=True):
            raise unsupported("`readerCaseSensitive` = `false` for JSON")

    def infer(self, files: Sequence[str]) -> T.StructType:
        options = self._folder.options
        # In a session of its own: otherwise Spark refuses keys that differ only in case.
        session = self._folder.spark.cloneSession()
        try:
            session.conf.set("spark.sql.caseSensitive", "true")
            reader = session.read.options(**options.for_spark)
            sample = reader.json([literal_path(file) for file in files])
            schema = _with_commonest_spellings(sample)
        finally:
            session.client.release_session()
            session.client._closed = True
        if schema.names == [self._corrupt_column]:
            raise SourceError(
                "CF_NO_JSON_RECORDS",
                f"No line of {files[0]} is a whole JSON record.",
                'If a record spans several lines, add `.option("multiLine", "true")`.',
            )
        if options.flag("cloudFiles.inferColumnTypes", default=False):
            return schema
        return T.StructType([T.StructField(name, T.StringType()) for name in schema.names])

    def parse(self, schema: T.StructType) -> Parsed:
        options = self._folder.options
        parsing = options.for_spark | {"columnnameofcorruptrecord": "__unused"}
        is_whole_file = str(options.flag("multiLine", default=False))
        text = F.regexp_replace("value", r"^[\s\uFEFF]+", "")
        is_list = text.startswith("[")
        listed = F.when(is_list, F.from_json(text, "array<string>", parsing))
        rows = (
            self._folder.open("text", None, {"wholetext": is_whole_file})
            .filter(text != "")
            .select(F.explode(F.coalesce(listed, F.array(text))).alias("__record"))
            .withColumns(
                {
                    "__typed": F.from_json("__record", schema, parsing),
                    "__raw": F.from_json("__record", _OBJECT, parsing),
                }
            )
        )
        raw, typed = F.col("__raw"), F.col("__typed")
        values = {name: typed[name] for name in schema.names}
        if self._corrupt_column in values:
            values[self._corrupt_column] = F.when(raw.isNull(), F.col("__record"))
        leftovers = _object_leftovers(raw, typed, schema)
        return Parsed(rows, values, leftovers, _has_new_keys(raw, schema), F.lit(False))


def _with_commonest_spellings(sample: DataFrame) -> T.StructType:
    """Of keys that differ only in case, one becomes the column and the others are rescued."""
    lowered = [name.lower() for name in sample.columns]
    rivals = [name for name in sample.columns if lowered.count(name.lower()) > 1]
    uses = sample.select(*(F.count(column(name)) for name in rivals)).collect()[0] if rivals else ()
    count = dict(zip(rivals, uses, strict=True))
    ranked = sorted(sample.schema, key=lambda field: -count.get(field.name, 0))
    chosen = {field.name for field in widened([T.StructType(ranked)])}
    return T.StructType([field for field in sample.schema if field.name in chosen])


def _object_leftovers(raw: Column, typed: Column, schema: T.StructType) -> Column:
    misfits = {
        field.name: _leftover(
            F.try_element_at(raw, F.lit(field.name)), typed[field.name], field.dataType
        )
        for field in schema
    }
    unknown = F.map_filter(raw, lambda key, _: ~key.isin(schema.names))
    return F.map_concat(variant_map(misfits), unknown)


def _leftover(raw: Column, typed: Column, data_type: T.DataType) -> Column:
    """The part of a value that its column does not hold, or NULL."""
    whole = F.when(typed.isNull() & ~F.is_variant_null(raw), raw)
    if isinstance(data_type, T.StructType):
        parts = _object_leftovers(raw.try_cast(_OBJECT), typed, data_type)
    elif isinstance(data_type, T.ArrayType):
        element = data_type.elementType
        items = raw.try_cast("array<variant>")
        parts = F.array_compact(F.zip_with(items, typed, lambda r, t: _leftover(r, t, element)))
    else:
        return whole
    return whole.when(F.size(parts) > 0, F.to_variant_object(parts))


def _has_new_keys(raw: Column, schema: T.StructType) -> Column:
    known = [name.lower() for name in schema.names]
    nested = (
        _holds_new_keys(F.try_element_at(raw, F.lit(field.name)), field.dataType)
        for field in schema
        if "struct<" in field.dataType.simpleString()
    )
    return F.exists(F.map_keys(raw), lambda key: ~F.lower(key).isin(known)) | any_of(nested)


def _holds_new_keys(value: Column, data_type: T.DataType) -> Column:
    if isinstance(data_type, T.StructType):
        return _has_new_keys(value.try_cast(_OBJECT), data_type)
    if isinstance(data_type, T.ArrayType):
        element = data_type.elementType
        return F.exists(value.try_cast("array<variant>"), lambda v: _holds_new_keys(v, element))
    return F.lit(False)
