"""The way into a streaming table whose columns Delta generates, numbers or defaults.

To fill those in, Delta plans a stream's batch anew, and the expectations' counts are lost. So the
flows write to a plain hidden table, and one more stream copies that, exactly once.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from uuid import uuid4

from pyspark.sql.connect.session import SparkSession

from dltlab.catalog.flow_state import FlowState
from dltlab.catalog.tables import delta_version
from dltlab.pipeline.frames.schemas import conformed
from dltlab.pipeline.plan.table_plans import TablePlan
from dltlab.pipeline.write.appending import Destination, hidden_table_options


@contextmanager
def detour(
    spark: SparkSession, plan: TablePlan, target: str, state: FlowState
) -> Iterator[Destination | None]:
    """Gives None for a table that needs none."""
    hidden = state.folder / (state.recall("detour-name") or "detour")
    options = hidden_table_options(hidden, plan.shape)
    try:
        yield (
            Destination(options, convert=partial(conformed, schema=plan.schema))
            if plan.has_computed_columns
            else None
        )
    finally:
        if delta_version(hidden) >= 0:
            writer = spark.readStream.load(str(hidden), "delta").writeStream
            writer = writer.trigger(availableNow=True).option(
                "checkpointLocation", f"{hidden}-checkpoint"
            )
            writer.start(target, "delta").awaitTermination()
    # No flow can repeat a batch now, and a row that somebody erases must have no copy here.
    if hidden.exists():
        state.remember("detour-name", f"detour{uuid4().hex[:10]}")
    for used in set(state.folder.glob("detour*")) - {state.folder / "detour-name"}:
        shutil.rmtree(used)
