"""What a worker process is asked to do."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from dltlab.catalog.names import Namespace
from dltlab.engine.control import Session
from dltlab.pipeline.settings import Pipeline

CONNECTOR_NEEDED = "KAFKA_CONNECTOR_NEEDED"


class UpdateTask(BaseModel, frozen=True):
    type: Literal["update"] = "update"
    pipeline: Pipeline
    update_id: str
    refresh: tuple[str, ...] = ()
    full_refresh: bool = False
    dry_run: bool = False


class ProbeTask(BaseModel, frozen=True):
    """Previews every dataset, and saves its rows in `folder` as Parquet."""

    type: Literal["probe"] = "probe"
    pipeline: Pipeline
    folder: Path
    # Only what this text names is computed: a dataset, or `<name>_judged`.
    wanted_by: str


class SqlTask(BaseModel, frozen=True):
    type: Literal["sql"] = "sql"
    text: str
    namespace: Namespace
    configuration: dict[str, str] = {}
    most_rows: int | None = None


class PreviewTask(BaseModel, frozen=True):
    type: Literal["preview"] = "preview"
    pipeline: Pipeline
    dataset: str
    most_rows: int | None


class ExecTask(BaseModel, frozen=True):
    type: Literal["exec"] = "exec"
    file: Path
    namespace: Namespace
    configuration: dict[str, str] = {}


Task = Annotated[
    UpdateTask | ProbeTask | SqlTask | PreviewTask | ExecTask, Field(discriminator="type")
]


class Job(BaseModel, frozen=True):
    task: Task
    session: Session
    lab: Path
    mounts: dict[str, Path]
    environment: dict[str, str]
