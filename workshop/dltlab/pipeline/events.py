"""What an update reports. The terminal, `--json`, the history and the checks read only these."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue, TypeAdapter

from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Kind
from dltlab.errors import Location, Problem

Action = Literal["warn", "drop", "fail"]
State = Literal["COMPLETED", "FAILED", "CANCELED"]


class Status(StrEnum):
    QUEUED = "QUEUED"
    RUNNING = "RUNNING"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    SKIPPED = "SKIPPED"
    EXCLUDED = "EXCLUDED"


class _Model(BaseModel, frozen=True, defer_build=True):
    """Built at first use, which most commands never reach."""


class Rule(_Model, frozen=True):
    name: str
    action: Action
    condition: str


class FlowInfo(_Model, frozen=True):
    name: str
    once: bool = False
    captures_changes: bool = False


class DatasetInfo(_Model, frozen=True):
    name: TableName
    kind: Kind
    private: bool = False
    comment: str | None = None
    at: Location | None = None
    inputs: tuple[TableName, ...] = ()
    outside_inputs: tuple[str, ...] = ()
    # None where they depend on rows that are not written yet.
    columns: tuple[tuple[str, str], ...] | None = None
    rules: tuple[Rule, ...] = ()
    flows: tuple[FlowInfo, ...] = ()


class RuleCount(_Model, frozen=True):
    name: str
    passed: int
    failed: int


class _Event(_Model, frozen=True):
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))


class UpdateStarted(_Event, frozen=True):
    type: Literal["update_started"] = "update_started"
    update_id: str
    pipeline_id: str
    pipeline_name: str
    development: bool = True
    dry_run: bool = False
    full_refresh: bool = False
    continuous: bool = False
    event_log: TableName | None = None


class GraphResolved(_Event, frozen=True):
    """The datasets, each after its inputs. Sent again when the graph becomes better known."""

    type: Literal["graph_resolved"] = "graph_resolved"
    datasets: tuple[DatasetInfo, ...]


class StatusChanged(_Event, frozen=True):
    type: Literal["status_changed"] = "status_changed"
    dataset: TableName
    status: Status
    problem: Problem | None = None
    # Nothing that the table is made from had changed, so it was left as it is.
    reused: bool = False


class Counted(_Event, frozen=True):
    """What one flow did in one pass. A view's rules are counted once for each `reader`."""

    type: Literal["counted"] = "counted"
    dataset: TableName
    flow: str
    reader: TableName | None = None
    # The pass rewrote the whole table, so these counts replace the flow's earlier ones.
    is_total: bool = False
    written: int | None = None
    dropped: int = 0
    warned: int = 0
    upserted: int | None = None
    deleted: int | None = None
    rules: tuple[RuleCount, ...] = ()


class Notice(_Event, frozen=True):
    type: Literal["notice"] = "notice"
    message: str
    at: Location | None = None


class Waiting(_Event, frozen=True):
    type: Literal["waiting"] = "waiting"
    message: str


class Output(_Event, frozen=True):
    """Text that the source printed."""

    type: Literal["output"] = "output"
    text: str


class Rows(_Event, frozen=True):
    type: Literal["rows"] = "rows"
    columns: tuple[str, ...]
    rows: list[list[JsonValue]]
    is_cut: bool = False


class RuleResult(Rule, frozen=True):
    passed: int | None
    failed: int | None


class Previewed(_Event, frozen=True):
    type: Literal["previewed"] = "previewed"
    dataset: TableName
    sample: Rows
    rows_in_all: int
    dropped: int
    rules: tuple[RuleResult, ...]


class Finished(_Event, frozen=True):
    type: Literal["finished"] = "finished"
    state: State
    problem: Problem | None = None


Event = (
    UpdateStarted
    | GraphResolved
    | StatusChanged
    | Counted
    | Notice
    | Waiting
    | Output
    | Rows
    | Previewed
    | Finished
)
EVENT: TypeAdapter[Event] = TypeAdapter(
    Annotated[Event, Field(discriminator="type")], config={"defer_build": True}
)
