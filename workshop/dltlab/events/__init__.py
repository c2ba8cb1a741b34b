"""What an update reports. The terminal, `--json`, the history and the checks read only these."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

import msgspec
from msgspec import Struct, field

from dltlab.catalog.names import TableName
from dltlab.catalog.redaction import Redactor
from dltlab.catalog.tables import Kind
from dltlab.errors import Location, Problem
from dltlab.values.kinds import Spelled, is_number
from dltlab.values.plain import JsonValue, json_value
from dltlab.values.text import spark_text

Action = Literal["warn", "drop", "fail"]
State = Literal["COMPLETED", "FAILED", "CANCELED"]


class Status(StrEnum):
    QUEUED = "QUEUED"
    RUNNING = "RUNNING"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    SKIPPED = "SKIPPED"
    EXCLUDED = "EXCLUDED"


class Rule(Struct, frozen=True):
    name: str
    action: Action
    condition: str


class FlowInfo(Struct, frozen=True):
    name: str
    once: bool = False
    captures_changes: bool = False


class DatasetInfo(Struct, frozen=True):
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
    # The table property of that name, by which a source says which layer a table is in.
    quality: str | None = None


class RuleCount(Struct, frozen=True):
    name: str
    passed: int
    failed: int


class _Event(Struct, frozen=True, kw_only=True):
    time: datetime = field(default_factory=lambda: datetime.now(UTC))


class UpdateStarted(_Event, frozen=True, tag="update_started"):
    update_id: str
    pipeline_id: str
    pipeline_name: str
    development: bool = True
    dry_run: bool = False
    full_refresh: bool = False
    continuous: bool = False
    event_log: TableName | None = None


class GraphResolved(_Event, frozen=True, tag="graph_resolved"):
    """The datasets, each after its inputs. Sent again when the graph becomes better known."""

    datasets: tuple[DatasetInfo, ...]
    # How long ago the queries were called, which listed the files that they will read.
    planning_seconds: float = 0


class StatusChanged(_Event, frozen=True, tag="status_changed"):
    dataset: TableName
    status: Status
    problem: Problem | None = None
    # Nothing that the table is made from had changed, so it was left as it is.
    reused: bool = False


class Counted(_Event, frozen=True, tag="counted"):
    """What one flow did in one pass. A view's rules are counted once for each `reader`."""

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
    # An appending flow has read all that there was, so a later failure is another flow's.
    is_final: bool = False

    @property
    def has_rows(self) -> bool:
        is_judged = any(rule.passed + rule.failed for rule in self.rules)
        return is_judged or any((self.written, self.dropped, self.upserted, self.deleted))


class HookChanged(_Event, frozen=True, tag="hook_changed"):
    name: str
    state: Literal["ENABLED", "FAILED", "DISABLED"]


class Notice(_Event, frozen=True, tag="notice"):
    message: str
    at: Location | None = None
    # If the message may quote rows: what takes its place when they are erased.
    without_rows: str | None = None


class Waiting(_Event, frozen=True, tag="waiting"):
    message: str


class Output(_Event, frozen=True, tag="output"):
    """Text that the source printed."""

    text: str


class Rows(_Event, frozen=True, tag="rows"):
    columns: tuple[str, ...]
    rows: list[list[JsonValue]]
    is_cut: bool = False
    # Spark's text for each value. None where the values say it all.
    texts: list[list[str | None]] | None = None
    numeric_columns: tuple[int, ...] = ()

    @classmethod
    def of(
        cls, columns: Sequence[str], rows: Sequence[Sequence[object]], *, is_cut: bool = False
    ) -> "Rows":
        return cls(
            columns=tuple(columns),
            rows=[[json_value(value) for value in row] for row in rows],
            is_cut=is_cut,
            texts=[[None if value is None else spark_text(value) for value in row] for row in rows],
            numeric_columns=tuple(
                n for n in range(len(columns)) if any(is_number(row[n]) for row in rows)
            ),
        )

    def cells(self) -> list[list[object]]:
        """The rows, for showing."""
        if self.texts is None:
            return self.rows
        return [
            [
                None if text is None else Spelled(row[n], text, n in self.numeric_columns)
                for n, text in enumerate(texts)
            ]
            for row, texts in zip(self.rows, self.texts, strict=True)
        ]


class RuleResult(Rule, frozen=True):
    passed: int | None
    failed: int | None


class Previewed(_Event, frozen=True, tag="previewed"):
    dataset: TableName
    sample: Rows
    rows_in_all: int
    dropped: int
    rules: tuple[RuleResult, ...]


class Traced(_Event, frozen=True, tag="traced"):
    """The rows of one dataset that meet a condition, and those that a rule dropped."""

    dataset: TableName
    matching: int | None
    sample: Rows
    dropped_by: dict[str, int]
    dropped_sample: Rows
    missing_column: str | None = None


class Finished(_Event, frozen=True, tag="finished"):
    state: State
    problem: Problem | None = None

    @classmethod
    def of(cls, problem: Problem | None, *, is_stopped: bool = False) -> "Finished":
        return cls("FAILED" if problem else "CANCELED" if is_stopped else "COMPLETED", problem)


Event = (
    UpdateStarted
    | GraphResolved
    | StatusChanged
    | Counted
    | HookChanged
    | Notice
    | Waiting
    | Output
    | Rows
    | Previewed
    | Traced
    | Finished
)


def parse_event(line: bytes) -> Event:
    event: Event = msgspec.json.decode(line, type=Event)
    return event


def redacted(event: Event, redactor: Redactor) -> Event:
    """With secrets hidden in its free text and its cells. Its names stay as they are."""
    if not redactor:
        return event
    spare_names(event, redactor)
    return msgspec.convert(redactor.document(msgspec.to_builtins(event)), type(event))


def spare_names(event: Event, redactor: Redactor) -> None:
    """So that later messages can mention them."""
    match event:
        case UpdateStarted():
            redactor.spare([event.pipeline_name])
        case GraphResolved():
            for info in event.datasets:
                redactor.spare_tables([info.name])
                redactor.spare([rule.name for rule in info.rules] + [f.name for f in info.flows])
                for name, data_type in info.columns or ():
                    fields = re.findall(r"(\w+):", data_type)
                    redactor.spare(map(redactor.column, [name, *fields]))
        case Previewed():
            redactor.spare_tables([event.dataset])
            redactor.spare(rule.name for rule in event.rules)
            spare_names(event.sample, redactor)
        case Traced():
            redactor.spare_tables([event.dataset])
            redactor.spare(event.dropped_by)
            spare_names(event.sample, redactor)
        case Rows():
            redactor.spare(map(redactor.column, event.columns))
