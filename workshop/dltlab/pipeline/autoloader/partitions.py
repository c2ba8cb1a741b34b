"""Columns taken from folder names of the form `key=value`."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from dltlab.pipeline.autoloader.reading import file_path

_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"
_TYPES = {r"-?\d{1,9}": T.IntegerType(), r"\d{4}-\d\d-\d\d": T.DateType()}


def find_partitions(files: Sequence[str], depth: int, *, infer_types: bool) -> T.StructType:
    """The keys that every file's path has, below the first `depth` folders."""
    found = [
        dict(folder.split("=", 1) for folder in file.split("/")[depth:-1] if "=" in folder)
        for file in map(unquote, files)
    ]
    if not found or any(list(keys) != list(found[0]) for keys in found):
        return T.StructType()
    schema = T.StructType()
    for key in found[0]:
        values = {keys[key] for keys in found} - {_NULL_FOLDER}
        fitting = (t for form, t in _TYPES.items() if all(re.fullmatch(form, v) for v in values))
        schema.add(key, next(fitting, T.StringType()) if infer_types else T.StringType())
    return schema


def partition_value(field: T.StructField) -> Column:
    def decoded(text: Column) -> Column:
        return F.coalesce(F.try_url_decode(F.replace(text, F.lit("+"), F.lit("%2B"))), text)

    # Once as Spark reports the path, and once more as the folder's own name escapes its value.
    folder = F.regexp_extract(decoded(file_path()), f"(?i)/{re.escape(field.name)}=([^/]*)/", 1)
    return F.when(~folder.isin("", _NULL_FOLDER), decoded(folder).try_cast(field.dataType))
