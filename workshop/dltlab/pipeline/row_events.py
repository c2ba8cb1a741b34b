"""A frame's rows as an event."""

from pyspark.sql import DataFrame

from dltlab.json_values import json_value
from dltlab.pipeline.events import Rows


def rows_of(frame: DataFrame, most: int | None) -> Rows:
    rows = frame.collect() if most is None else frame.take(most + 1)
    return Rows(
        columns=tuple(frame.columns),
        rows=[[json_value(value) for value in row] for row in rows[:most]],
        is_cut=most is not None and len(rows) > most,
    )
