"""Looks a name up: among the pipeline's datasets, then in the lab's catalog."""

from pathlib import Path

from pyspark.errors import AnalysisException

from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Catalog, Kind, Table, new_folder
from dltlab.errors import SourceError, did_you_mean, quoted, unsupported
from dltlab.pipeline.seam.sources import Scope, Source, Stored, TableRead


class TableNotFound(SourceError, AnalysisException):
    """Also Spark's own kind of error, which source may catch to see whether a table exists."""

    def __init__(self, written: str, message: str, hint: str) -> None:
        super().__init__("TABLE_OR_VIEW_NOT_FOUND", message, hint)
        AnalysisException.__init__(self, f"[TABLE_OR_VIEW_NOT_FOUND] {message}")
        self.written = written

    def getCondition(self) -> str:
        return self.code


def find_source(read: TableRead, scope: Scope, catalog: Catalog) -> Source:
    if source := scope.read_dataset(read):
        return source
    name = read.namespace.qualify(read.parts)
    table = catalog.get(name)
    if table is None or table.private:
        raise _not_found(read, scope, catalog, is_private=table is not None)
    scope.note_input(str(name))
    return Stored(catalog.spark_path(table))


def find_target(name: TableName, catalog: Catalog, *, may_create: bool) -> Path:
    """Where a statement outside any pipeline writes. A new entry counts once it has a commit."""
    table = catalog.get(name)
    if table is None and not may_create:
        read = TableRead((name.name,), name.namespace)
        raise _not_found(read, None, catalog, is_private=False)
    if table is None:
        catalog.require_namespace(name.namespace)
        table = Table(name=name, kind=Kind.TABLE, folder=new_folder(name))
        catalog.put(table)
    elif table.kind == Kind.MATERIALIZED_VIEW or (table.kind != Kind.TABLE and may_create):
        raise SourceError(
            "TABLE_MANAGED_BY_PIPELINE",
            f"`{name}` is a {table.kind}, which its pipeline maintains.",
            "Change the pipeline's source or its input, and run it again.",
        )
    return catalog.spark_path(table)


def _not_found(
    read: TableRead, scope: Scope | None, catalog: Catalog, *, is_private: bool
) -> SourceError:
    name = read.namespace.qualify(read.parts)
    if name.catalog in ("samples", "system"):
        return unsupported(
            f"the `{name.catalog}` catalog, which only Databricks has",
            f"Create `{name}` with a few rows of your own, using `dltlab sql`.",
        )
    if is_private:
        message = f"`{name}` is private: only its own pipeline can read it."
        return TableNotFound(name.name, message, f"To look at it, run `dltlab show {name}`.")
    published = [table.name for table in catalog.tables() if not table.private]
    datasets = scope.dataset_names() if scope else []
    namesakes = [other for other in published if other.name == name.name]
    hint = (
        (namesakes and f"Did you mean {quoted(namesakes)}?")
        or did_you_mean(name.name, datasets + [read.namespace.shorten(n) for n in published])
        or "If it comes from outside the pipeline, create it with `dltlab sql`."
    )
    short = read.namespace.shorten(name)
    if not datasets:
        return TableNotFound(name.name, f"There is no table `{short}` in {name.namespace}.", hint)
    return TableNotFound(
        name.name,
        f"`{short}` is neither a dataset of this pipeline nor a table in {name.namespace}.",
        f"{hint} If another file defines it, add that file to the pipeline's sources.",
    )
