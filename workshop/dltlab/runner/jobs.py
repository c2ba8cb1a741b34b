"""What a worker process is asked to do."""

from pathlib import Path

from msgspec import Struct

from dltlab.catalog.names import Namespace, TableName
from dltlab.engine.control import Session
from dltlab.events import UpdateStarted
from dltlab.project.settings import Pipeline


class UpdateTask(Struct, frozen=True, tag=True):
    pipeline: Pipeline
    update_id: str
    refresh: tuple[str, ...] = ()
    full_refresh: bool = False
    dry_run: bool = False

    def start(self) -> UpdateStarted:
        return UpdateStarted(
            update_id=self.update_id,
            pipeline_id=self.pipeline.id,
            pipeline_name=self.pipeline.name,
            development=self.pipeline.development,
            dry_run=self.dry_run,
            full_refresh=self.full_refresh,
            continuous=self.pipeline.continuous,
            event_log=self.pipeline.event_log,
        )


class ProbeTask(Struct, frozen=True, tag=True):
    """Previews every dataset, and saves its rows in `folder` as Parquet."""

    pipeline: Pipeline
    folder: Path
    # Only what this text names is computed: a dataset, or `<name>_judged`.
    wanted_by: str


class SqlTask(Struct, frozen=True, tag=True):
    text: str
    namespace: Namespace
    configuration: dict[str, str] = {}
    most_rows: int | None = None


class PreviewTask(Struct, frozen=True, tag=True):
    pipeline: Pipeline
    dataset: str
    most_rows: int | None


class TraceTask(Struct, frozen=True, tag=True):
    pipeline: Pipeline
    condition: str
    datasets: tuple[TableName, ...]


class ExecTask(Struct, frozen=True, tag=True):
    file: Path
    namespace: Namespace
    configuration: dict[str, str] = {}


Task = UpdateTask | ProbeTask | SqlTask | PreviewTask | TraceTask | ExecTask


class Job(Struct, frozen=True):
    task: Task
    session: Session
    lab: Path
    mounts: dict[str, Path]
    environment: dict[str, str]
    # Whether the command that sent it holds the lab.
    has_lab: bool
    # Where a query or a preview saves all its rows, in place of sending them as an event.
    rows_file: Path | None = None
