"""What a pipeline's table stands for in the queries that read it, once it is ready."""

from collections.abc import Callable

from pyspark.sql.types import LongType, StringType, StructType, TimestampType

from dltlab.catalog.names import TableName
from dltlab.engine.home import plain_alias
from dltlab.errors import SourceError
from dltlab.pipeline.frames.plan_nodes import relation_of
from dltlab.pipeline.seam.readers.small_tables import as_stored
from dltlab.pipeline.seam.reads import Inline, InputNotReady, Stored, TableRead
from dltlab.pipeline.seam.session import Seam


def inputs_first(name: TableName, visit: Callable[[TableName], None]) -> None:
    """Visits the table, and again after each input that it turns out to need."""
    waiting = [name]
    while waiting:
        try:
            visit(waiting[-1])
            waiting.pop()
        except InputNotReady as needed:
            assert needed.name
            waiting.append(needed.name)


def stored(seam: Seam, name: TableName, read: TableRead, *, may_change: bool = False) -> Stored:
    """One that may change while a stream joins it is not read as a fixed list of files."""
    if (table := seam.catalog.get(name)) is None:
        raise never_built(read.namespace.shorten(name))
    path = seam.catalog.spark_path(table)
    return Stored(path) if may_change else as_stored(path, read)


def stand_in(seam: Seam, schema: StructType, read: TableRead) -> Inline:
    """An empty Parquet folder, because a local relation cannot stream."""
    if read.has_on("readChangeFeed", "readChangeData"):
        schema = StructType(list(schema.fields)).add("_change_type", StringType())
        schema.add("_commit_version", LongType()).add("_commit_timestamp", TimestampType())
    empty = plain_alias(seam.catalog.lab.root) / ".dltlab" / "empty"
    empty.mkdir(exist_ok=True)
    reader = seam.spark.readStream if read.is_streaming else seam.spark.read
    return Inline(relation_of(reader.schema(schema).parquet(str(empty))), is_stand_in=True)


def never_built(name: str) -> SourceError:
    return SourceError(
        "UPSTREAM_NOT_BUILT",
        f"This reads `{name}`, which has never been built and is not being refreshed.",
        f"Add `--refresh {name}`, or run the whole pipeline.",
    )
