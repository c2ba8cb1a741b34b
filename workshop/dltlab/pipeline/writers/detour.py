"""The way into a streaming table whose columns Delta generates, numbers or defaults.

To fill those in, Delta plans a stream's batch anew, and the expectations' counts are lost. So the
flows write to a plain hidden table, and one more stream copies that, exactly once.
"""

import re
from dataclasses import dataclass
from functools import partial

from pyspark.sql.connect.session import SparkSession

from dltlab.catalog.tables import delta_version
from dltlab.pipeline.flow_state import FlowState
from dltlab.pipeline.planning import TablePlan
from dltlab.pipeline.schemas import conformed
from dltlab.pipeline.writers.appending import Destination, hidden_table_options


@dataclass
class Detour:
    spark: SparkSession
    plan: TablePlan
    target: str
    state: FlowState

    def destination(self) -> Destination | None:
        if not re.search(r"(?i) (GENERATED|DEFAULT) ", self.plan.shape.declared_columns or ""):
            return None
        options = hidden_table_options(self.state.folder / "detour", self.plan.dataset)
        return Destination(options, convert=partial(conformed, schema=self.plan.schema))

    def drain(self) -> None:
        hidden = self.state.folder / "detour"
        if delta_version(hidden) >= 0:
            writer = self.spark.readStream.load(str(hidden), "delta").writeStream
            checkpoint = str(self.state.folder / "detour-checkpoint")
            writer = writer.trigger(availableNow=True).option("checkpointLocation", checkpoint)
            writer.start(self.target, "delta").awaitTermination()
