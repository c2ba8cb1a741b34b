"""Spark's order of values, in DuckDB.

The two agree on numbers, NaN and -0.0 included, and on bytes. So each value is handed over as
those, and no date, time zone or text is DuckDB's to interpret.
"""

from collections.abc import Sequence

import pyarrow
from pyarrow import types

from dltlab.rows.database import closed_database

# A column's values, and whether they descend.
SortKey = tuple[pyarrow.ChunkedArray, bool]


def sorted_positions(
    positions: pyarrow.Array, keys: Sequence[SortKey], most: int | None = None
) -> pyarrow.Array:
    """Rows that tie keep their order."""
    columns, terms = {"position": positions}, []
    for n, (values, is_descending) in enumerate(keys):
        columns[f"k{n}"] = pyarrow.chunked_array(map(sort_key, values.chunks))
        terms.append(f"k{n} DESC NULLS LAST" if is_descending else f"k{n} NULLS FIRST")
    with closed_database() as database:
        # As a bare stream, or DuckDB would leave comparisons to pyarrow, to which NaN has no order.
        rows = database.from_arrow(pyarrow.table(columns).__arrow_c_stream__())
        ordered = rows.order(f"{', '.join(terms)}, position").select("position")
        found = ordered if most is None else ordered.limit(most)
        return found.to_arrow_table()["position"].combine_chunks()


def sort_key(values: pyarrow.Array) -> pyarrow.Array:
    kind = values.type
    if types.is_struct(kind):
        return _after_presence(values, [_inner_key(part) for part in values.flatten()])
    if types.is_list(kind):
        elements = pyarrow.ListArray.from_arrays(values.offsets, _inner_key(values.values))
        return _after_presence(values, [elements])
    if types.is_string(kind) or types.is_large_string(kind):
        return values.cast(pyarrow.large_binary())
    if types.is_temporal(kind) or str(kind) == "month_interval":
        return values.view(f"int{kind.bit_width}")
    return values


def _inner_key(values: pyarrow.Array) -> pyarrow.Array:
    """Inside an array or a struct, NULL is the least to Spark and the greatest to DuckDB."""
    key = sort_key(values)
    return key if types.is_struct(key.type) else _after_presence(values, [key])


def _after_presence(values: pyarrow.Array, keys: list[pyarrow.Array]) -> pyarrow.Array:
    parts = [values.is_valid(), *keys]
    return pyarrow.StructArray.from_arrays(parts, [f"f{n}" for n in range(len(parts))])
