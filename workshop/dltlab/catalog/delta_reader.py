"""Reads Delta tables without Spark, through delta-rs."""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow
from deltalake import DeltaTable, QueryBuilder

from dltlab.errors import DltlabError

_SQL_NAMES = {"integer": "int", "long": "bigint", "short": "smallint", "byte": "tinyint"}


def open_delta(folder: Path) -> DeltaTable:
    if escape := re.search(r"%[0-9A-Fa-f]{2}", str(folder.resolve())):
        raise DltlabError(
            "LAB_PATH_UNREADABLE",
            f"The lab's path holds `{escape[0]}`, which the Delta reader takes for a URL escape.",
            "Rename that folder. The lab goes on working after a move.",
        )
    return DeltaTable(folder)


def read_rows(folder: Path, limit: int | None = None) -> pyarrow.Table:
    return _query(folder, "SELECT * FROM delta" + ("" if limit is None else f" LIMIT {limit:d}"))


def count_rows(folder: Path) -> int:
    return int(_query(folder, "SELECT count(*) FROM delta")[0][0].as_py())


def column_types(folder: Path) -> dict[str, str]:
    """Each column's type, as Spark SQL writes it."""
    fields = json.loads(open_delta(folder).schema().to_json())["fields"]
    return {field["name"]: _type_name(field["type"]) for field in fields}


def _type_name(data_type: Any) -> str:
    match data_type:
        case {"elementType": element}:
            return f"array<{_type_name(element)}>"
        case {"keyType": key, "valueType": value}:
            return f"map<{_type_name(key)},{_type_name(value)}>"
        case {"fields": fields}:
            inner = ",".join(f"{field['name']}:{_type_name(field['type'])}" for field in fields)
            return f"struct<{inner}>"
    return _SQL_NAMES.get(data_type, str(data_type))


def _query(folder: Path, sql: str) -> pyarrow.Table:
    # Only delta-rs's query engine understands column mapping and deletion vectors.
    reader = QueryBuilder().register("delta", open_delta(folder)).execute(sql)
    return pyarrow.RecordBatchReader.from_stream(reader).read_all()
